"""Dispute's pages: the email, the letter and its feedback, and the answers beside the facts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from khata.core.agent import Turn
from khata.core.replies import as_call
from khata.core.views import Views, render, spoken
from khata.envs.dispute.answers import FIELD_WEIGHTS
from khata.envs.dispute.case import LABELS
from khata.envs.dispute.env import DisputeEnv


class DisputeViews(Views):
    folder = __name__

    def __init__(self, env: DisputeEnv) -> None:
        super().__init__(env)
        self.stages = env.stages

    def seen(self, turns: Sequence[Turn], state: Mapping[str, Any]) -> dict[str, Any]:
        wires = [turn.obs.to_dict() for turn in turns]

        def latest(name: str) -> Any:
            return next((wire[name] for wire in reversed(wires) if name in wire), None)

        return {
            "now": wires[-1],
            "email": latest("email"),
            "interest": latest("tool_result"),
            "letters": _letters(turns),
        }

    def review(self, env: DisputeEnv, turns: Sequence[Turn]) -> Markup:
        episode, truth = env.episode, env.truth()
        right = {"dispute_type": episode.label == truth["dispute_type"], **episode.right}
        asked = {"classify": ("dispute_type",), "extract": FIELD_WEIGHTS}
        answers = [
            (name, episode.answers.get(name), right.get(name, False))
            for stage in self.stages
            for name in asked.get(stage, ())
        ]
        drafts = list(zip(episode.drafts, _letters(turns), strict=True))
        return self.draw("review.html", truth=truth, answers=answers, drafts=drafts)

    def overview(self) -> "Labels | None":
        return Labels() if self.stages == ("classify",) else None


class Labels:
    def __init__(self) -> None:
        self._counts: Counter[tuple[str | None, str]] = Counter()

    def add(self, env: DisputeEnv, seed: int) -> None:
        if label := env.episode.label:
            self._counts[env.episode.case.facts.dispute_type, label] += 1

    def draw(self) -> Markup:
        return render(f"{__name__}/overview.html", counts=self._counts, labels=LABELS)


def _letters(turns: Sequence[Turn]) -> list[str]:
    """The drafts as they were sent. They are the graded turns of the drafting stage."""
    letters, before = [], turns[0].obs.to_dict()
    for action, obs in turns[1:]:
        wire = obs.to_dict()
        graded = not (obs.error or "tool_result" in wire or isinstance(action, Exception))
        if graded and before["stage"] == "draft":
            call = as_call(action) if isinstance(action, Mapping) else None
            fields = call.arguments if call else action
            letter = fields.get("letter") if isinstance(fields, Mapping) else None
            letters.append(letter if isinstance(letter, str) else spoken(action))
        before = wire
    return letters
