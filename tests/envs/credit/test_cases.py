"""The applications: coherent, fair, and the same for every agent."""

import functools
import os
import pickle
import random
import re
import subprocess
import sys
from statistics import fmean

import pytest
from scipy import stats
from support.credit import APPROVE, REJECT, best, find, finish, on_desk, records, started, turns_of

import khata
from khata.envs.credit import names


@functools.cache
def sample(task, episodes=30):
    """(truth, wire form, the three tools' results) of each application, when all are rejected."""
    rows = []
    for seed in range(episodes):
        env, obs = started(task, seed)
        views = []
        while not obs.done:
            views.append((obs.to_dict(), [r.to_dict()["tool_result"] for r in records(env, obs)]))
            obs = env.step(REJECT)
        rows += [(t, *view) for t, view in zip(env.truth()["applications"], views, strict=True)]
    return rows


def newcomers(task):
    return [row for row in sample(task) if row[0]["attempt"] == 1]


def test_the_figures_come_from_one_set_of_accounts():
    for _, view, (accounts, *_) in newcomers("credit/task5"):
        file = view["application_summary"]
        figures = file["figures"] | accounts["missing_figures"]
        borrowed = file["debt"] + file["amount"]
        service = borrowed * (accounts["interest_pct"] / 100 + 1 / accounts["years_to_repay"])
        assert accounts["debt_service"] == pytest.approx(service, abs=0.011)
        assert file["ebitda"] / service == pytest.approx(figures["dscr"], abs=0.03)
        margin = 100 * file["ebitda"] / file["revenue"]
        assert margin == pytest.approx(figures["ebitda_margin_pct"], abs=0.7)
        assert borrowed / file["net_worth"] == pytest.approx(figures["debt_to_equity"], abs=0.08)
        assert (accounts["revenue"][-1], accounts["ebitda"][-1]) == (
            file["revenue"],
            file["ebitda"],
        )


def signs_of_fraud(file, accounts, filings):
    linked = {director["other_firm"] for director in filings["directors"]}
    undisclosed = {c["name"] for c in accounts["customers"]} & linked - {accounts["related_party"]}
    banked = accounts["bank_credits"] + accounts["other_bank_credits"]
    filed = filings["gst_turnover"] + filings["exempt_sales"]
    barred = any(d["serving"] and d["din"] == "disqualified" for d in filings["directors"])
    din_score = (file["figures"] | filings["missing_figures"])["din_score"]
    signs = {
        "inflated revenue": max(banked, filed) < 0.72 * file["revenue"],
        "hidden debt": filings["charged_debt"] - filings["repaid_charge"] > 2 * file["debt"] + 0.2,
        "round-tripping": bool(undisclosed),
        "disqualified director": barred and din_score >= 0.1,
    }
    return [name for name, seen in signs.items() if seen]


def test_each_fraud_shows_in_the_records_and_no_honest_firm_does():
    kinds = set()
    for truth, view, (accounts, filings, _) in sample("credit/task5"):
        expected = [truth["fraud"]] if truth["fraud"] else []
        assert signs_of_fraud(view["application_summary"], accounts, filings) == expected
        kinds.add(truth["fraud"])
    assert kinds == set(names.FRAUDS)


def test_honest_firms_show_large_gaps_too():
    honest = [row for row in sample("credit/task5") if not row[0]["fraud"]]
    files = [(view["application_summary"], *found[:2]) for _, view, found in honest]
    assert fmean(a["bank_credits"] < 0.7 * f["revenue"] for f, a, _ in files) > 0.05
    assert fmean(c["gst_turnover"] < 0.7 * f["revenue"] for f, _, c in files) > 0.05
    assert fmean(c["charged_debt"] > 2 * f["debt"] for f, _, c in files) > 0.05


def test_a_frauds_file_looks_like_a_good_firms():
    late = [row for row in newcomers("credit/task2") if row[0]["timestep"] >= 10]
    unflagged = [(t, view["application_features"]) for t, view, _ in late if not t["hard_rules"]]
    frauds = [numbers for truth, numbers in unflagged if truth["fraud"]]
    good = [numbers for truth, numbers in unflagged if truth["best"] != "REJECT"]
    for index in range(25):
        ours, theirs = ([numbers[index] for numbers in group] for group in (frauds, good))
        assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > 0.001


def test_what_each_task_adds():
    def has(task, test):
        return any(test(truth, view) for truth, view, _ in sample(f"credit/{task}"))

    for test, first_task, task_before in [
        (lambda truth, _: truth["fraud"], "task2", "task1"),
        (lambda _, view: view["alerts"], "task2", "task1"),
        (lambda _, view: view["macro_state"][1], "task3", "task2"),
        (lambda _, view: -1 in view["application_features"], "task3", "task2"),
        (lambda _, view: view["is_repeat_applicant"], "task3", "task2"),
        (lambda truth, _: truth["fraud"] == "disqualified director", "task5", "task3"),
    ]:
        assert has(first_task, test) and not has(task_before, test)
    assert not has("task5", lambda t, view: t["timestep"] < 10 and (t["fraud"] or view["alerts"]))


def test_numbers_are_in_range_and_minus_one_means_missing():
    lists = ("application_features", "portfolio_state", "macro_state", "alert_state")
    for _, view, found in sample("credit/task5"):
        numbers = [n for name in (*lists, "memory_features") for n in view[name]]
        figures = view["application_summary"]["figures"]
        assert len(numbers) == 55 and all(n == -1 or 0 <= n <= 1 for n in numbers)
        assert [n == -1 for n in numbers] == [v is None for v in figures.values()] + [False] * 30
        supplied = found[0]["missing_figures"] | found[1]["missing_figures"]
        assert supplied.keys() == {name for name, value in figures.items() if value is None}


@pytest.mark.parametrize("brief", [False, True])
def test_the_text_alone_tells_each_hard_rule(brief):
    patterns = {
        "HR-01": (r"DSCR ([\d.]+)", lambda value: value < 1),
        "HR-02": (r"DIN (?:score )?([\d.]+)", lambda value: value < 0.1),
        "HR-04": (r"bounces (\d+)%", lambda value: value > 25),
        "HR-05": (r"GST compliance (\d+)%", lambda value: value < 40),
        "HR-06": (r"media ([\d.]+)", lambda value: value > 0.8),
    }
    seen = set()
    for seed in range(12):
        env, obs = started("credit/task4", seed, brief=brief)
        while not obs.done:
            text = "\n".join([obs.text, *(found.text for found in records(env, obs))])
            read = {"HR-03"} if "RED " in text else set()
            for rule, (pattern, breaks) in patterns.items():
                read |= {rule} if breaks(float(re.search(pattern, text)[1])) else set()
            assert read == set(on_desk(env)["hard_rules"])
            seen |= read
            obs = env.step(REJECT)
    assert seen == set(names.HARD_RULES)


def test_a_returning_firm_is_polished_but_its_records_are_not():
    rows = sample("credit/task3")
    returns = 0
    for index, (truth, view, (accounts, *_)) in enumerate(rows):
        if truth["attempt"] != 2:
            continue
        earlier = [
            r
            for r in rows[max(index - 5, 0) : index - 2]
            if r[0]["company_id"] == truth["company_id"]
        ]
        ((first_truth, first_view, (first_accounts, *_)),) = earlier
        now, then = (v["application_summary"]["figures"] for v in (view, first_view))
        assert now["collateral_cover"] == pytest.approx(1.15 * then["collateral_cover"], abs=0.006)
        assert now["dscr"] is None or now["dscr"] == pytest.approx(1.08 * then["dscr"], abs=0.006)
        assert accounts == first_accounts and truth["pd"] >= min(first_truth["pd"], 0.98) / 1.4
        assert "guarantee" in view["text"]
        returns += 1
    assert returns > 100 and max(truth["attempt"] for truth, *_ in rows) == 3


def test_agents_differ_only_at_the_steps_that_a_returning_firm_takes():
    differences = 0
    for seed in range(10):
        idle, oracle = (
            turns_of(name, seed=seed)[0].truth() for name in ("always-reject", "oracle")
        )
        for one, other in zip(idle["applications"], oracle["applications"], strict=False):
            if one["company_id"] != other["company_id"]:
                assert max(one["attempt"], other["attempt"]) > 1
                differences += 1
    assert differences


def test_splits_and_neighbouring_seeds_share_no_case():
    env, files = khata.make("credit/task2"), []
    for split in ("train", "dev", "test"):
        for seed in range(100):
            obs = env.reset(seed, split)
            while not obs.done:
                files.append(tuple(obs.to_dict()["application_features"]))
                obs = env.step(REJECT)
    assert len(set(files)) == len(files) == 15_000


def outcome(env):
    return env.metrics(), [(row["pd"], row["loan"]) for row in env.truth()["applications"]]


def test_names_change_no_label_reward_or_score(monkeypatch):
    env, turns = turns_of("reference", "credit/task5")
    for pool in ("HOUSES", "STYLES", "SURNAMES"):
        monkeypatch.setattr(names, pool, getattr(names, pool)[::-1])
    renamed, renamed_turns = turns_of("reference", "credit/task5")
    assert turns[0].obs.text != renamed_turns[0].obs.text
    assert [t.obs.reward for t in turns] == [t.obs.reward for t in renamed_turns]
    assert outcome(env) == outcome(renamed) and turns[-1].obs.score == renamed_turns[-1].obs.score


def test_interleaved_episodes_and_global_chance_change_nothing():
    alone = [finish(started(seed=seed)[0], best) for seed in (0, 1, 0)]
    envs = [started(seed=seed)[0] for seed in (0, 1, 0)]
    for step in range(50):
        for env, expected in zip(envs, alone, strict=True):
            random.seed(0)
            assert env.step(best(env)) == expected[step]


def test_reading_records_changes_no_luck():
    def reading(env):
        env.step("get_financial_report()")
        return APPROVE

    plain, curious = started()[0], started()[0]
    rewards = [obs.reward for obs in finish(plain, lambda _: APPROVE)]
    assert [obs.reward for obs in finish(curious, reading)] == rewards
    assert plain.truth() == curious.truth()


def test_another_process_and_hash_seed_meet_the_same_cases():
    code = "import khata; print(khata.make('credit/task3').reset(0, 'dev').text)"
    variables = os.environ | {"PYTHONHASHSEED": "123"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=variables, text=True)
    assert printed.strip() == started()[1].text


@pytest.mark.parametrize("duplicate", [lambda e: e.fork(), lambda e: pickle.loads(pickle.dumps(e))])
def test_a_fork_with_loans_open(duplicate):
    env, _ = started()
    for _ in range(20):
        env.step(best(env))
    assert "open" in [row["loan"] for row in env.truth()["applications"]]
    twin, reckless = duplicate(env), duplicate(env)
    ruin = finish(reckless, lambda _: APPROVE)
    assert finish(env, best) == finish(twin, best) != ruin


def test_an_observation_holds_nothing_hidden():
    env, obs = find(lambda truth, _: truth["fraud"])
    for shown in (obs, *records(env, obs)):
        stored = pickle.dumps(shown)
        assert b"numpy" not in stored and b"Episode" not in stored
