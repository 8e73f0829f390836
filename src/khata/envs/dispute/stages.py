"""The three stages of a case, and which of them each task plays."""

from typing import NamedTuple

MAX_DRAFTS = 3
GOOD_ENOUGH = 0.9
"""A draft that scores this much ends its stage."""


class Stage(NamedTuple):
    tools: tuple[str, ...]
    """The first gives the answer."""
    answers: int
    spare_turns: int
    """For mistakes and tool calls."""
    request: str


STAGES = {
    "classify": Stage(("classify_dispute",), 1, 2, "Classify the dispute."),
    "extract": Stage(("extract_facts",), 1, 2, "Extract the facts."),
    "draft": Stage(
        ("draft_demand_letter", "statutory_interest"), MAX_DRAFTS, 6, "Draft the demand letter."
    ),
}
STAGES_OF_TASK = {
    "classify_dispute": ("classify",),
    "extract_facts": ("extract",),
    "draft_demand_letter": ("draft",),
    "chain": tuple(STAGES),
}
