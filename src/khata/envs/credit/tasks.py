"""The knobs that make each task, and the limits that a lender may set."""

import dataclasses
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from khata.core.env import PackOptions
from khata.envs.credit.kernel.layout import RULES, Records

Share = Annotated[float, Field(ge=0, le=1)]


@dataclasses.dataclass(frozen=True)
class Difficulty:
    """Shares are of new applicants. Those that are neither weak, thin nor breaching are sound."""

    weak_share: float
    thin_share: float
    breach_share: float = 0.0
    """Firms that look viable but are just past one hard rule."""
    near_miss_share: float = 0.0
    """Of thin firms: those just inside one hard rule."""
    fraud_share: float = 0.0
    """Of sound and thin firms, after the first ten applications."""
    fraud_kinds: int = 0
    red_share: float = 0.0
    missing_share: float = 0.0
    returns: bool = False
    stressed_sectors: float = 0.0
    """The mean number that the shock hits: 1.5 is one or two."""
    opening_crar: float = 0.19
    opening_free: float = 120.0
    contagion: float = 0.0
    """How much each default raises the risk of the other loans in its sector."""


_TASK1 = Difficulty(weak_share=0.57, thin_share=0.17)
_TASK2 = Difficulty(
    weak_share=0.46, thin_share=0.21, fraud_share=0.27, fraud_kinds=2, red_share=0.07
)
_TASK3 = dataclasses.replace(
    _TASK2,
    weak_share=0.42,
    thin_share=0.24,
    fraud_kinds=3,
    missing_share=0.15,
    returns=True,
    stressed_sectors=1.5,
)
_TASK4 = dataclasses.replace(
    _TASK3, weak_share=0.30, thin_share=0.25, breach_share=0.16, near_miss_share=0.4, fraud_kinds=4
)
_TASK5 = dataclasses.replace(
    _TASK4, stressed_sectors=2.0, opening_crar=0.165, opening_free=45.0, contagion=0.25
)
DIFFICULTY = {"task1": _TASK1, "task2": _TASK2, "task3": _TASK3, "task4": _TASK4, "task5": _TASK5}


class CreditOptions(PackOptions):
    """The lender's own limits. Shares are fractions: 0.25, not 25."""

    brief: bool = False

    min_dscr: Annotated[float, Field(ge=0)] = 1.0
    min_din_score: Share = 0.1
    max_cheque_bounces: Share = 0.25
    min_gst_compliance: Share = 0.40
    max_adverse_media: Share = 0.80

    npa_warning: Share = 0.03
    npa_limit: Share = 0.05
    crar_warning: Share = 0.15
    crar_limit: Share = 0.125
    sector_warning: Share = 0.25
    sector_limit: Share = 0.30
    borrower_warning: Share = 0.12
    borrower_limit: Share = 0.15

    @model_validator(mode="after")
    def _warnings_come_first(self) -> Self:
        for item in ("npa", "sector", "borrower"):
            if getattr(self, f"{item}_warning") > getattr(self, f"{item}_limit"):
                raise ValueError(f"{item}_warning must not be above {item}_limit")
        if self.crar_warning < self.crar_limit:
            raise ValueError("crar_warning must not be below crar_limit")
        return self


def rules_for(task_name: str, options: CreditOptions) -> Records:
    """A task's knobs and a lender's limits, as the kernel's one record."""
    values = dataclasses.asdict(DIFFICULTY[task_name]) | options.model_dump()
    values["has_market"] = not options.cases
    values["max_bounces_pct"] = 100 * options.max_cheque_bounces
    values["min_gst_compliance_pct"] = 100 * options.min_gst_compliance
    return np.array([tuple(values[name] for name in RULES.names or ())], RULES)
