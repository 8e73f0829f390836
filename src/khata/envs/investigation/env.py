"""The investigation environment: four actions over one case, within a budget of steps."""

import functools
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from khata.core.env import Env, PackOptions
from khata.core.errors import ActionError, UsageError
from khata.core.ladder import Ladder
from khata.core.lessons import Lesson
from khata.core.observation import Observation
from khata.core.seeds import CaseId
from khata.core.task import Task
from khata.core.tools import Call, toolbox
from khata.core.validation import clip
from khata.envs.investigation import arguments, review, rewards, text
from khata.envs.investigation.arguments import (
    AccountId,
    Amount,
    Associates,
    CaseType,
    Day,
    Page,
    Reason,
    Summary,
)
from khata.envs.investigation.case import Account, Case
from khata.envs.investigation.citations import subnet_record
from khata.envs.investigation.episode import Episode
from khata.envs.investigation.generator import generate
from khata.envs.investigation.grader import grade
from khata.envs.investigation.ladder import build_ladder, pack_ladder
from khata.envs.investigation.packs.source import draw_case, pack_rules
from khata.envs.investigation.tasks import PAGE_ROWS, RULES

if TYPE_CHECKING:
    from khata.core.views import Views


class InvestigationOptions(PackOptions):
    dense_rewards: bool = Field(default=False, json_schema_extra={"training_only": True})
    """Pay for looks and flags as they happen. These rewards tell who is guilty."""
    ledger_scale: Annotated[int, Field(ge=1, le=100)] = 1
    """Multiplies the ordinary accounts and transactions of a generated ledger."""


class InvestigationEnv(Env[Episode]):
    options_class = InvestigationOptions
    options: InvestigationOptions

    def __init__(self, task: Task, /, **options: Any) -> None:
        super().__init__(task, **options)
        self.rules = RULES[task.name]
        self.max_turns = self.rules.max_steps
        if self.options.dense_rewards:
            self.reward_range = rewards.dense_range(self.max_turns)
        self.source: Callable[[CaseId], Case] = functools.partial(
            generate, self.rules, self.options.ledger_scale
        )
        if self.pack:
            if self.options.ledger_scale != 1:
                raise UsageError("ledger_scale is for generated cases, not for a pack.")
            self.rules = pack_rules(self.pack, self.rules)
            self.source = functools.partial(draw_case, self.pack)

    @property
    def instructions(self) -> str:
        return (text.pack_instructions if self.pack else text.instructions)(self.rules)

    def describe(self) -> dict[str, Any]:
        return {"action_fields": {"action_type": {"enum": list(self.toolbox)}}}

    # The four actions.

    def query_transactions(
        self,
        account_id: AccountId,
        date_from: Day = None,
        date_to: Day = None,
        min_amount: Amount = None,
        max_amount: Amount = None,
        page: Page = None,
    ) -> Observation:
        """List an account's transactions, oldest first. Bounds are inclusive."""
        case, page = self.episode.case, page or 1
        account_id = self._known(account_id)
        only = arguments.read_filter(date_from, date_to, min_amount, max_amount)
        wanted = slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS)
        rows, total = case.ledger.statement(account_id, only, wanted)
        pages = max(1, -(-total // PAGE_ROWS))
        if page > pages:
            raise ActionError(f"There is no page {page}. This query's last page is {pages}.")
        return self._spend(
            "query_transactions",
            account_id,
            text.statement_heading(account_id, total, page, pages),
            text.statement(account_id, rows, case),
            self._look(account_id, *[row.txn_id for row in rows]),
            lambda: {
                "action_result": [row._asdict() for row in rows],
                "paging": {"page": page, "pages": pages, "total_rows": total},
            },
        )

    def lookup_account(self, account_id: AccountId) -> Observation:
        """Show an account's holder, device and IP subnet, and who else uses them."""
        account = self.episode.case.ledger.account(self._known(account_id))
        records = account.device_id, account.ip_address, subnet_record(account.subnet or "")
        return self._spend(
            "lookup_account",
            account.account_id,
            "",
            text.profile(account),
            self._look(account.account_id, *filter(None, records)),
            lambda: {"action_result": _account_fields(account)},
        )

    def flag_account(self, account_id: AccountId, reason: Reason = "") -> Observation:
        """Note an account as suspicious. This does not change the score."""
        episode, account_id = self.episode, self._known(account_id)
        first = account_id not in episode.flagged
        episode.flagged += (account_id,) * first
        return self._spend(
            "flag_account",
            account_id,
            f"{account_id} is flagged." if first else f"{account_id} was already flagged.",
            "",
            {"flag": rewards.first_flag(episode.case.answer, account_id)} if first else {},
            lambda: {"action_result": {"account_id": account_id, "flagged": True}},
        )

    def submit_report(
        self,
        primary_suspect: AccountId | None = None,
        associates: Associates = None,
        case_type: CaseType = "",
        evidence_summary: Summary = "",
    ) -> Observation:
        """File the report and end the case. Cite the records by id in the summary."""
        episode = self.episode
        answer = episode.case.answer
        episode.report = report = arguments.read_report(
            episode.case.ledger, primary_suspect, associates, case_type, evidence_summary
        )
        episode.grade = result = grade(report, answer, set(episode.retrieved), self.rules.weights)
        episode.log += (("submit_report", None),)
        unknown = sorted(name for name in report.named if not episode.case.ledger.resolve(name))
        return self._show(
            text.verdict(result, unknown),
            items={"step": rewards.STEP, **rewards.report_items(answer, report, result)},
            own=lambda: {"action_result": {**result._asdict(), "parts": dict(result.parts)}},
            score=result.score,
        )

    toolbox = toolbox(query_transactions, lookup_account, flag_account, submit_report)

    # For the checker, reports and reflection.

    def ladder(self) -> Ladder:
        return pack_ladder(self.pack, self.rules) if self.pack else build_ladder(self.rules)

    def views(self) -> "Views":
        from khata.envs.investigation.views import InvestigationViews  # only pages need it

        return InvestigationViews(self)

    def truth(self) -> dict[str, Any]:
        return review.truth(self.episode.case)

    def secrets(self) -> dict[str, Hashable]:
        return review.secrets(self.episode.case)

    def lessons(self) -> list[Lesson]:
        return review.lessons(self.episode) if self.done else []

    def _metrics(self) -> dict[str, float]:
        return review.metrics(self.episode)

    def _public_state(self) -> dict[str, Any]:
        episode = self.episode
        return {
            "case_id": episode.case.case_id,
            "steps_taken": len(episode.log),
            "max_steps": self.max_turns,
            "flagged_accounts": list(episode.flagged),
            "actions": episode.actions(),
        }

    # The course of an episode.

    def _begin(self, case: CaseId) -> Observation:
        self.episode = Episode(self.source(case))
        opening = text.opening(self.episode.case, self.rules)
        return self._show("", opening + text.steps_left(self.max_turns))

    def _on_fields(self, fields: Mapping[str, Any]) -> Observation:
        name = fields.get("action_type")
        if not isinstance(name, str):
            # A guess from the fields alone could file a report that was never meant.
            raise ActionError(f"The action has no action_type. {self._tool_hint()}")
        own = arguments.own_fields(fields, name.strip().lower(), self.toolbox)
        return self._on_call(Call(name, own))

    def _on_mistake(self, message: str) -> Observation:
        return self._spend("invalid", None, message, "", {}, lambda: {"action_error": message})

    def _settle(self) -> Observation:
        return self._show("The case was closed with no report. Score 0.", score=0.0)

    def _known(self, account_id: str) -> str:
        if known := self.episode.case.ledger.resolve(account_id):
            return known
        raise ActionError(
            f"There is no account '{clip(account_id)}'. Use an id from an alert or a transaction."
        )

    def _look(self, account_id: str, *records: str) -> dict[str, float]:
        episode = self.episode
        episode.retrieved += records
        if account_id in episode.looked_at:
            return {}
        episode.looked_at += (account_id,)
        return {"look": rewards.first_look(episode.case.answer, account_id)}

    def _spend(
        self,
        action: str,
        account_id: str | None,
        feedback: str,
        records: str,
        items: dict[str, float],
        own: Callable[[], dict[str, Any]],
    ) -> Observation:
        """Take one step of the budget for anything but a report."""
        self.episode.log += ((action, account_id),)
        left = self.max_turns - len(self.episode.log)
        items["step"] = rewards.STEP
        if left:
            return self._show(feedback, records + text.steps_left(left), items, own)
        spent = f"The budget is spent with no report. Score 0. {feedback}".strip()
        return self._show(spent, "", items, own, score=0.0)

    def _show(
        self,
        feedback: str,
        rest: str = "",
        items: dict[str, float] | None = None,
        own: Callable[[], dict[str, Any]] = dict,
        score: float | None = None,
    ) -> Observation:
        episode, rules, task_id = self.episode, self.rules, self.task.name
        case, flagged, steps = episode.case, episode.flagged, len(episode.log)
        dense = self.options.dense_rewards
        items = items if dense and items else {}
        reward = sum(items.values(), 0.0)
        if score is not None:
            items["balance"] = score - episode.paid - reward
            reward = score - episode.paid
        episode.paid += reward

        def fields() -> dict[str, Any]:
            return {
                "case_id": case.case_id,
                "task_id": task_id,
                "difficulty": rules.difficulty,
                "task_description": rules.description,
                "initial_alerts": [alert._asdict() for alert in case.alerts],
                "accounts_in_scope": list(case.ledger.account_ids),
                "action_result": None,
                "action_error": None,
                "paging": None,
                "flagged_accounts": list(flagged),
                "partial_score": score or 0.0,
                "feedback": feedback,
                "steps_taken": steps,
                "max_steps": rules.max_steps,
                **({"reward_parts": dict(items)} if dense else {}),
                **own(),
            }

        return Observation(feedback + rest, reward, score is not None, score=score, fields=fields)


def _account_fields(account: Account) -> dict[str, Any]:
    shared = {"same_device": list(account.same_device), "same_subnet": list(account.same_subnet)}
    return account._asdict() | shared
