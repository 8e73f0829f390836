"""What the player has seen, arranged for drawing. It reads observations only."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from khata.core.agent import Turn
from khata.envs.credit import figures as f
from khata.envs.credit.text import figure_text

_GROUPS = {
    "Finances, with this loan": (
        f.DSCR, f.GEARING, f.COLLATERAL, f.CURRENT_RATIO, f.MARGIN, f.RETURN_ON_WORTH,
        f.WORKING_DAYS,
    ),
    "Bank account and GST": (
        f.OVERDRAFT, f.BOUNCES, f.VOLATILITY, f.GST_COMPLIANCE, f.GROWTH, f.GST_GAP, f.ITC_MISMATCH,
    ),
    "Promoters": (f.DIN, f.MEDIA, f.LAWSUITS, f.CHARGES, f.RELATED_PARTY, f.CIRCULAR),
    "Operations": (f.OPERATING, f.CAPACITY, f.STABILITY, f.SUCCESSION, f.SECTOR_RISK),
}  # fmt: skip
_LABELS = [figure.label[0].upper() + figure.label[1:] for figure in f.FIGURES]
_SHOCK = f.DIMENSIONS["macro_state"].index("shock")


def figure_groups(figures: Mapping[str, float | None]) -> dict[str, dict[str, str | None]]:
    """A file's figures by heading and label. A missing one is None."""

    def shown(index: int) -> str | None:
        value = figures[f.FIGURES[index].name]
        if value is None:
            return None
        return ("yes" if value else "no") if index == f.OPERATING else figure_text(index, value)

    return {
        heading: {_LABELS[index]: shown(index) for index in indexes}
        for heading, indexes in _GROUPS.items()
    }


@dataclass
class Loan:
    firm: str
    amount: float
    decision: str | None = None
    fate: str = "waiting"
    """Then `rejected`, `blocked` or `open`, and from there `repaid` or `defaulted`."""


@dataclass
class Timeline:
    loans: list[Loan] = field(default_factory=list)
    """One for each application shown."""
    audits: dict[int, list[str]] = field(default_factory=dict)
    """By step, the limits that were broken."""
    defaults: dict[int, list[int]] = field(default_factory=dict)
    """By the step at which they defaulted, the steps of the loans."""
    shock: int | None = None


def timeline(turns: Sequence[Turn], decisions: Sequence[str]) -> Timeline:
    line = Timeline()
    for _, obs in turns:
        if not (obs.fresh or obs.done):
            continue
        wire = obs.to_dict()
        step, events = wire["timestep"], wire["events"]
        if line.loans:
            last = line.loans[-1]
            last.decision = decisions[len(line.loans) - 1]
            blocked = events["blocked_by"] or events["unfunded"]
            last.fate = (
                "rejected" if last.decision == "REJECT" else "blocked" if blocked else "open"
            )
        for fate in "repaid", "defaulted":
            for made in events[fate]:
                line.loans[made].fate = fate
        if events["defaulted"]:
            line.defaults[step] = events["defaulted"]
        if wire["audit_result"]:
            line.audits[step] = wire["audit_result"]["violations"]
        if obs.fresh:
            file = wire["application_summary"]
            line.loans.append(Loan(file["company_name"], file["amount"]))
            if line.shock is None and wire["macro_state"][_SHOCK]:
                line.shock = step
    return line
