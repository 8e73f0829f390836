"""The fields that a table of loans may supply, and where each is shown."""

from typing import NamedTuple

from khata.envs.credit.figures import COMPLIANCE, FIGURES, FINANCIALS, Figure

ON_FILE = 0


class Field(NamedTuple):
    label: str
    kind: str
    """`money` (stored in crore), `percent` or `number`."""
    decimals: int
    shown_by: int = ON_FILE
    also_called: tuple[str, ...] = ()


_ALSO_CALLED = {
    "dscr": ("debt service coverage ratio", "debt service cover"),
    "overdraft_use": ("OD utilisation", "overdraft utilisation"),
    "gst_turnover_growth": ("sales growth", "revenue growth"),
    "debt_to_equity": ("D/E", "gearing", "leverage"),
    "return_on_net_worth": ("RoNW", "ROE"),
    "collateral_cover": ("security cover",),
    "cheque_bounces": ("bounces", "bounce rate", "cheque bounce rate"),
}


def _figure_field(figure: Figure) -> tuple[str, Field]:
    name = figure.name.removesuffix("_pct")
    # Real ratios are finer than generated ones, and a margin of 0.4% is not one of 0%.
    kind, places = ("number", 2 * bool(figure.decimals)) if name == figure.name else ("percent", 1)
    return name, Field(figure.label, kind, places, ON_FILE, _ALSO_CALLED.get(name, ()))


FIGURE_FIELDS = dict(map(_figure_field, FIGURES))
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
