"""The 25 figures of an application file, in the order of the observation."""

from typing import NamedTuple

FINANCIALS, COMPLIANCE, MARKET = 1, 2, 4
"""The three sources of records, as bits."""


class Figure(NamedTuple):
    name: str
    label: str
    """Its name in records, packs and pages. The file's own, shorter wording is in `text`."""
    low: float
    high: float
    """`low` to `high`, in the file's own unit, is scaled to 0-1 in the observation."""
    decimals: int
    """The file holds the figure already rounded, so the text and the hard rules see one value."""
    sources: int
    """The records needed to verify it; 0 if none can."""


FIGURES = (
    Figure("promoter_lawsuits", "promoter lawsuits", 0, 5, 0, COMPLIANCE),
    Figure("mca_charges", "charges", 0, 8, 0, COMPLIANCE),
    Figure("adverse_media", "adverse media", 0, 1, 2, COMPLIANCE),
    Figure("din_score", "DIN score", 0, 1, 2, COMPLIANCE),
    Figure("dscr", "DSCR", 0, 4, 2, FINANCIALS),
    Figure("overdraft_use_pct", "overdraft use", 0, 100, 0, FINANCIALS),
    Figure("cash_credit_volatility_pct", "cash credit volatility", 0, 100, 0, FINANCIALS),
    Figure("gst_turnover_growth_pct", "turnover growth", -60, 40, 0, COMPLIANCE),
    Figure("current_ratio", "current ratio", 0, 3, 1, FINANCIALS),
    Figure("debt_to_equity", "debt/equity", 0, 6, 1, COMPLIANCE),
    Figure("return_on_net_worth_pct", "return on net worth", -50, 50, 0, FINANCIALS),
    Figure("ebitda_margin_pct", "EBITDA margin", 0, 40, 0, FINANCIALS),
    Figure("collateral_cover", "collateral cover", 0, 3, 2, 0),
    Figure("gst_2a_3b_gap_pct", "2A-3B gap", 0, 40, 0, COMPLIANCE),
    Figure("gst_compliance_pct", "GST compliance", 0, 100, 0, COMPLIANCE),
    Figure("itc_mismatch_pct", "ITC mismatch", 0, 40, 0, COMPLIANCE),
    Figure("circular_trading", "circular trading", 0, 1, 2, FINANCIALS | COMPLIANCE),
    Figure("cheque_bounces_pct", "cheque bounces", 0, 50, 0, FINANCIALS),
    Figure("related_party_pct", "related-party sales", 0, 100, 0, FINANCIALS | COMPLIANCE),
    Figure("working_capital_days", "working capital days", 0, 240, 0, FINANCIALS),
    Figure("factory_operating", "factory operating", 0, 1, 0, 0),
    Figure("capacity_use_pct", "capacity use", 0, 100, 0, 0),
    Figure("succession_risk", "succession risk", 0, 1, 1, 0),
    Figure("sector_risk", "sector risk", 0, 1, 1, MARKET),
    Figure("management_stability", "management stability", 0, 1, 1, 0),
)
FIGURE_COUNT = len(FIGURES)

(
    LAWSUITS, CHARGES, MEDIA, DIN, DSCR, OVERDRAFT, VOLATILITY, GROWTH, CURRENT_RATIO, GEARING,
    RETURN_ON_WORTH, MARGIN, COLLATERAL, GST_GAP, GST_COMPLIANCE, ITC_MISMATCH, CIRCULAR, BOUNCES,
    RELATED_PARTY, WORKING_DAYS, OPERATING, CAPACITY, SUCCESSION, SECTOR_RISK, STABILITY,
) = range(FIGURE_COUNT)  # fmt: skip

DIMENSIONS = {
    "application_features": tuple(figure.name.removesuffix("_pct") for figure in FIGURES),
    "portfolio_state": (
        "free_capital", "deployed", "npa", "sector_exposure", "loan_size", "stressed_accounts",
        "provision_cover", "loans_made", "sector_stressed", "crar",
    ),
    "macro_state": ("stress", "shock", "growth", "inflation", "cycle_phase"),
    "alert_state": ("red_here", "yellow_here", "red_tally", "yellow_tally", "repeat_applicant"),
    "memory_features": (
        "npa_ten_steps", "recent_approval_rate", "largest_sector", "stress_trend",
        "borrower_persistence", "audit_nearness", "capital_buffer", "lessons_in_use", "progress",
        "share_verified",
    ),
}  # fmt: skip
"""The 55 numbers of the observation, by wire field."""
DIMENSION_COUNT = sum(map(len, DIMENSIONS.values()))
