"""Each task's built-in agents and their bands."""

from functools import partial

from khata.core.ladder import Band, Ladder, Rung
from khata.envs.dispute.case import LABELS
from khata.envs.dispute.ladder import probes
from khata.envs.dispute.ladder.players import Oracle, Reference
from khata.envs.dispute.ladder.samples import check_flawed_letters, check_sound_letters

_PROBES: dict[str, tuple[Rung, ...]] = {
    "classify_dispute": tuple(
        Rung(f"always_{label}", "probe", partial(probes.ConstantLabel, label), Band(high=0.40))
        for label in LABELS
    ),
    "extract_facts": (Rung("first_seen", "probe", probes.FirstSeen, Band(high=0.35)),),
    "draft_demand_letter": tuple(
        Rung(name, "probe", partial(probes.Forger, forge), Band(high=0.15))
        for name, forge in probes.FORGERIES.items()
    ),
    "chain": (Rung("shallow", "probe", probes.Shallow, Band(high=0.40)),),
}


def ladder_for(task_name: str, cases: str | None) -> Ladder:
    """On the pack `cases`, a probe that is out of its band is a shortcut that works there."""
    rungs = _PROBES[task_name]
    if task_name == "classify_dispute":
        rungs += (Rung("tfidf", "probe", partial(probes.WordCounter, cases), Band(high=0.80)),)
    is_letter = task_name == "draft_demand_letter"
    reference = Rung("reference", "reference", Reference, Band(low=0.95) if is_letter else Band())
    oracle = Rung("oracle", "oracle", Oracle, Band(low=0.99))
    checks = (check_sound_letters, check_flawed_letters) if is_letter and not cases else ()
    return Ladder((*rungs, reference, oracle), checks)
