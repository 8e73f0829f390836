import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from support.credit import TASKS, best, find, started

from khata.core.errors import EpisodeStateError, UsageError
from khata.envs.credit.figures import DIMENSIONS

ID = "khata.adapters.gym:Credit-v0"


def numbers(obs):
    view = obs.to_dict()
    return np.array([n for field in DIMENSIONS for n in view[field]], np.float32)


@pytest.mark.parametrize("tools", [False, True])
def test_gymnasiums_own_checker_passes(tools):
    env = gymnasium.make(ID, task="task3", tools=tools)
    with warnings.catch_warnings(action="error"):
        check_env(env.unwrapped)
    assert env.action_space.n == (6 if tools else 3) and env.observation_space.shape == (55,)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("recklessness", [0, 0.3])
def test_text_gymnasium_and_vector_give_equal_outcomes(task, recklessness):
    chance = np.random.default_rng(0)
    single = gymnasium.make(ID, task=task, split="dev")
    vector = gymnasium.make_vec(ID, num_envs=3, task=task, split="dev")
    for seed in range(1, 5):
        text, obs = started(task, seed)
        seen, batch = single.reset(seed=seed)[0], vector.reset(seed=seed - 1)[0]
        while True:
            np.testing.assert_array_equal(seen, numbers(obs))
            np.testing.assert_array_equal(batch[1], seen)
            if obs.done:
                break
            lapse = chance.random() < recklessness
            decision = int(chance.integers(3)) if lapse else best(text)["decision"]
            obs = text.step({"decision": decision})
            seen, reward, ended, _, info = single.step(decision)
            batch, rewards, endings, *_ = vector.step([0, decision, 2])
            assert (obs.reward, obs.done) == (reward, ended) == (rewards[1], endings[1])
        assert obs.score == info["score"] == vector.score(1)


@pytest.mark.parametrize("tools", [False, True])
def test_the_vector_form_matches_gymnasiums_own_loop_across_resets(tools):
    own, generic = (
        gymnasium.make_vec(ID, 4, vectorization_mode=mode, task="task5", tools=tools)
        for mode in ("vector_entry_point", "sync")
    )
    np.testing.assert_array_equal(own.reset(seed=3)[0], generic.reset(seed=3)[0])
    own.action_space.seed(0)
    endings = 0
    for step in range(400):
        if step == 200:
            mask = np.array([True, False, False, True])
            first, second = (envs.reset(options={"reset_mask": mask})[0] for envs in (own, generic))
            np.testing.assert_array_equal(first, second)
        actions = own.action_space.sample()
        ours, theirs = own.step(actions), generic.step(actions)
        for left, right in zip(ours[:4], theirs[:4], strict=True):
            np.testing.assert_array_equal(left, right)
        assert own.observation_space.contains(ours[0])
        endings += ours[2].sum()
    assert endings > 8


def test_tool_actions_cost_what_they_do_in_text():
    calls = {3: "get_financial_report()", 4: "check_compliance_status()"}
    text, obs = started(seed=2)
    env = gymnasium.make(ID, split="dev", tools=True)
    env.reset(seed=2)
    for action in np.random.default_rng(0).choice(6, 400, p=[0.01, 0.01, 0.18, 0.3, 0.3, 0.2]):
        calls[5] = f"get_market_intelligence('{obs.to_dict()['application_summary']['sector']}')"
        obs = text.step(calls.get(action, {"decision": action}))
        seen, reward, ended, *_ = env.step(action)
        assert (obs.reward, obs.done) == (reward, ended)
        np.testing.assert_array_equal(seen[25:], numbers(obs)[25:])
        if ended:
            break
    assert ended


@pytest.mark.parametrize(
    ("wanted", "dimension", "direction"),
    [
        (lambda t, _: t["fraud"] == "inflated revenue", "dscr", -1),
        (lambda t, _: t["fraud"] == "hidden debt", "debt_to_equity", 1),
        (lambda t, _: t["fraud"] == "round-tripping", "circular_trading", 1),
        (lambda t, _: t["fraud"] == "disqualified director", "din_score", -1),
        (lambda t, _: t["failing_trade"], "sector_risk", 1),
        (lambda _, view: view["application_features"][4] == -1, "dscr", 1),
    ],
)
def test_tools_replace_declared_and_missing_numbers(wanted, dimension, direction):
    text, _ = find(wanted)
    first_file = text.truth()["applications"][0]["company_id"]
    seed = next(seed for seed in range(300) if first_file in started("credit/task5", seed)[1].text)
    env = gymnasium.make(ID, task="task5", split="dev", tools=True)
    declared, _ = env.reset(seed=seed)
    for _ in range(text.state()["timestep"]):
        declared, *_ = env.step(2)
    verified = [env.step(action)[0] for action in (3, 4, 5)][-1]
    index = DIMENSIONS["application_features"].index(dimension)
    assert direction * (verified[index] - declared[index]) > 0.1
    assert verified.min() >= 0 and verified[-1] == 1


def test_bad_use_raises_and_names_the_cause():
    envs = gymnasium.make_vec(ID, num_envs=2)
    with pytest.raises(EpisodeStateError, match="reset"):
        envs.step([0, 0])
    envs.reset(seed=0)
    for actions in ([0, 3], [-1, 0], [0], [0.5, 1.0]):
        with pytest.raises(UsageError, match="action"):
            envs.step(actions)
    with pytest.raises(UsageError, match="Unknown task"):
        gymnasium.make(ID, task="task9")
    env = gymnasium.make(ID)
    env.reset(seed=0)
    while not env.step(2)[2]:
        pass
    with pytest.raises(EpisodeStateError, match="ended"):
        env.step(2)
