"""The reference and the oracle."""

from typing import Any

from khata.core.agent import Stateless
from khata.core.env import Env
from khata.core.observation import Observation
from khata.envs.dispute.answers import FIELD_WEIGHTS
from khata.envs.dispute.ladder import heuristics
from khata.envs.dispute.ladder.writer import interest_question, write_letter


def call(tool_name: str, **arguments: Any) -> dict[str, Any]:
    return {"tool_name": tool_name, "arguments": arguments}


class Reference(Stateless):
    """Does each stage from the observation alone. Probes replace the stages that they test."""

    def act(self, obs: Observation) -> object:
        seen = obs.to_dict()
        if seen["stage"] == "classify":
            return call("classify_dispute", label=self.label(seen["email"]))
        if seen["stage"] == "extract":
            return call("extract_facts", **self.facts(seen["email"]))
        question = interest_question(seen["context"])
        if question and "tool_result" not in seen and not obs.error:
            return call("statutory_interest", **question)
        interest = seen.get("tool_result", {}).get("interest")
        return call("draft_demand_letter", letter=self.letter(seen["context"], interest))

    def label(self, email: dict[str, str]) -> str:
        return heuristics.read_label(email)

    def facts(self, email: dict[str, str]) -> dict[str, Any]:
        return heuristics.read_facts(email)

    def letter(self, context: dict[str, Any], interest: float | None) -> str:
        return write_letter(context, interest)


class Oracle(Reference):
    def __init__(self, env: Env[Any]) -> None:
        self._env = env

    def label(self, email: dict[str, str]) -> str:
        return str(self._env.truth()["dispute_type"])

    def facts(self, email: dict[str, str]) -> dict[str, Any]:
        truth = self._env.truth()
        return {name: truth[name] for name in FIELD_WEIGHTS}
