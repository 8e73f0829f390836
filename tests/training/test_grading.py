"""One reply's rewards, as offline GRPO reads them from credit."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import khata

REASON = "The figures of this file were weighed together, one by one."
DECISIONS = ("APPROVE", "CONDITIONAL", "REJECT")


def reply(decision):
    return f'submit_decision("{decision}", "{REASON}")'


@given(st.integers(0, 10**6), st.randoms(use_true_random=True))
def test_the_grades_of_an_episodes_replies_add_up_to_what_play_pays(seed, chance):
    env = khata.make("credit/task4")
    curriculum, obs = env.curriculum(), env.reset(seed)
    graded, paid = [], []
    while not obs.done:
        said = reply(chance.choices(DECISIONS, (1, 1, 8))[0])
        graded.append(curriculum.grade(env, said))
        obs = env.step(said)
        parts = obs.to_dict()["reward_components"]
        paid.append([parts[name] for name in curriculum.reward_parts])
    assert [sum(part) for part in zip(*graded, strict=True)] == pytest.approx(
        [sum(part) for part in zip(*paid, strict=True)]
    )


def test_the_best_decision_grades_highest_even_when_its_reward_is_held_back():
    env = khata.make("credit/task3")
    curriculum, obs, met = env.curriculum(), env.reset(3), set()
    while not obs.done:
        met.add(best := curriculum.truth_columns(env)["best_action"])
        assert curriculum.grade(env, reply(best))[0] == pytest.approx(0.4)
        assert max(DECISIONS, key=lambda one: sum(curriculum.grade(env, reply(one)))) == best
        obs = env.step(reply("REJECT"))
    assert met == set(DECISIONS)


def test_a_lookup_is_not_graded_and_a_mistake_is_a_parse_failure():
    env = khata.make("credit/task3")
    env.reset(0)
    grade = env.curriculum().grade
    assert grade(env, "get_financial_report()") is None
    assert grade(env, "get_market_intelligence(1, 2)") == grade(env, "Hmm.") == grade(env, "")
    assert sum(grade(env, "Hmm.")) == pytest.approx(sum(grade(env, reply("REJECT"))) - 0.09)
    assert env.state()["step_count"] == 0
