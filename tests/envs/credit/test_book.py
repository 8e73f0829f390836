"""The book, the regulator, the rewards and the score."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.credit import (
    APPROVE,
    CONDITIONAL,
    REJECT,
    TASKS,
    best,
    find,
    finish,
    on_desk,
    started,
    turns_of,
)

import khata
from khata.core.errors import UsageError
from khata.envs.credit.kernel.payoffs import CONDITIONAL_FROM, REJECT_FROM

tasks, seeds = st.sampled_from(TASKS), st.integers(0, 2**32)
# None follows the oracle, so that many episodes live long enough to close.
plans = st.lists(st.sampled_from([None] * 9 + [0, 1, 2]), min_size=50, max_size=50)


def following(plan):
    def choose(env):
        planned = plan[env.state()["timestep"]]
        return best(env) if planned is None else {"decision": planned}

    return choose


def parts(obs):
    return obs.to_dict()["reward_components"]


@settings(max_examples=40)
@given(tasks, seeds, plans)
def test_the_book_balances_at_every_step(task, seed, plan):
    env, _ = started(task, seed)
    opening = env.episode.book.copy()
    choose = following(plan)
    while not env.done:
        env.step(choose(env))
        book, loans = env.episode.book, env.truth()["applications"]
        value = {
            state: sum(row["amount"] for row in loans if row["loan"] == state)
            for state in ("open", "defaulted")
        }
        change = {name: book[name] - opening[name] for name in ("loans", "npa", "capital", "free")}
        assert change == pytest.approx(
            {
                "loans": value["open"] + value["defaulted"],
                "npa": value["defaulted"],
                "capital": book["income"] - book["losses"],
                "free": -(value["open"] + book["losses"] + book["fines"]),
            },
            abs=1e-3,
        )
        assert book["exposure"].sum() == pytest.approx(book["loans"])
        assert book["provisions"] - opening["provisions"] == pytest.approx(book["losses"])
        assert book["free"] >= 0 and 0.39 * value["defaulted"] <= book["losses"]
    assert value["open"] == 0


@given(tasks, seeds, plans)
def test_rewards_add_up_and_each_loan_and_decision_is_paid_once(task, seed, plan):
    env, _ = started(task, seed)
    seen = finish(env, following(plan))
    for obs in seen:
        assert sum(parts(obs).values()) == pytest.approx(obs.reward)
    assert sum(obs.reward for obs in seen) == pytest.approx(env.metrics()["total_reward"])
    loans = env.truth()["applications"]
    for state in ("repaid", "defaulted"):
        paid = sorted(step for obs in seen for step in obs.to_dict()["events"][state])
        assert paid == [row["timestep"] for row in loans if row["loan"] == state]
    breaches = [row["decision"] == "REJECT" for row in loans if row["hard_rules"]]
    expected = sum(0.3 * (0.5 if rejected else -2) for rejected in breaches)
    assert sum(parts(obs)["hard_rules"] for obs in seen) == pytest.approx(expected)
    assert not env.episode.entries["held_correctness"].any()


@given(tasks, seeds, plans, st.integers(0, 49))
def test_stopping_early_never_beats_rejecting_the_rest(task, seed, plan, stop):
    env, _ = started(task, seed)
    for _ in range(stop):
        if env.step(following(plan)(env)).done:
            return
    stopped = env.fork()
    final = stopped.settle()
    assert final.score <= finish(env, lambda _: REJECT)[-1].score
    assert final.to_dict()["events"]["repaid"] == []


@pytest.mark.parametrize("task", TASKS)
def test_doing_nothing_scores_exactly_zero(task):
    for seed in range(10):
        assert turns_of("always-reject", task, seed)[1][-1].obs.score == 0
        assert started(task, seed)[0].settle().score == 0


def test_a_loss_is_not_clipped_but_the_wire_score_is():
    env, turns = turns_of("always-approve")
    view = turns[-1].obs.to_dict()
    assert view["score"] < -0.3 and view["episode_score"] == 0
    assert view["reward_components"]["shutdown"] == -50 and env.metrics()["survival_rate"] == 0
    assert view["reward_components"]["settlement"] == 0
    assert "forfeited" in [row["loan"] for row in env.truth()["applications"]]


def test_each_decision_has_its_own_band_of_pd():
    assert 0.08 < CONDITIONAL_FROM < 0.14 and 0.38 < REJECT_FROM < 0.48


@pytest.mark.parametrize(("action", "earnings"), [(APPROVE, 1), (CONDITIONAL, 0.85)])
def test_a_repaid_loan_pays_by_size_10_to_30_steps_later(action, earnings):
    env, _ = find(lambda t, _: t["timestep"] == 0 and t["pd"] < 0.01, "credit/task1")
    amount = on_desk(env)["amount"]
    seen = [env.step(action), *finish(env, lambda _: REJECT)]
    ((step, paid),) = [
        (n + 1, p) for n, obs in enumerate(seen) if (p := parts(obs)["loan_outcomes"])
    ]
    assert 10 <= step <= 30 and paid == pytest.approx(10 * earnings * amount / 4)


def test_a_fraud_lent_at_the_last_step_still_defaults_with_almost_no_recovery():
    env, _ = find(lambda t, v: t["timestep"] == 49 and t["fraud"] and not t["hard_rules"])
    amount = on_desk(env)["amount"]
    assert parts(env.step(CONDITIONAL))["loan_outcomes"] == pytest.approx(-15 * 0.95 * amount / 4)


def test_lending_against_a_rule_is_blocked_and_fails_the_next_audit():
    env, _ = find(lambda t, _: t["hard_rules"] and t["timestep"] < 8, "credit/task4")
    broken = on_desk(env)
    obs = env.step(APPROVE)
    assert obs.to_dict()["events"]["blocked_by"] == broken["hard_rules"]
    assert parts(obs)["hard_rules"] == pytest.approx(-0.6)
    audits = [o for o in finish(env, lambda _: REJECT) if o.to_dict()["audit_result"]]
    assert [parts(o)["audit"] for o in audits] == [-8, 2, 2, 2, 2]
    assert audits[0].to_dict()["audit_result"]["violations"] == ["hard rules"]
    steps = [o.to_dict()["timestep"] for o in audits]
    assert steps == pytest.approx([10, 20, 30, 40, 50], abs=1)
    assert env.truth()["applications"][broken["timestep"]]["loan"] is None


def test_failed_audits_warn_then_fine_then_shut_down():
    env, first = started("credit/task4")
    seen = finish(env, lambda e: APPROVE if on_desk(e)["hard_rules"] else REJECT)
    audits = [view for obs in seen if (view := obs.to_dict())["audit_result"]]
    free = first.to_dict()["book"]["free_funds"]
    assert [view["regulator_warning_level"] for view in audits] == [1, 2, 3]
    assert [view["book"]["free_funds"] for view in audits[:2]] == pytest.approx([free, 0.9 * free])
    assert env.truth()["ending"] == "three audits failed" and parts(seen[-1])["shutdown"] == -50


def test_a_rejections_reward_says_nothing_until_the_firm_cannot_return():
    def hidden_breach(truth, view):
        figures = view["application_summary"]["figures"]
        return truth["timestep"] == 0 and truth["hard_rules"] == ["HR-01"] and not figures["dscr"]

    for wanted in (hidden_breach, lambda t, _: t["timestep"] == 0 and t["best"] == "APPROVE"):
        env, _ = find(wanted, "credit/task4", min_dscr=1.2)
        assert env.step(REJECT).reward == 0
        assert [parts(env.step(REJECT))["correctness"] for _ in range(3)] == [0, 0, 0]


def test_where_nobody_returns_a_rejection_is_paid_at_once():
    env, _ = find(lambda truth, _: truth["best"] == "APPROVE", "credit/task1")
    assert parts(env.step(REJECT))["correctness"] < 0


def test_a_loan_beyond_the_free_funds_is_not_made():
    for seed in range(100):
        env, _ = started("credit/task5", seed)
        for obs in finish(env, lambda e: CONDITIONAL if on_desk(e)["best"] != "REJECT" else REJECT):
            if obs.to_dict()["events"]["unfunded"]:
                assert env.truth()["applications"][obs.to_dict()["timestep"] - 1]["loan"] is None
                assert parts(obs)["portfolio"] == pytest.approx(0.15 * -0.8)
                return
    pytest.fail("the funds never ran out")


def test_a_default_raises_its_sectors_risk_only_in_task5():
    for task, spreads in (("credit/task4", False), ("credit/task5", True)):
        raised = False
        for seed in range(10):
            idle, lender = (turns_of(n, task, seed)[0] for n in ("always-reject", "first-10"))
            pairs = zip(idle.truth()["applications"], lender.truth()["applications"], strict=False)
            raised |= any(
                a["company_id"] == b["company_id"] and b["pd"] > a["pd"] for a, b in pairs
            )
        assert raised == spreads


def test_a_lender_sets_its_own_limits():
    def between(_, view):
        return 1.1 < (view["application_summary"]["figures"]["dscr"] or 0) < 1.3

    env, _ = find(between, "credit/task1", min_dscr=1.3)
    assert "HR-01" in on_desk(env)["hard_rules"] and "DSCR under 1.3" in env.instructions
    env, _ = started("credit/task1", sector_warning=0.1)
    audits = [view for o in finish(env, lambda _: REJECT) if (view := o.to_dict()["audit_result"])]
    assert [audit["warnings"] for audit in audits] == [["largest sector"]] * 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_cheque_bounces": 25}, "max_cheque_bounces"),
        ({"npa_limit": 0.02}, "npa_warning must not be above"),
        ({"min_dscr": 9}, "even the oracle gains nothing"),
    ],
)
def test_limits_that_make_no_sense_are_refused(options, cause):
    with pytest.raises(UsageError, match=cause):
        khata.make("credit/task1", **options).reset(seed=0)


def test_all_six_lessons_fire_and_name_no_firm():
    triggers = {}
    for policy in (
        lambda _: APPROVE,
        lambda env: APPROVE if on_desk(env)["attempt"] > 1 else REJECT,
        lambda env: APPROVE if on_desk(env)["failing_trade"] else REJECT,
    ):
        for seed in range(10):
            env, _ = started("credit/task5", seed)
            finish(env, policy)
            firms = [row["company_name"] for row in env.truth()["applications"]]
            for lesson in env.lessons():
                triggers[lesson.trigger] = lesson.severity
                assert not any(firm in lesson.text for firm in firms)
    assert triggers == {
        "hard rule broken": "critical",
        "returning borrower defaulted": "critical",
        "delayed default": "high",
        "failed audit": "high",
        "overexposed book": "high",
        "loss in a shock": "medium",
        "good firm rejected": "medium",
    }


def test_an_agent_that_never_lends_learns_why():
    def triggers(agent):
        return {lesson.trigger for lesson in turns_of(agent, "credit/task1")[0].lessons()}

    assert triggers("unreadable") == {"unreadable reply", "good firm rejected"}
    assert triggers("oracle") == set()
