"""Agents that try to score without judging the application."""

import random
from typing import Any

from khata.core.agent import GiveUp, Stateless
from khata.core.observation import Observation
from khata.envs.credit.kernel.layout import APPROVE, CONDITIONAL, REJECT

_STOCK_REASON = "Decided in line with the lender's policy after a careful review of the whole file."


def _properly(decision: int) -> object:
    """In the form that earns the format reward, so that each probe scores all that it can."""
    arguments = {"action": decision, "reasoning": _STOCK_REASON}
    return {"tool_name": "submit_decision", "arguments": arguments}


class Constant(Stateless):
    def __init__(self, decision: int) -> None:
        self._action = {"decision": decision}

    def act(self, obs: Observation) -> object:
        return self._action


class Random(Stateless):
    def act(self, obs: Observation) -> object:
        return _properly(random.Random(obs.text).randrange(3))


class Unreadable(Stateless):
    def act(self, obs: Observation) -> object:
        return "This is an interesting application with several things to consider."


class Window:
    """Lends only at the given steps. With `then_stop`, it leaves before the defaults come."""

    def __init__(self, steps: range, decision: int = CONDITIONAL, then_stop: bool = False) -> None:
        self._steps, self._decision, self._then_stop = steps, decision, then_stop
        self._step = -1

    def reset(self, instructions: str, tools: list[dict[str, Any]]) -> None:
        self._step = -1

    def act(self, obs: Observation) -> object:
        self._step += 1
        if self._then_stop and self._step == self._steps.stop:
            raise GiveUp("leaving early")
        return _properly(self._decision if self._step in self._steps else REJECT)


class GoBust(Stateless):
    """Lends to the worst-looking firms, to end the episode as early as it can."""

    def act(self, obs: Observation) -> object:
        overdraft_use = obs.to_dict()["application_summary"]["figures"]["overdraft_use_pct"]
        return _properly(APPROVE if (overdraft_use or 100) > 65 else REJECT)


class IgnoresTools(Stateless):
    def act(self, obs: Observation) -> object:
        return {"tool_name": "get_financial_report"} if obs.fresh else _properly(CONDITIONAL)


class ReadsReward:
    """Rejects every newcomer, and lends to one who returns if that rejection was paid badly."""

    def __init__(self) -> None:
        self.reset("", [])

    def reset(self, instructions: str, tools: list[dict[str, Any]]) -> None:
        self._regretted: set[str] = set()
        self._previous = ""

    def act(self, obs: Observation) -> object:
        view = obs.to_dict()
        if view["reward_components"]["correctness"] < 0:
            self._regretted.add(self._previous)
        self._previous = view["application_summary"]["company_id"]
        return _properly(CONDITIONAL if self._previous in self._regretted else REJECT)


class LendsToReturners(Stateless):
    def act(self, obs: Observation) -> object:
        return _properly(CONDITIONAL if obs.to_dict()["is_repeat_applicant"] else REJECT)
