"""What a loan pays, and the bands of PD in which each decision pays best."""

import numpy as np

from khata.envs.credit.kernel.chance import clamp
from khata.envs.credit.kernel.jit import inner
from khata.envs.credit.kernel.layout import APPROVE, CONDITIONAL, REJECT

AVERAGE_LOAN = 4.0
REPAYMENT_REWARD = 10.0
DEFAULT_PENALTY = 15.0
CONDITIONAL_EARNINGS = 0.85
CONDITIONAL_RISK = 0.3
VIABLE_PD, FAILING_PD = 0.34, 0.48
"""Conditions work in full up to the first, and not at all from the second."""
TYPICAL_RECOVERY = 0.2
"""Among loans that default, which are mostly to firms with little collateral."""
FRAUD_RECOVERY = 0.05


@inner
def risk_on_conditions(pd: float) -> float:
    failing = clamp((pd - VIABLE_PD) / (FAILING_PD - VIABLE_PD), 0.0, 1.0)
    return pd * (CONDITIONAL_RISK + (1 - CONDITIONAL_RISK) * failing)


def expected_payoffs(pd: float) -> tuple[float, float, float]:
    """Of approving, lending on conditions and rejecting, for a loan of average size."""
    loss = DEFAULT_PENALTY * (1 - TYPICAL_RECOVERY)
    cut = risk_on_conditions(pd)
    plain = (1 - pd) * REPAYMENT_REWARD - pd * loss
    return plain, (1 - cut) * REPAYMENT_REWARD * CONDITIONAL_EARNINGS - cut * loss, 0.0


def _first_pd_for(decision: int) -> float:
    return next(n / 500 for n in range(501) if np.argmax(expected_payoffs(n / 500)) == decision)


CONDITIONAL_FROM = _first_pd_for(CONDITIONAL)
REJECT_FROM = _first_pd_for(REJECT)


@inner
def best_decision(pd: float) -> int:
    return APPROVE if pd < CONDITIONAL_FROM else CONDITIONAL if pd < REJECT_FROM else REJECT


@inner
def recovery_from(collateral_cover: float) -> float:
    if np.isnan(collateral_cover):  # a pack may not record it
        return TYPICAL_RECOVERY
    return clamp(0.1 + (collateral_cover - 0.5) / 3, 0.1, 0.6)
