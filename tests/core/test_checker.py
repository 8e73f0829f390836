"""The checker must fail for each kind of broken environment, made here by spoiling credit."""

import dataclasses
import random

import pytest

from khata.core.checker import check
from khata.core.contract import check_contract
from khata.core.ladder import Band, Ladder
from khata.core.leaks import check_leaks
from khata.core.registry import get_task
from khata.envs.credit.env import CreditEnv


class Honest(CreditEnv):
    """A short ladder, with bands as wide as a few seeds need."""

    def ladder(self):
        full = super().ladder()
        skilled = (full.rung("reference"), full.rung("oracle"))
        loose = (dataclasses.replace(rung, band=Band(low=0.5), metric_bands={}) for rung in skilled)
        return Ladder((full.rung("always-reject"), *loose))

    def _next_file(self, parse_type):
        obs = super()._next_file(parse_type)
        self.spoil(obs)
        return obs

    def spoil(self, obs):
        pass


class LeaksInText(Honest):
    def spoil(self, obs):
        if not obs.done and self.episode.firm["fraud"]:
            obs.text += " Priority file."


class LeaksInField(Honest):
    def spoil(self, obs):
        fields, risk = obs.fields, 0.0 if obs.done else float(self.episode.firm["fraud"] > 0)
        obs.fields = lambda: fields() | {"hint": risk + len(obs.text) / 1e4}


class LeaksInReward(Honest):
    def spoil(self, obs):
        if not obs.done and self.episode.firm["fraud"]:
            obs.reward -= 1000


class PaysIdle(Honest):
    def spoil(self, obs):
        if obs.done:
            obs.score = max(obs.score, 0.68)


class ScoreOpposesReward(Honest):
    def spoil(self, obs):
        obs.reward = -obs.reward


class UsesGlobalChance(Honest):
    def spoil(self, obs):
        obs.text += str(random.random())


class SharesItsFork(Honest):
    def fork(self):
        twin = super().fork()
        twin.episode = self.episode
        return twin


class IgnoresSplit(Honest):
    def reset(self, seed=None, split="train"):
        return super().reset(seed, "dev")


class PaysBeyondItsRange(Honest):
    reward_range = (0.0, 0.1)


class HidesItsTools(Honest):
    instructions = "Decide."


def made(env_class):
    return env_class(get_task("credit/task2"))


def failures(findings):
    return {finding.name: finding.detail for finding in findings if not finding.passed}


def test_a_sound_environment_passes():
    assert failures(check(made(Honest), episodes=10)) == {}


@pytest.mark.parametrize(
    ("env_class", "clue"),
    [(LeaksInText, "in text"), (LeaksInField, "hint"), (LeaksInReward, "reward")],
)
def test_a_leak_is_found_and_named(env_class, clue):
    assert clue in failures(check_leaks(made(env_class), range(10)))["no single clue to 'fraud'"]


def test_a_leak_fails_the_whole_check():
    assert "no single clue to 'fraud'" in failures(check(made(LeaksInText), episodes=10))


def test_paying_an_idle_agent_fails():
    assert failures(check(made(PaysIdle), 10)).keys() == {"stopping at once", "always-reject"}


def test_a_score_that_opposes_the_reward_fails():
    assert "reward and score agree" in failures(check(made(ScoreOpposesReward), episodes=3))


@pytest.mark.parametrize(
    ("env_class", "promise"),
    [
        (UsesGlobalChance, "same seed and actions, same episode"),
        (SharesItsFork, "forks are independent"),
        (IgnoresSplit, "splits differ"),
        (PaysBeyondItsRange, "tools and rewards are as declared"),
        (HidesItsTools, "tools and rewards are as declared"),
    ],
)
def test_a_broken_promise_is_named(env_class, promise):
    assert promise in failures(check_contract(made(env_class)))


@pytest.mark.parametrize(
    ("dropped", "cause"),
    [("oracle", "'oracle'"), ("reference", "'reference'"), ("always-reject", "no probe")],
)
def test_a_ladder_that_lacks_a_rung_fails_and_says_which(dropped, cause):
    class Short(Honest):
        def ladder(self):
            return Ladder(tuple(rung for rung in super().ladder().rungs if rung.name != dropped))

    (detail,) = failures(check(made(Short), episodes=10)).values()
    assert cause in detail
