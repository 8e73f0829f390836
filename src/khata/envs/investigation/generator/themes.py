"""Where the money of a flow comes from and where it ends: all that sets a scheme apart."""

from typing import NamedTuple

from khata.envs.investigation import case
from khata.envs.investigation.case import BUSINESS, CASH, LENDER, LISTED, PERSON

_HOSPITAL, _COLLEGE, _TRAVELS, _CATERERS = (
    f"{LISTED} {trade}" for trade in ("Hospital", "College", "Travels", "Caterers")
)


class Theme(NamedTuple):
    name: str
    source: str
    sink: str
    cause: str = ""
    """The memo on the verified party's transactions."""
    length: int = 0
    """The people in a chain, where the theme fixes it."""
    via: str | None = None
    """A merchant that takes the last person's place in a loop."""
    daily: bool = False
    """Whether the sums come in one a day."""
    one_source: bool = False


def guilty(scheme: str) -> Theme:
    return Theme(scheme, PERSON if scheme == case.COORDINATED else CASH, CASH)


# A case with one kind of scheme has one look-alike from each group. The chains' lengths are such
# that tracing all of them, with the worst luck, still leaves the steps to report the scheme.
LOOK_ALIKES: dict[str, tuple[tuple[Theme, ...], ...]] = {
    case.LAYERING: (
        (Theme("shop's daily takings", CASH, BUSINESS, "stock", length=1, daily=True),),
        (
            Theme("college fees", CASH, _COLLEGE, "instalment", length=2),
            Theme("pilgrimage booking", CASH, _TRAVELS, "instalment", length=2),
        ),
        (
            Theme("contractor's wages", BUSINESS, CASH, "invoice", length=2),
            Theme("money sent home", BUSINESS, CASH, "wages", length=2),
        ),
        (
            Theme("loan for a relative", LENDER, CASH, "credit line", length=3),
            Theme("hospital bill", CASH, _HOSPITAL, "instalment", length=3),
        ),
    ),
    case.COORDINATED: (
        (Theme("family phone", BUSINESS, CASH, "wages"),),
        (
            Theme("office network", BUSINESS, CASH, "staff advance", one_source=True),
            Theme("self-help group", LENDER, CASH, "group loan", one_source=True),
        ),
        (
            Theme("office appeal", PERSON, _HOSPITAL, "surgery"),
            Theme("family function", PERSON, _CATERERS, "booking"),
        ),
        (
            Theme("sales counter", PERSON, BUSINESS, "stock"),
            Theme("tour desk", PERSON, _TRAVELS, "booking"),
        ),
    ),
    case.FAN_IN: (
        (Theme("hospital collection", CASH, _HOSPITAL, "surgery"),),
        (Theme("savings circle", BUSINESS, CASH, "bonus"),),
    ),
    case.FAN_OUT: (
        (Theme("payroll", BUSINESS, CASH, "invoice"),),
        (Theme("children's fees", CASH, _COLLEGE, "instalment"),),
    ),
    case.CYCLE: (
        (Theme("cancelled trip", CASH, CASH, "booking", via=_TRAVELS),),
        (Theme("cancelled surgery", CASH, CASH, "surgery", via=_HOSPITAL),),
    ),
    case.SCATTER_GATHER: (
        (Theme("students' rent", LENDER, CASH, "education loan"),),
        (Theme("family feast", CASH, _CATERERS, "booking"),),
    ),
    case.GATHER_SCATTER: (
        (Theme("group tour", CASH, _TRAVELS, "booking"),),
        (Theme("helpers' wages", BUSINESS, CASH, "invoice"),),
    ),
}

_THEMES = [theme for groups in LOOK_ALIKES.values() for group in groups for theme in group]
# The parties and memos of the true causes. Red herrings use them too, so no word clears an alert.
CREDITS = [(theme.source, theme.cause) for theme in _THEMES if theme.source in case.LAWFUL]
PAYMENTS = [(theme.sink, theme.cause) for theme in _THEMES if theme.sink in case.LAWFUL]
