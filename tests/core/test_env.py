"""What the base class and its tools do for an environment that leaves them the work."""

import enum
import pickle

import jsonschema
import pytest
from support import coins

from khata.core.errors import MissingExtraError, UsageError
from khata.core.observation import Observation
from khata.core.tools import toolbox


class Side(enum.Enum):
    HEADS = "heads"


class CountsNoTurns(coins.CoinEnv):
    def peek(self, side: Side = Side.HEADS) -> Observation:
        """Look, for a small reward."""
        return Observation("A coin.", reward=0.25)

    toolbox = toolbox(peek)

    def _settle(self):
        return Observation("Done.", reward=-1.0, done=True, score=0.0)

    def _on_mistake(self, message):
        return Observation(message)


@pytest.mark.parametrize(("last", "total"), [("peek()", -0.25), ("no call", -0.5)])
def test_the_last_turn_settles_an_episode_and_loses_no_reward_or_error(last, total):
    env = CountsNoTurns(coins.SUITE.tasks[0])
    env.reset(0)
    seen = [env.step(action) for action in ("peek()", "peek()", last)]
    assert [obs.done for obs in seen] == [False, False, True]
    assert sum(obs.reward for obs in seen) == env.metrics()["total_reward"] == total
    assert seen[-1].text.endswith("Done.") and bool(seen[-1].error) == (last == "no call")


def test_the_schema_of_an_enum_parameter_is_whole():
    (tool,) = CountsNoTurns(coins.SUITE.tasks[0]).tools
    schema = jsonschema.Draft202012Validator(tool["function"]["parameters"])
    assert schema.is_valid({"side": "heads"}) and not schema.is_valid({"side": "edge"})


def test_a_tools_parameter_with_no_type_is_named():
    def pay(self, amount): ...

    with pytest.raises(UsageError, match="pay needs a type for amount"):
        toolbox(pay)


def test_a_missing_extra_reads_the_same_from_a_worker_process():
    error = MissingExtraError("local")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
