import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.letters import letter

import khata
from khata.core.agent import play, score
from khata.core.checker import check
from khata.envs.dispute import SUITE
from khata.envs.dispute.ladder.players import Oracle

TASKS = [task.id for task in SUITE.tasks]
FACTS = {
    "claimant": "M/s. Kaveri Castings (P) Ltd",
    "opponent": "ORION PUMPS",
    "amount": "Rs 5 lakh",
    "due_date": "16/08/2025",
    "days_overdue": "196 days",
}
FLAWED = letter(interest="The interest is Rs. 45,000.")


def started(task):
    env = khata.make(f"dispute/{task}")
    env.reset(0, "natural")
    return env


def failures(task, episodes):
    return [finding for finding in check(khata.make(task), episodes) if not finding.passed]


@pytest.mark.parametrize("task", TASKS[1:])
def test_the_contract_and_the_ladder_hold(task):
    assert failures(task, 20) == []


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_every_band_holds_on_all_its_seeds(task):
    assert failures(task, SUITE.check_seeds) == []


@pytest.mark.parametrize("split", SUITE.tasks[0].splits)
def test_the_oracle_gets_full_marks(split):
    env = khata.make("dispute/chain")
    assert {score(env, Oracle(env), seed, split) for seed in range(60)} == {1.0}


@pytest.mark.parametrize(
    ("label", "reward", "final"),
    [("delayed_payment", 0.999, 1), ("partial_payment", 0.40, 0), ("payment_denial", 0.001, 0)],
)
def test_a_near_label_is_paid_but_not_scored(label, reward, final):
    obs = started("classify_dispute").step({"label": label})
    assert (obs.reward, obs.score, obs.done) == (reward, final, True)


@pytest.mark.parametrize(
    "reply",
    [
        "delayed_payment",
        "**Delayed payment.**",
        "delayed\\_payment",
        '{"label": "Delayed Payment"}',
        "classify_dispute(delayed_payment)",
        "<think>partial_payment? no</think>This is a delayed payment.",
        "It is not partial_payment, as nothing was paid.\nLabel: delayed_payment",
        "Nothing was paid and the buyer has not denied it, so this is a delayed payment.",
    ],
)
def test_a_lone_label_is_a_classification(reply):
    assert started("classify_dispute").step(reply).score == 1


@pytest.mark.parametrize(
    "reply",
    [
        "not delayed_payment",
        "delayed_payment or partial_payment",
        "delayed_payment is wrong",
        "late",
        {"label": ["delayed_payment"]},
        {"letter": "Pay"},
    ],
)
def test_a_hedged_label_is_a_mistake(reply):
    obs = started("classify_dispute").step(reply)
    assert obs.error and not obs.done


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, 1),
        ({"claimant": "Kaveri Casting"}, 0.85),
        ({"amount": [500000, 600000]}, 0.70),
        ({"due_date": "not 16/08/2025"}, 0.75),
        ({"days_overdue": 195, "opponent": None}, 0.70),
    ],
)
def test_facts_are_compared_by_meaning(change, expected):
    assert started("extract_facts").step(json.dumps(FACTS | change)).score == expected


def test_a_field_left_out_is_only_wrong():
    assert started("extract_facts").step({"amount": 500000}).score == 0.30


def test_revision_pays_only_the_gain():
    env = started("draft_demand_letter")
    first = env.step(FLAWED)
    assert first.to_dict()["feedback"] == ["The interest figure is wrong."]
    assert "47,228" not in first.text and "47228" not in json.dumps(first.to_dict())
    assert env.step({"letter": FLAWED}).reward == 0.001
    last = env.step(letter())
    assert last.score == 1 and last.reward == pytest.approx(1 - first.reward)
    assert [lesson.trigger for lesson in env.lessons()] == ["wrong interest"]


def test_the_best_of_three_drafts_is_the_score():
    env = started("draft_demand_letter")
    best = env.step(FLAWED).reward
    assert not env.step("Pay up.").done
    assert env.step("Pay up now.").score == best


def test_a_good_draft_ends_the_episode():
    obs = started("draft_demand_letter").step(letter())
    assert (obs.done, obs.reward, obs.score) == (True, 0.999, 1)


@pytest.mark.parametrize("text", ["", " \n", "pay " * 6000])
def test_an_empty_or_oversize_letter_spends_no_draft(text):
    obs = started("draft_demand_letter").step({"letter": text})
    assert obs.error and obs.to_dict()["drafts_left"] == 3


def test_the_interest_tool():
    env = started("draft_demand_letter")
    question = {"principal": "5,00,000", "last_day_to_pay": "2025-08-16", "as_of": "28/02/2026"}
    obs = env.step({"tool_name": "statutory_interest", "arguments": question})
    result = obs.to_dict()["tool_result"]
    assert (result["interest"], result["total"], len(result["schedule"])) == (
        47228.01,
        547228.01,
        7,
    )
    assert "interest: 47228.01" in obs.text and obs.reward == 0.001
    assert "newer table" in env.step(question | {"as_of": "2026-10-01"}).error
    assert env.step(letter()).score == 1


@pytest.mark.parametrize(
    ("field", "wrong"),
    [
        ("dispute_type", "partial_payment"),
        ("dispute_type", "payment_denial"),
        ("claimant", "Kaveri Forgings"),
        ("opponent", "Orion Valves Ltd"),
        ("amount", 550000),
        ("due_date", "2025-08-26"),
        ("days_overdue", 169),
    ],
)
def test_in_the_chain_an_early_mistake_costs_twice(field, wrong):
    env = started("chain")
    answers = {"dispute_type": "delayed_payment", **FACTS, field: wrong}
    label = answers.pop("dispute_type")
    assert env.step(label).to_dict()["context"] == {"dispute_type": label}
    obs = env.step(answers)
    assert obs.to_dict()["context"][field] == wrong and f"{field}: {wrong}" in obs.text
    assert obs.fresh and "email" not in obs.to_dict() and "Diwali" not in obs.text
    writer = env.ladder().rung("reference").agent(env)
    while not obs.done:
        obs = env.step(writer.act(obs))
    figures = env.metrics()
    assert figures["draft_score"] < 0.9
    assert figures["classify_score"] + figures["extract_score"] < 2
    assert len(env.lessons()) >= 2


def test_the_chain_pays_a_third_for_each_stage():
    env = khata.make("dispute/chain")
    rewards = [obs.reward for _, obs in play(env, Oracle(env), 0, "natural")][1:]
    assert rewards == pytest.approx([0.333, 0.333, 0.001, 0.333])


def test_skipping_a_stage_does_not_show_its_truth():
    env = started("chain")
    assert "Not at this step" in env.step({"letter": letter()}).error
    context = [env.step("") for _ in range(5)][-1].to_dict()["context"]
    assert {context[name] for name in ("dispute_type", *FACTS)} == {None}


ACTIONS = st.sampled_from(
    [
        "",
        "delayed_payment",
        "payment_denial",
        FACTS,
        {"amount": 1e300},
        FLAWED,
        letter(),
        "Pay.",
        "statutory_interest(1, '2025-01-01', '2025-03-01')",
        dict.fromkeys(FACTS, "�"),
    ]
)


@given(
    st.sampled_from(SUITE.tasks), st.lists(ACTIONS, min_size=15, max_size=15), st.integers(0, 15)
)
def test_every_reward_is_strictly_between_0_and_1(task, actions, patience):
    env = started(task.name)
    for turn, action in enumerate(actions[: env.max_turns]):
        obs = env.settle() if turn == patience else env.step(action)
        assert 0 < obs.reward < 1
        json.dumps(obs.to_dict(), allow_nan=False)
        if obs.done:
            break
    assert obs.done and 0 <= obs.score <= 1


def test_an_episode_can_be_sent_to_another_process():
    episode = started("chain").episode
    assert pickle.loads(pickle.dumps(episode)) == episode
