"""An application as a model reads it."""

import math
import operator
from typing import Any

from khata.envs.credit import figures as f
from khata.envs.credit import names
from khata.envs.credit.kernel.layout import CLOSED, STEPS, Scene


class _Phrases(dict[float, str]):
    """One figure's words for each value met so far. Generated figures take few values, and
    looking one up is several times faster than formatting it."""

    def __init__(self, label: str, index: int) -> None:
        self._label, self._index = label, index

    def __missing__(self, value: float) -> str:
        if math.isnan(value):
            return f"{self._label} missing"
        return self.setdefault(value, f"{self._label} {figure_text(self._index, value)}")


class _Lines:
    """Lines of figures, from each one's label and then its index."""

    def __init__(self, *parts: Any) -> None:
        self._pick = operator.itemgetter(*parts[1::2])
        self._phrases = list(map(_Phrases, parts[::2], parts[1::2]))

    def __call__(self, figures: list[float]) -> str:
        return "".join(map(operator.getitem, self._phrases, self._pick(figures)))


def figure_text(index: int, value: float) -> str:
    figure = f.FIGURES[index]
    finer = round(value, figure.decimals) != value  # as a pack's figures are
    digits = f"{value:g}" if finer else f"{value:.{figure.decimals}f}"
    return digits + "%" * figure.name.endswith("_pct")


_FULL = _Lines(
    "With this loan: DSCR", f.DSCR, ", debt/equity", f.GEARING, ", collateral cover", f.COLLATERAL,
    "\nCurrent ratio", f.CURRENT_RATIO, ", margin", f.MARGIN, ", return on net worth",
    f.RETURN_ON_WORTH, ", working capital days", f.WORKING_DAYS,
    "\nOverdraft use", f.OVERDRAFT, ", cheque bounces", f.BOUNCES, ", cash credit volatility",
    f.VOLATILITY,
    "\nGST compliance", f.GST_COMPLIANCE, ", turnover growth", f.GROWTH, ", 2A-3B gap", f.GST_GAP,
    ", ITC mismatch", f.ITC_MISMATCH,
    "\nDIN score", f.DIN, ", adverse media", f.MEDIA, ", lawsuits", f.LAWSUITS, ", charges",
    f.CHARGES, ", related-party sales", f.RELATED_PARTY, ", circular trading", f.CIRCULAR,
    "\nCapacity use", f.CAPACITY, ", management stability", f.STABILITY, ", succession risk",
    f.SUCCESSION, ", sector risk", f.SECTOR_RISK,
)  # fmt: skip
_BRIEF = _Lines(
    "DSCR", f.DSCR, ", debt/equity", f.GEARING, ", current ratio", f.CURRENT_RATIO, ", overdraft",
    f.OVERDRAFT, ", bounces", f.BOUNCES, ", GST compliance", f.GST_COMPLIANCE, ", DIN", f.DIN,
    ", media", f.MEDIA, ", related-party", f.RELATED_PARTY,
)  # fmt: skip
_TRADES = [[f"{sector}, {trade}" for trade in names.TRADES[sector]] for sector in names.SECTORS]
_ALERTS = [
    ", ".join(" ".join(names.ALERTS[bit]) for bit in names.set_bits(bits)) or "none"
    for bits in range(2 ** len(names.ALERTS))
]


def application(scene: Scene, brief: bool) -> str:
    trade = _TRADES[scene.sector][scene.trade]
    if brief:
        return (
            f"{trade}. Loan {scene.amount:.1f}, revenue {scene.revenue:.1f}, debt {scene.debt:.1f}"
            f"\n{_BRIEF(scene.figures)}"
            + (f"\nAlerts: {_ALERTS[scene.alerts]}" if scene.alerts else "")
            + (f"\nAttempt {scene.attempt}" if scene.attempt > 1 else "")
            + f"\nOur capital {scene.capital:.0f}, free {scene.free:.0f},"
            f" CRAR {scene.crar_pct:.1f}%"
        )
    again = f"Attempt {scene.attempt}, now with a director's guarantee. " * (scene.attempt > 1)
    idle_plant = "" if scene.figures[f.OPERATING] else ". Not operating"
    return (
        f"Application {scene.step + 1} of {STEPS}: {names.firm_name(scene.tag)}"
        f" ({names.company_id(scene.tag)})\n"
        f"{trade}; {names.size_of(scene.revenue)}. {again}Asks for {scene.amount:.1f}\n"
        f"Revenue {scene.revenue:.1f}, EBITDA {scene.ebitda:.2f}, debt {scene.debt:.1f},"
        f" net worth {scene.net_worth:.2f}\n"
        f"{_FULL(scene.figures)}{idle_plant}\n"
        f"Alerts: {_ALERTS[scene.alerts]}\n"
        f"Our loans {scene.loans:.0f}, this sector {scene.sector_pct:.1f}%,"
        f" NPA {scene.npa_pct:.1f}%, CRAR {scene.crar_pct:.1f}%, capital {scene.capital:.1f},"
        f" free funds {scene.free:.1f}{_outlook(scene)}"
    )


def _outlook(scene: Scene) -> str:
    failed = f"\nAudits failed in a row: {scene.warning_level}" if scene.warning_level else ""
    if not scene.shocked:
        return failed
    sector = "; this sector is stressed" if scene.sector_stressed else ""
    return f"{failed}\nA shock has cut growth to {scene.growth_pct:.1f}%{sector}"


def news(scene: Scene) -> str:
    """What the last decision led to, where the book's figures do not already say it."""
    lines = ""
    if scene.blocked_by:
        rules = ", ".join(names.named(scene.blocked_by, names.HARD_RULES))
        lines += f"The last loan was blocked by {rules}.\n"
    if scene.unfunded:
        lines += "The last loan was not made: too little free funds.\n"
    if scene.audited and scene.audit_violations:
        items = ", ".join(names.named(scene.audit_violations, names.AUDIT_ITEMS))
        lines += f"An audit failed on: {items}.\n"
    return lines


def closing(scene: Scene) -> str:
    ending = names.ENDINGS[scene.ending]
    how = "The book is closed" if scene.ending == CLOSED else f"The lender is shut down: {ending}"
    return f"{how}. NPA {scene.npa_pct:.1f}%, CRAR {scene.crar_pct:.1f}%."
