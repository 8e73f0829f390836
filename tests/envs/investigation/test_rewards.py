import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.investigation import LEVELS, act, actions_of, make

from khata.core.agent import score


@given(st.sampled_from(LEVELS), st.integers(0, 50), st.data())
def test_the_return_is_the_score_with_and_without_dense_rewards(level, seed, data):
    plain, dense = make(level), make(level, dense_rewards=True)
    actions = actions_of(plain, "reference", seed)
    flag = {"action_type": "flag_account", "account_id": actions[0]["arguments"]["account_id"]}
    for extra in data.draw(st.lists(st.sampled_from([flag, "", actions[0]]), max_size=6)):
        actions.insert(data.draw(st.integers(0, len(actions) - 1)), extra)
    actions = actions[: data.draw(st.none() | st.integers(0, len(actions)))]

    episodes = []
    for env in (plain, dense):
        env.reset(seed, "dev")
        seen = [env.step(action) for action in actions if not env.done]
        seen += [] if env.done else [env.settle()]
        assert sum(obs.reward for obs in seen) == pytest.approx(seen[-1].score, abs=1e-9)
        episodes.append(seen)
    assert all(obs.reward == 0 for obs in episodes[0][:-1])
    assert [obs.text for obs in episodes[0]] == [obs.text for obs in episodes[1]]


def test_dense_rewards_pay_each_look_and_flag_once():
    env = make("hard", dense_rewards=True)
    env.reset(0, "dev")
    truth = env.truth()
    suspect, associate = truth["primary_suspect"], truth["associates"][0]
    innocent = truth["false_alerts"][0]["account_id"]
    for action, account, bonus in [
        ("query_transactions", suspect, 0.05),
        ("lookup_account", suspect.lower(), 0),
        ("lookup_account", innocent, -0.02),
        ("query_transactions", innocent, 0),
        ("flag_account", suspect, 0.10),
        ("flag_account", suspect, 0),
        ("flag_account", associate, 0.05),
        ("flag_account", innocent, -0.10),
        ("flag_account", innocent, 0),
        ("lookup_account", "A0", 0),
    ]:
        assert act(env, action, account_id=account).reward == pytest.approx(bonus - 0.02)


def test_the_last_step_itemises_the_report_and_the_balance():
    env = make("medium", dense_rewards=True)
    actions = actions_of(env, "oracle", 0)
    env.reset(0, "dev")
    *_, last = [env.step(action) for action in actions]
    parts = last.to_dict()["reward_parts"]
    assert sum(parts.values()) == pytest.approx(last.reward)
    del parts["balance"]
    assert parts == pytest.approx(
        {
            "step": -0.02,
            "suspect": 0.40,
            "type": 0.20,
            "associates": 0.10 * len(env.truth()["associates"]),
            "evidence": 0.15,
            "perfect": 0.25,
        }
    )


def test_reading_the_reward_works_only_where_rewards_are_dense():
    def total(env):
        agent = env.ladder().rung("read_the_reward").agent(env)
        return sum(score(env, agent, seed, "dev") for seed in range(20))

    assert total(make("easy")) == 0
    assert total(make("easy", dense_rewards=True)) > 5


@pytest.mark.parametrize("level", ["easy", "expert"])
def test_dense_rewards_stay_in_the_published_range_at_their_extremes(level):
    env = make(level, dense_rewards=True)
    accounts = env.reset(0).to_dict()["accounts_in_scope"]
    truth = env.truth()
    innocent = [a for a in accounts if a not in (truth["primary_suspect"], *truth["associates"])]
    rewards = [env.step(f"flag_account({a})").reward for a in innocent[: env.max_turns]]
    low, high = env.reward_range
    assert env.done and low <= min(rewards) < 0 and 0.8 < max(rewards) <= high
