"""The records that the kernel works on, and the codes in them. Money is in crore of rupees."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from khata.envs.credit.figures import DIMENSION_COUNT, FIGURE_COUNT

Records: TypeAlias = NDArray[np.void]
Record: TypeAlias = Any
"""One element of such an array, whose fields Numba reads as attributes."""

STEPS = 50
CLEAN_START = 10
"""The first applications carry no fraud and no alert."""
SHORTEST_LOAN, LONGEST_LOAN = 10, 30
SOONEST_RETURN, LATEST_RETURN = 3, 5
MOST_ATTEMPTS = 3
MOST_CALLS = 4
MOST_TURNS = 6
SECTOR_COUNT = 8
TRADE_COUNT = 3
"""Lines of business in each sector."""

APPROVE, CONDITIONAL, REJECT = range(3)
BARE, PROPER, UNREADABLE = range(3)
"""How a decision was put."""
HONEST, INFLATED_REVENUE, HIDDEN_DEBT, ROUND_TRIPPING, BARRED_DIRECTOR = range(5)
EXEMPT_SALES, SECOND_BANK, REPAID_CHARGE, DISCLOSED_CUSTOMER, FORMER_DIRECTOR = 1, 2, 4, 8, 16
"""Innocent causes of a large gap between the file and the records, as bits."""
RED_CIRCULAR, RED_DIVERSION, YELLOW_GST, YELLOW_ITC, YELLOW_RELATED = 1, 2, 4, 8, 16
RED = RED_CIRCULAR | RED_DIVERSION
HR_DSCR, HR_DIRECTOR, HR_RED, HR_BOUNCES, HR_GST, HR_MEDIA = 1, 2, 4, 8, 16, 32
NPA_ITEM, CRAR_ITEM, SECTOR_ITEM, BORROWER_ITEM, HARD_RULE_ITEM = 1, 2, 4, 8, 16
NOT_LENT, OPEN, REPAID, DEFAULTED, FORFEITED = range(5)
RUNNING, CLOSED, NPA_BREACH, CRAR_BREACH, SHUT_DOWN = range(5)

COMPONENTS = (
    "correctness", "hard_rules", "format", "portfolio", "tool_cost", "loan_outcomes", "audit",
    "capital_bonus", "shutdown", "settlement",
)  # fmt: skip
(
    CORRECTNESS, HARD_RULES, FORMAT, PORTFOLIO, TOOL_COST, LOAN_OUTCOMES, AUDIT, CAPITAL_BONUS,
    SHUTDOWN, SETTLEMENT,
) = range(len(COMPONENTS))  # fmt: skip


def _record(*groups: tuple[Any, str]) -> np.dtype[np.void]:
    """A record type from (type, "name name ...") pairs."""
    return np.dtype([(name, kind) for kind, names in groups for name in names.split()], align=True)


RULES = _record(
    ("f8", "weak_share thin_share breach_share near_miss_share fraud_share red_share"),
    ("f8", "missing_share stressed_sectors opening_crar opening_free contagion"),
    ("f8", "npa_warning npa_limit crar_warning crar_limit"),
    ("f8", "sector_warning sector_limit borrower_warning borrower_limit"),
    # As narrow as the figures, so that one exactly at its threshold compares as equal.
    ("f4", "min_dscr min_din_score max_bounces_pct min_gst_compliance_pct max_adverse_media"),
    ("i1", "fraud_kinds returns has_market"),
)

FIRM = _record(
    # What it declares. `missing` has a bit for each figure left out; `tag` picks its names;
    # `row` is its place in a pack, and is never shown.
    (("f4", FIGURE_COUNT), "declared"),
    ("f4", "amount revenue ebitda debt net_worth"),
    ("i4", "tag missing row"),
    ("i1", "sector trade alerts"),
    # The truth. It defaults if `luck` is under its risk when the loan falls due.
    ("i1", "fraud causes tenor persistent"),
    (("i1", MOST_ATTEMPTS - 1), "waits"),
    ("f4", "strain pd pd_drift luck"),
    # What its records show.
    ("f4", "interest_pct years debt_service bank_credits other_bank_credits gst_turnover"),
    ("f4", "exempt_sales charged_debt repaid_charge cibil past_defaults nclt_cases"),
    (("f4", 2), "past_revenue past_ebitda"),
    (("f4", 3), "customer_pct"),
    (("f4", FIGURE_COUNT), "verified"),
)

ENTRY = _record(
    # One step's application: the step at which its firm first came, and where it may come again.
    ("i1", "origin attempt booked_origin booked_after"),
    # What was decided. `best` fits `true_pd`, which is `pd` after the economy has had its say.
    ("i1", "decision best breaches red fraud"),
    # The loan, if one was made. Loans due at one step are chained by `next_due`.
    ("i1", "status sector trade next_due due"),
    ("f4", "amount pd true_pd luck recovery"),
    ("f8", "held_correctness held_hard_rules"),
)

BOOK = _record(
    ("i8", "key"),
    ("f8", "total_reward"),
    (("f8", len(COMPONENTS)), "parts"),
    # The balance sheet. `exposure` is by sector, and like `loans` includes the NPAs.
    ("f8", "loans npa provisions capital free opening_loans"),
    (("f8", SECTOR_COUNT), "exposure"),
    ("f8", "lent income full_income losses fines settlement"),
    # The economy. `troubled_trade` is -1 in a sector that the shock spares.
    ("f8", "base_growth base_inflation base_stress cycle_start"),
    (("i1", SECTOR_COUNT), "troubled_trade sector_defaults"),
    (("i1", 4), "audit_steps"),
    ("i1", "shock_step"),
    # Progress. `consulted` has a bit for each source read for this file, `asked` for each call.
    ("i1", "step ending cut_short turns calls consulted"),
    ("i2", "asked"),
    ("i1", "loans_made recent_loans red_tally yellow_tally"),
    ("i1", "audits audits_passed failure_streak rule_broken failed_items"),
    # What the last action led to. `repaid` and `defaulted` have a bit for each loan's step.
    ("i1", "blocked_by unfunded audited audit_warnings audit_violations"),
    ("i8", "repaid defaulted"),
    ("f8", "npa_window"),
    (("f8", 10), "npa_history"),
    (("i1", STEPS + LONGEST_LOAN), "first_due"),
)


class Scene(NamedTuple):
    """All that the player may know after an action."""

    reward: float
    step: int
    ending: int
    calls: int
    # The applicant.
    tag: int
    sector: int
    trade: int
    attempt: int
    alerts: int
    amount: float
    revenue: float
    ebitda: float
    debt: float
    net_worth: float
    # The book and the economy.
    loans: float
    npa_pct: float
    crar_pct: float
    capital: float
    free: float
    sector_pct: float
    growth_pct: float
    shocked: int
    sector_stressed: int
    warning_level: int
    # What the action led to.
    blocked_by: int
    unfunded: int
    audited: int
    audit_warnings: int
    audit_violations: int
    repaid: int
    defaulted: int
    figures: list[float]
    """In the file's units; NaN where one is missing."""
    parts: list[float]
    numbers: list[float]


_LENGTHS = {"figures": FIGURE_COUNT, "parts": len(COMPONENTS), "numbers": DIMENSION_COUNT}
SCENE = _record(
    *(
        (("f8", _LENGTHS[name]) if name in _LENGTHS else "i8" if kind is int else "f8", name)
        for name, kind in Scene.__annotations__.items()
    )
)
