"""The four tasks: one case played through one stage or all three."""

import functools
from collections.abc import Hashable, Mapping
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema

from khata.core.env import Env
from khata.core.errors import ActionError, GradingError, UsageError
from khata.core.ladder import Ladder
from khata.core.lessons import Lesson
from khata.core.observation import Observation
from khata.core.packs import SPLITS
from khata.core.replies import Reply
from khata.core.seeds import CaseId
from khata.core.task import Task
from khata.core.tools import toolbox
from khata.envs.dispute import answers, showing, text
from khata.envs.dispute.case import LABELS, Label
from khata.envs.dispute.episode import Draft, Episode
from khata.envs.dispute.interest import statutory_interest
from khata.envs.dispute.judge import Judge
from khata.envs.dispute.letter.grader import grade_letter
from khata.envs.dispute.options import DisputeOptions
from khata.envs.dispute.rate_file import read_rates
from khata.envs.dispute.rates import BANK_RATE
from khata.envs.dispute.sources import load_case
from khata.envs.dispute.sources.pack import pack_case
from khata.envs.dispute.stages import GOOD_ENOUGH, MAX_DRAFTS, STAGES, STAGES_OF_TASK
from khata.envs.dispute.values import tidy
from khata.envs.dispute.values.amounts import parse_amount
from khata.envs.dispute.values.dates import parse_date

if TYPE_CHECKING:
    from khata.core.views import Views

FLOOR, CEILING = 0.001, 0.999
_DRAFT_ACTION_KEYS = {"letter", "principal"}

# A value of the wrong kind is a wrong answer, not a slip of format, so these accept anything.
_Text = Annotated[Any, WithJsonSchema({"type": "string"})]
_Date = Annotated[Any, WithJsonSchema({"type": "string", "description": "YYYY-MM-DD"})]
_Rupees = Annotated[Any, WithJsonSchema({"type": "number", "description": "rupees"})]
_Days = Annotated[Any, WithJsonSchema({"type": "integer"})]
_Label = Annotated[Label, BeforeValidator(lambda value: answers.read_label(tidy(value)))]


class DisputeEnv(Env[Episode]):
    options_class = DisputeOptions
    options: DisputeOptions

    def __init__(self, task: Task, /, **options: Any) -> None:
        super().__init__(task, **options)
        self.stages = STAGES_OF_TASK[task.name]
        played = [STAGES[name] for name in self.stages]
        self.toolbox = {name: _TOOLBOX[name] for stage in played for name in stage.tools}
        self.max_turns = sum(stage.answers + stage.spare_turns for stage in played)
        # The floor pays for turns, and a near label is paid but not scored.
        self.return_orders_scores = "draft" not in self.stages
        chosen = self.options
        self.rates = read_rates(chosen.bank_rates) if chosen.bank_rates else BANK_RATE
        needed = self.pack.info["interest_days"] if self.pack else ()
        self._can_draft = not needed or self.rates.covers(*map(date.fromisoformat, needed))
        if "draft" in self.stages and not self._can_draft:
            raise UsageError(
                f"These cases need the Bank Rate from {' to '.join(needed)}. Give a table that"
                " covers those days in the option `bank_rates`."
            )
        if self.pack:
            self.task = replace(task, splits=SPLITS)
        self._judge = None
        if chosen.judge_model and chosen.judge_base_url:
            self._judge = Judge(chosen.judge_model, chosen.judge_base_url, chosen.judge_timeout)

    @property
    def instructions(self) -> str:
        return text.instructions(self.stages)

    def step(self, action: object) -> Observation:
        self._require_graded()
        return super().step(action)

    # The tools.

    def classify_dispute(self, label: _Label) -> Observation:
        """Give the kind of dispute."""
        episode = self._at("classify")
        episode.label, episode.answers = label, {"dispute_type": label}
        return self._advance(answers.label_reward(label, episode.case.facts.dispute_type))

    def extract_facts(
        self,
        claimant: _Text,
        opponent: _Text,
        amount: _Rupees,
        due_date: _Date,
        days_overdue: _Days,
    ) -> Observation:
        """Give who is owed, who owes, the sum still owed, the agreed due date and the days late."""
        episode = self._at("extract")
        values = (claimant, opponent, amount, due_date, days_overdue)
        given = dict(zip(answers.FIELD_WEIGHTS, values, strict=True))
        episode.right = answers.right_fields(given, episode.case.facts)
        episode.answers = episode.answers | answers.as_context(given)
        return self._advance(answers.field_score(episode.right))

    def draft_demand_letter(self, letter: str) -> Observation:
        """Submit a draft of the whole letter."""
        episode = self._at("draft")
        before = episode.stage_score("draft")
        draft = self._graded(letter)
        episode.drafts += (draft,)
        gain = episode.stage_score("draft") - before
        drafts_left = 0 if draft.score >= GOOD_ENOUGH else MAX_DRAFTS - len(episode.drafts)
        said = text.show_feedback(draft.feedback, drafts_left)
        return self._show(said, gain) if drafts_left else self._advance(gain, said)

    def statutory_interest(
        self, principal: _Rupees, last_day_to_pay: _Date, as_of: _Date
    ) -> Observation:
        """Work out section 16 interest, with its monthly schedule."""
        episode = self._at("draft")
        rupees = parse_amount(principal)
        first, last = parse_date(last_day_to_pay), parse_date(as_of)
        if rupees is None or first is None or last is None:
            raise ActionError("Give the principal in rupees and both dates as YYYY-MM-DD.")
        if not episode.spare_turns:
            raise ActionError("No tool calls are left.")
        try:
            owed = statutory_interest(rupees, first, last, self.rates)
        except UsageError as fault:
            raise ActionError(str(fault)) from None
        episode.spare_turns -= 1
        warning = "" if episode.spare_turns else "\nThat was the last tool call. Send the letter."
        observation = self._show(text.show_interest(owed) + warning)
        fields = observation.fields
        observation.fields = lambda: {**fields(), "tool_result": text.interest_fields(owed)}
        return observation

    # For the checker, reports and reflection.

    def ladder(self) -> Ladder:
        from khata.envs.dispute.ladder import ladder_for  # only checks and evaluations need it

        return ladder_for(self.task.name, self.options.cases)

    def views(self) -> "Views":
        from khata.envs.dispute.views import DisputeViews  # only pages need it

        return DisputeViews(self)

    def truth(self) -> dict[str, Any]:
        return showing.truth(self.episode.case.facts, self.rates if self._can_draft else None)

    def secrets(self) -> dict[str, Hashable]:
        # In a few cases shown again and again, any word would seem to tell the label.
        hidden = self.episode.stages[:1] == ("classify",) and not self.episode.case.is_repeat
        return {"label": self.episode.case.facts.dispute_type} if hidden else {}

    def lessons(self) -> list[Lesson]:
        return self.episode.lessons()

    def _metrics(self) -> dict[str, float]:
        stages = self.stages if len(self.stages) > 1 else ()
        scores = {f"{stage}_score": self.episode.stage_score(stage) for stage in stages}
        return scores | self.episode.figures()

    def _public_state(self) -> dict[str, Any]:
        return {
            "stage": next(iter(self.episode.stages), None),
            "drafts": len(self.episode.drafts),
            "grader": "rules and judge" if self._judge else "rules",
        }

    # The course of an episode.

    def _begin(self, case: CaseId) -> Observation:
        found = pack_case(self.pack, case) if self.pack else load_case(case)
        self.episode = Episode(found, self.stages, STAGES[self.stages[0]].spare_turns)
        observation = self._open_stage(0.0)
        observation.reward = 0.0
        return observation

    def _on_fields(self, fields: Mapping[str, Any]) -> Observation:
        if self.episode.stages[0] == "extract" and fields.keys() & answers.FIELD_WEIGHTS.keys():
            fields = dict.fromkeys(answers.FIELD_WEIGHTS) | dict(fields)
        return super()._on_fields(fields)

    def _on_prose(self, prose: str) -> Observation:
        stage = self.episode.stages[0]
        if stage == "draft":
            return self.draft_demand_letter(prose)
        if stage == "classify" and (label := answers.read_label(prose)):
            return self.classify_dispute(label)
        wanted = f"one of {', '.join(LABELS)}" if stage == "classify" else _TOOLBOX["extract_facts"]
        raise ActionError(f"The reply holds no answer. Give {wanted}.")

    def _on_reply(self, reply: Reply) -> Observation:
        if self.episode.stages[0] == "draft":  # an object quoted in a letter is part of the letter
            reply.objects = [item for item in reply.objects if item.keys() & _DRAFT_ACTION_KEYS]
        return super()._on_reply(reply)

    def _on_mistake(self, message: str) -> Observation:
        if not self.episode.spare_turns:
            return self._advance(0.0, f"{message} This step has no turns left.")
        self.episode.spare_turns -= 1
        return self._show(message)

    def _settle(self) -> Observation:
        self._require_graded()
        self.episode.stages = self.episode.stages[:1]
        return self._advance(0.0, "The episode was ended early.")

    def _require_graded(self) -> None:
        if self._started and self.episode.failure:
            raise GradingError(self.episode.failure)

    def _at(self, stage: str) -> Episode:
        current = self.episode.stages[0]
        if stage != current:
            raise ActionError(f"Not at this step. Call {_TOOLBOX[STAGES[current].tools[0]]}.")
        return self.episode

    def _graded(self, letter: str) -> Draft:
        rules = grade_letter(letter, self.episode.case.all_facts, self.rates)
        words = " ".join(letter.split())
        # A judge's noise must not pay for sending one letter twice.
        judged = next((old.judged for old in self.episode.drafts if old.words == words), None)
        if self._judge and judged is None:
            try:
                judged = self._judge.score(letter, self.truth())
            except GradingError as failure:
                self.episode.failure = str(failure)
                raise
        return Draft(words, rules, judged)

    def _advance(self, earned: float, said: str = "") -> Observation:
        episode = self.episode
        finished, episode.stages = episode.stages[0], episode.stages[1:]
        if not episode.stages:
            observation = self._show(said or "Answer recorded.", earned, finished)
            total = sum(map(episode.stage_score, self.stages))
            observation.done, observation.score = True, total / len(self.stages)
            return observation
        unanswered = ("dispute_type",) if finished == "classify" else answers.FIELD_WEIGHTS
        episode.answers = dict.fromkeys(unanswered) | episode.answers
        episode.spare_turns = STAGES[episode.stages[0]].spare_turns
        return self._open_stage(earned)

    def _open_stage(self, earned: float) -> Observation:
        observation = self._show(showing.opening(self.episode), earned)
        observation.fresh = self.episode.stages[0] == "draft"
        return observation

    def _show(self, said: str, earned: float = 0.0, stage: str | None = None) -> Observation:
        episode = self.episode.copy()
        fields = functools.partial(showing.fields, episode, stage or episode.stages[0])
        reward = max(FLOOR, min(CEILING, earned) / len(self.stages))
        return Observation(said, reward, fields=fields)


_TOOLBOX = toolbox(
    DisputeEnv.classify_dispute,
    DisputeEnv.extract_facts,
    DisputeEnv.draft_demand_letter,
    DisputeEnv.statutory_interest,
)
