"""The four tasks, each a frozen set of knobs."""

from collections.abc import Mapping
from dataclasses import dataclass

from khata.envs.investigation import case

PAGE_ROWS = 25


@dataclass(frozen=True)
class Rules:
    difficulty: str
    description: str
    max_steps: int
    schemes: tuple[str, ...]
    weights: Mapping[str, float]
    """The parts of the score. Those that a case lacks are left out, and the rest scaled up."""
    alerts: int
    people: int
    """Personal accounts in a generated ledger. One alert's story takes up to 16."""
    no_crime_share: float = 0.0


RULES = {
    "task_easy": Rules(
        "easy",
        "Find the account behind a card_scheme.",
        max_steps=8,
        schemes=(case.CARD,),
        weights={"suspect": 0.50, "type": 0.20, "evidence": 0.15, "no_false_accusation": 0.15},
        alerts=6,
        people=40,
    ),
    "task_medium": Rules(
        "medium",
        "Find the origin and the other accounts of a layering_scheme.",
        max_steps=12,
        schemes=(case.LAYERING,),
        weights={
            "suspect": 0.35,
            "associates": 0.30,
            "type": 0.15,
            "evidence": 0.15,
            "no_false_accusation": 0.05,
        },
        alerts=5,
        people=50,
    ),
    "task_hard": Rules(
        "hard",
        "Find the operator and the other accounts of a coordinated_scheme.",
        max_steps=18,
        schemes=(case.COORDINATED,),
        weights={
            "suspect": 0.30,
            "associates": 0.32,
            "type": 0.10,
            "evidence": 0.15,
            "no_false_accusation": 0.08,
            "part_of_ring": 0.05,
        },
        alerts=5,
        people=90,
    ),
    "task_expert": Rules(
        "expert",
        "Find the scheme, its type and its accounts, or show that there is no crime.",
        max_steps=30,
        schemes=(
            case.CARD,
            case.LAYERING,
            case.COORDINATED,
            case.FAN_IN,
            case.FAN_OUT,
            case.CYCLE,
            case.SCATTER_GATHER,
            case.GATHER_SCATTER,
        ),
        weights={
            "suspect": 0.30,
            "associates": 0.25,
            "type": 0.20,
            "evidence": 0.15,
            "no_false_accusation": 0.10,
        },
        alerts=7,
        people=120,
        no_crime_share=0.30,
    ),
}
