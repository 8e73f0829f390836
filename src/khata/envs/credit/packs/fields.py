"""The fields that a table of loans may supply, and where each is shown."""

from typing import NamedTuple

from khata.envs.credit.figures import COMPLIANCE, FIGURES, FINANCIALS

ON_FILE = 0


class Field(NamedTuple):
    label: str
    kind: str
    """`money` (stored in crore), `percent` or `number`."""
    decimals: int
    shown_by: int = ON_FILE
    also_called: tuple[str, ...] = ()


_FIGURE_LABELS = {
    "mca_charges": ("charges",),
    "din_score": ("DIN score",),
    "dscr": ("DSCR", "debt service coverage ratio", "debt service cover"),
    "overdraft_use": ("overdraft use", "OD utilisation", "overdraft utilisation"),
    "gst_turnover_growth": ("turnover growth", "sales growth", "revenue growth"),
    "debt_to_equity": ("debt/equity", "D/E", "gearing", "leverage"),
    "return_on_net_worth": ("return on net worth", "RoNW", "ROE"),
    "ebitda_margin": ("EBITDA margin",),
    "collateral_cover": ("collateral cover", "security cover"),
    "gst_2a_3b_gap": ("2A-3B gap",),
    "gst_compliance": ("GST compliance",),
    "itc_mismatch": ("ITC mismatch",),
    "cheque_bounces": ("cheque bounces", "bounces", "bounce rate", "cheque bounce rate"),
    "related_party": ("related-party sales",),
}


def _figure_field(name: str, decimals: int) -> tuple[str, Field]:
    short = name.removesuffix("_pct")
    label, *others = _FIGURE_LABELS.get(short, (short.replace("_", " "),))
    # Real ratios are finer than generated ones, and a margin of 0.4% is not one of 0%.
    kind, places = ("number", 2 if decimals else 0) if short == name else ("percent", 1)
    return short, Field(label, kind, places, ON_FILE, tuple(others))


FIGURE_FIELDS = dict(_figure_field(figure.name, figure.decimals) for figure in FIGURES)
"""In the order of the observation."""
FIELDS = {
    "amount": Field("asks for", "money", 3, ON_FILE, ("loan amount", "sanctioned amount")),
    "revenue": Field("revenue", "money", 3, ON_FILE, ("sales", "turnover")),
    "ebitda": Field("EBITDA", "money", 3),
    "debt": Field("debt", "money", 3, ON_FILE, ("existing debt", "total debt")),
    "net_worth": Field("net worth", "money", 3, ON_FILE, ("equity",)),
    **FIGURE_FIELDS,
    "bank_credits": Field("bank credits", "money", 3, FINANCIALS),
    "gst_turnover": Field("GST turnover", "money", 3, COMPLIANCE),
    "registered_charges": Field("registered charges", "money", 3, COMPLIANCE),
    "cibil": Field("CIBIL", "number", 0, COMPLIANCE, ("CIBIL score", "credit score")),
    "past_defaults": Field("past defaults", "number", 0, COMPLIANCE),
}
