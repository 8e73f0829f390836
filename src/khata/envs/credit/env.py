"""Credit's text interface: actions in, the kernel's scene out as text and wire fields."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from khata.core.env import Env
from khata.core.errors import ActionError
from khata.core.observation import Observation
from khata.core.replies import Reply
from khata.core.tools import toolbox
from khata.envs.credit import figures as f
from khata.envs.credit import names, prompts, reports, review, text, wire
from khata.envs.credit.cases import cases_for
from khata.envs.credit.curriculum import CreditCurriculum
from khata.envs.credit.episode import Episode, score_of
from khata.envs.credit.grounding import is_grounded
from khata.envs.credit.kernel import layout as k
from khata.envs.credit.kernel import single
from khata.envs.credit.tasks import DIFFICULTY, CreditOptions
from khata.envs.credit.verdicts import find_verdict

if TYPE_CHECKING:
    from khata.core.ladder import Ladder
    from khata.core.lessons import Lesson
    from khata.core.seeds import CaseId
    from khata.core.task import Task
    from khata.core.views import Views

SHORTEST_REASONING = 50
_LONGEST_CHECKED = 4000  # characters of reasoning that `grounded` reads
_DECISION_KEYS = {"decision", "action"}


def _decision_name(value: object) -> object:
    """0, 1 and 2, and names in any letter case."""
    if isinstance(value, str):
        name = value.strip().upper()
        return names.DECISIONS[int(name)] if name in ("0", "1", "2") else name
    if isinstance(value, numbers.Integral) and not isinstance(value, bool) and 0 <= int(value) <= 2:
        return names.DECISIONS[int(value)]
    return value


Decision = Annotated[Literal["APPROVE", "CONDITIONAL", "REJECT"], BeforeValidator(_decision_name)]
Sector = Annotated[str, Field(json_schema_extra={"enum": list(names.SECTORS)})]


class CreditEnv(Env[Episode]):
    options_class = CreditOptions
    options: CreditOptions
    max_turns = k.STEPS * k.MOST_TURNS
    # No step can settle more than all 50 loans, at 10 crore each.
    reward_range = (-2000.0, 1400.0)

    def __init__(self, task: Task, /, **options: Any) -> None:
        super().__init__(task, **options)
        self.cases = cases_for(task, self.options)

    @property
    def instructions(self) -> str:
        return self.cases.instructions

    def get_financial_report(self, company_id: str | None = None) -> Observation:
        """The applicant's audited accounts, bank credits, debt schedule and main customers."""
        self._require_applicant(company_id)
        report = self.cases.financials(self.episode)
        return self._consult("get_financial_report", f.FINANCIALS, 0, report)

    def check_compliance_status(self, company_id: str | None = None) -> Observation:
        """The applicant's directors, GST turnover, registered charges and credit history."""
        self._require_applicant(company_id)
        report = self.cases.compliance(self.episode)
        return self._consult("check_compliance_status", f.COMPLIANCE, 0, report)

    def get_market_intelligence(self, sector: Sector) -> Observation:
        """A sector's stress, RBI advisory, peer NPA by trade, and our exposure to it."""
        index, report = self.cases.market(self.episode, sector)
        return self._consult("get_market_intelligence", f.MARKET, index, report)

    def submit_decision(self, action: Decision, reasoning: str) -> Observation:
        """Decide the application. Give 50 or more characters of reasoning that cite its figures."""
        if not reasoning.strip():
            raise ActionError("The reasoning is empty, so the decision was not taken.")
        form = k.PROPER if len(reasoning.strip()) >= SHORTEST_REASONING else k.BARE
        return self._decide(names.DECISIONS.index(action), form, "final_decision", reasoning)

    toolbox = toolbox(
        get_financial_report, check_compliance_status, get_market_intelligence, submit_decision
    )

    def describe(self) -> dict[str, Any]:
        return {
            "applications": k.STEPS,
            "tool_calls_per_application": k.MOST_CALLS,
            "turns_per_application": k.MOST_TURNS,
            "decisions": list(names.DECISIONS),
            "action_fields": {"decision": {"enum": [0, 1, 2, *names.DECISIONS]}},
            "hard_rules": prompts.hard_rules(self.options),
            "audit_limits": prompts.audit_limits(self.options),
            "dimensions": {field: list(labels) for field, labels in f.DIMENSIONS.items()},
        }

    def ladder(self) -> Ladder:
        from khata.envs.credit.ladder import ladder  # it imports this module

        return ladder(self.cases)

    def views(self) -> Views:
        from khata.envs.credit.views import CreditViews  # only pages need it

        return CreditViews(self)

    def truth(self) -> dict[str, Any]:
        return review.truth(self.episode, self.cases)

    def secrets(self) -> dict[str, Hashable]:
        if self.episode.scene.attempt > 1:
            return {}  # the same firm was counted when it first came
        firm, (_, pd) = self.episode.firm, self.episode.foresee()
        return {
            "fraud": bool(firm["fraud"]),
            "default": bool(firm["luck"] < pd),
            "return": bool(firm["persistent"]),
        }

    def lessons(self) -> list[Lesson]:
        return list(review.lessons(self.episode, self.options))

    def curriculum(self) -> CreditCurriculum:
        return CreditCurriculum(None if self.pack else DIFFICULTY[self.task.name])

    def _metrics(self) -> dict[str, float]:
        return review.metrics(self.episode)

    def _public_state(self) -> dict[str, Any]:
        step = self.episode.scene.step
        decisions = self.episode.entries["decision"][:step].tolist()
        return {"timestep": step, "decisions": [names.DECISIONS[d] for d in decisions]}

    def _begin(self, case: CaseId) -> Observation:
        self._gap = self.cases.gap  # refuses hopeless limits now, not at the end
        self.episode = self.cases.deal(case.split, case.key)
        return self._next_file(None)

    def _settle(self) -> Observation:
        self.episode.move(single.SETTLE)
        return self._next_file(None)

    def _on_fields(self, fields: Mapping[str, Any]) -> Observation:
        if "decision" not in fields:
            return super()._on_fields(fields)
        decision = fields["decision"]
        if type(decision) is not int or not 0 <= decision <= 2:
            name = _decision_name(decision)
            if not isinstance(name, str) or name not in names.DECISIONS:
                raise ActionError("decision must be 0 (APPROVE), 1 (CONDITIONAL) or 2 (REJECT).")
            decision = names.DECISIONS.index(name)
        return self._decide(decision, k.BARE, "decision", fields.get("reasoning"))

    def _on_reply(self, reply: Reply) -> Observation:
        lookups = [call for call in reply.calls if call.name != "submit_decision"]
        # The last decision wins. If that one cannot be read, an earlier one must not stand in.
        decisions = [] if "submit_decision" in reply.unreadable else reply.calls[-1:]
        objects = [found for found in reply.objects if not _DECISION_KEYS.isdisjoint(found)]
        chosen = Reply(reply.prose, lookups or decisions, objects, reply.unreadable)
        if not chosen.calls and not objects and (verdict := find_verdict(reply.prose)) is not None:
            return self._decide(verdict, k.BARE, "verdict", reply.prose)
        return super()._on_reply(chosen)

    def _on_prose(self, prose: str) -> Observation:
        observation = self._decide(k.REJECT, k.UNREADABLE, "parse_failure", None)
        observation.error = "The reply held no call and no verdict, so the firm was rejected."
        return observation

    def _on_mistake(self, message: str) -> Observation:
        step = self.episode.scene.step
        self.episode.move(single.WASTE_TURN)
        return self._after_turn(step, f"Error: {message}", "error")

    def _require_applicant(self, company_id: str | None) -> None:
        own = names.company_id(self.episode.scene.tag)
        if company_id and company_id.strip().upper() != own:
            raise ActionError(f"Only the applicant's records are open. Its company_id is {own}.")

    def _consult(
        self, tool_name: str, source: int, sector: int, report: reports.Report
    ) -> Observation:
        episode = self.episode
        if episode.scene.calls == k.MOST_CALLS:
            raise ActionError(f"All {k.MOST_CALLS} record calls are used. Call submit_decision.")
        step = episode.scene.step
        episode.move(single.CONSULT, source, sector)
        episode.tool_calls += 1
        episode.case_text += "\n" + report.text
        return self._after_turn(step, report.text, "tool_call", tool_name, report)

    def _after_turn(
        self,
        step: int,
        answer: str,
        parse_type: str,
        tool_name: str | None = None,
        report: reports.Report | None = None,
    ) -> Observation:
        episode = self.episode
        if episode.scene.step != step:
            episode.decisions += 1
            episode.unreadable += 1
            observation = self._next_file("parse_failure")
            observation.error = f"No decision in {k.MOST_TURNS} turns, so the firm was rejected."
            return observation
        shown = self.task.id, episode.scene, episode.file_text, episode.own_summary, parse_type
        fields = functools.partial(wire.fields, *shown, tool_name, report)
        return Observation(answer, episode.scene.reward, fields=fields)

    def _decide(self, decision: int, form: int, parse_type: str, reasoning: object) -> Observation:
        episode = self.episode
        episode.decisions += 1
        episode.proper += form == k.PROPER
        episode.unreadable += form == k.UNREADABLE
        if reasoning and isinstance(reasoning, str):
            episode.reasoned += 1
            cited = reasoning[:_LONGEST_CHECKED]
            episode.grounded += is_grounded(cited, episode.case_text, self.instructions)
        episode.move(single.DECIDE, decision, form)
        return self._next_file(parse_type)

    def _next_file(self, parse_type: str | None) -> Observation:
        episode, brief = self.episode, self.options.brief
        scene = episode.scene
        score = metrics = None
        if scene.ending == k.RUNNING:
            body = episode.file_text = episode.case_text = self.cases.application(episode)
            episode.own_summary = self.cases.own_summary(episode)
        else:
            body = text.closing(scene)
            score = score_of(episode, episode.book["total_reward"], self._gap)
            metrics = review.metrics(episode)
        shown = self.task.id, scene, episode.file_text, episode.own_summary, parse_type
        fields = functools.partial(wire.fields, *shown, score=score, metrics=metrics)
        body = body if brief else text.news(scene) + body
        return Observation(
            body, scene.reward, score is not None, score=score, fresh=score is None, fields=fields
        )
