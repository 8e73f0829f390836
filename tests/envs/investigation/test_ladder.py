import pytest
from support.investigation import LEVELS, make

from khata.core.agent import score
from khata.core.checker import check
from khata.core.contract import check_contract
from khata.envs.investigation.classifier import check_classifier


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("level", LEVELS)
def test_the_contract_holds(level, dense):
    assert [f for f in check_contract(make(level, dense_rewards=dense)) if not f.passed] == []


@pytest.mark.parametrize(("scale", "seeds"), [(1, 200), (10, 30)])
@pytest.mark.parametrize("level", LEVELS)
def test_the_reference_solves_every_case_with_no_mistake(level, scale, seeds):
    env = make(level, ledger_scale=scale)
    agent = env.ladder().rung("reference").agent(env)
    for seed in range(seeds):
        assert (score(env, agent, seed, "train"), env.metrics()["format_rate"]) == (1, 1), seed


@pytest.mark.parametrize("level", LEVELS)
def test_probes_make_only_legal_moves(level):
    """A probe that scored low by making mistakes would prove nothing."""
    env = make(level)
    for rung in env.ladder().rungs:
        for seed in range(5):
            score(env, rung.agent(env), seed, "dev")
            assert env.metrics()["format_rate"] == env.metrics()["reported"] == 1, rung.name


@pytest.mark.slow
@pytest.mark.parametrize("level", LEVELS)
def test_every_band_holds(level):
    assert [finding for finding in check(make(level)) if not finding.passed] == []


@pytest.mark.slow
def test_the_classifier_finds_a_planted_leak():
    env = make("easy")
    honest = env.source

    def leaky(which):
        case = honest(which)
        alerts = [
            alert._replace(severity="high") if alert.account_id == case.answer.suspect else alert
            for alert in case.alerts
        ]
        return case._replace(alerts=tuple(alerts))

    env.source = leaky
    assert not check_classifier(env, range(200)).passed
