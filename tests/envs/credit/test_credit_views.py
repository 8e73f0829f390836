from collections import Counter

import pytest
from support.pages import Page

import khata
from khata.core.agent import GiveUp, Turn, play
from khata.envs.credit.views import desk, hindsight


def played(agent, seed, task="credit/task3"):
    env = khata.make(task)
    return env, list(play(env, env.ladder().rung(agent).agent(env), seed, "dev"))


def finished_by_the_oracle(env, decision):
    fork = env.fork()
    obs, oracle = fork.step({"decision": decision}), fork.ladder().rung("oracle").agent(fork)
    while not obs.done:
        obs = fork.step(oracle.act(obs))
    return fork.metrics()["profit_rupees"], obs.score


@pytest.mark.parametrize("agent", ["random", "surface"])
def test_each_cost_is_what_two_forks_played_through_the_public_interface_give(agent):
    ended, turns = played(agent, 2)
    costs = {one.application["timestep"]: one.cost for one in hindsight.mistakes(ended)}
    env, expected = khata.make("credit/task3"), {}
    env.reset(2, "dev")
    for one, (action, _) in zip(ended.truth()["applications"], turns[1:], strict=True):
        if one["decision"] != one["best"]:
            taken, right = (finished_by_the_oracle(env, one[name]) for name in ("decision", "best"))
            expected[one["timestep"]] = right[0] - taken[0], right[1] - taken[1]
        env.step(action)
    assert expected
    assert costs.keys() == expected.keys()
    for step, (rupees, score) in expected.items():
        assert costs[step] == (pytest.approx(rupees, abs=2), pytest.approx(score, abs=1e-6))


def test_the_overview_agrees_with_the_metrics():
    overview, metrics = khata.make("credit/task1").views().overview(), []
    for seed in range(3):
        env, _ = played("reference", seed, "credit/task1")
        overview.add(env, seed)
        metrics.append(env.metrics())
    assert overview.counts.total() == 150
    assert overview.approval_rate == pytest.approx(sum(m["approval_rate"] for m in metrics) / 3)
    assert overview.accuracy == pytest.approx(sum(m["accuracy"] for m in metrics) / 3)
    assert overview.loss == sum(m["loss_rupees"] for m in metrics)


def test_applications_that_a_stop_left_unseen_are_nobodys_mistakes():
    env = khata.make("credit/task1")
    turns = [Turn(None, env.reset(0)), Turn(GiveUp("enough"), env.settle())]
    assert not list(hindsight.mistakes(env))
    assert "Right decisions – of 0" in Page(env.views().review(env, turns)).text


@pytest.mark.parametrize("agent", ["reference", "always-approve", "random"])
def test_the_timeline_that_observations_give_is_the_true_one(agent):
    env, turns = played(agent, 4)
    line = desk.timeline(turns, env.state()["decisions"])
    fates = {None: {"rejected", "blocked"}, "forfeited": {"open"}}
    for loan, one in zip(line.loans, env.truth()["applications"], strict=True):
        assert (loan.firm, loan.decision) == (one["company_name"], one["decision"])
        assert loan.fate in fates.get(one["loan"], {one["loan"]})
    defaulted = Counter(loan.fate for loan in line.loans)["defaulted"]
    assert sum(map(len, line.defaults.values())) == defaulted


def test_the_file_shows_all_its_figures_and_names_the_missing_ones():
    _, turns = played("always-reject", 0)
    files = [obs.to_dict()["application_summary"]["figures"] for _, obs in turns]
    file = next(figures for figures in files if None in figures.values())
    shown = [value for group in desk.figure_groups(file).values() for value in group.values()]
    assert (len(shown), shown.count(None)) == (len(file), list(file.values()).count(None))
