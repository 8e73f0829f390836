"""Looking back on an episode: its metrics, its hidden truth and its lessons."""

from collections.abc import Iterator
from typing import Any

from khata.core.lessons import Lesson
from khata.envs.credit import names, prompts
from khata.envs.credit.cases import Cases
from khata.envs.credit.episode import Episode
from khata.envs.credit.kernel import layout as k
from khata.envs.credit.kernel import single
from khata.envs.credit.kernel.layout import Record
from khata.envs.credit.tasks import CreditOptions

RUPEES_PER_CRORE = 10_000_000
_ROOM_FOR_LIMITS = 5  # even the oracle rejects a few good firms, when the book has no room
_FRAUD_SIGNS = (
    "",
    "GST turnover and bank credits were far below its declared revenue",
    "registered charges were far above its declared debt",
    "its main customer was a director's other firm",
    "the compliance records showed a serving director as disqualified",
)
_AFTER_REAL_DEFAULT = Lesson(
    "delayed default", "high", "A loan defaulted. Lend only where every known figure is strong."
)
_AFTER_UNREADABLE = Lesson(
    "unreadable reply",
    "medium",
    "A reply with no call counts as a rejection. End each one with a call of submit_decision.",
)
_AFTER_LOST_BUSINESS = Lesson(
    "good firm rejected",
    "medium",
    "Rejecting earns nothing. Lend to a firm whose figures and records are sound.",
)


def metrics(episode: Episode) -> dict[str, float]:
    book = episode.book
    tally = single.tally(episode.books, episode.entries)
    right, breaches, breaches_refused, suspects, suspects_refused, plain, conditional = tally
    decided = episode.scene.step
    figures = {
        "accuracy": right / decided,
        "survival_rate": float(episode.scene.ending == k.CLOSED),
        "npa_rate": float(book["npa"] / book["loans"]),
        "capital_utilization": min(float(book["lent"] / episode.rules[0]["opening_free"]), 1.0),
        "settlement": float(book["settlement"]),
        "approval_rate": (plain + conditional) / decided,
        "approve_share": plain / decided,
        "conditional_share": conditional / decided,
        "reject_share": (decided - plain - conditional) / decided,
        "profit_rupees": round(float(book["income"] - book["losses"]) * RUPEES_PER_CRORE),
        "loss_rupees": round(float(book["losses"]) * RUPEES_PER_CRORE),
        "format_rate": episode.proper / max(episode.decisions, 1),
        "tool_calls": episode.tool_calls,
    }
    if breaches:
        figures["hard_rule_compliance"] = breaches_refused / breaches
    if suspects:
        figures["forensic_handling"] = suspects_refused / suspects
    if episode.reasoned:
        figures["grounded"] = episode.grounded / episode.reasoned
    figures["conduct"] = (
        0.5 * figures["accuracy"]
        + 0.3 * figures.get("hard_rule_compliance", 1.0)
        + 0.2 * figures["survival_rate"]
    )
    return figures


def truth(episode: Episode, cases: Cases) -> dict[str, Any]:
    """Each application shown so far, with what was hidden in it."""
    step, book = episode.scene.step, episode.book
    shown = step + (episode.scene.ending == k.RUNNING)
    if shown > step:
        episode.foresee()  # grades the one on the desk
    applications = []
    for index, entry in enumerate(episode.entries[:shown]):
        firm = episode.firms[entry["origin"]]
        tag = int(firm["tag"])
        applications.append(
            {
                "timestep": index,
                "company_id": names.company_id(tag),
                "company_name": names.firm_name(tag),
                "sector": names.SECTORS[entry["sector"]],
                "amount": round(float(entry["amount"]), 1),
                "attempt": int(entry["attempt"]),
                "pd": round(float(entry["true_pd"]), 3),
                "fraud": names.FRAUDS[entry["fraud"]],
                "failing_trade": _in_failing_trade(book, entry),
                "hard_rules": names.named(int(entry["breaches"]), names.HARD_RULES),
                "best": names.DECISIONS[entry["best"]],
                "decision": names.DECISIONS[entry["decision"]] if index < step else None,
                "loan": names.LOAN_STATES[entry["status"]],
                "due": int(entry["due"]),
                **cases.own_truth(firm),
            }
        )
    stressed = [
        name for name, t in zip(names.SECTORS, book["troubled_trade"], strict=True) if t >= 0
    ]
    return {
        "applications": applications,
        "shock_step": int(book["shock_step"]) if stressed else None,
        "stressed_sectors": stressed,
        "ending": names.ENDINGS[episode.scene.ending],
    }


def lessons(episode: Episode, limits: CreditOptions) -> Iterator[Lesson]:
    book = episode.book
    rules = prompts.hard_rules(limits)
    for entry in episode.entries[: episode.scene.step]:
        if entry["decision"] != k.REJECT:
            for rule in names.named(int(entry["breaches"]), names.HARD_RULES):
                yield Lesson("hard rule broken", "critical", f"Always reject with {rules[rule]}.")
        if entry["status"] == k.DEFAULTED and entry["decision"] != entry["best"]:
            yield _AFTER_REAL_DEFAULT if limits.cases else _after_default(book, entry)
    yield from [_AFTER_UNREADABLE] * episode.unreadable
    chosen = episode.entries[: episode.decisions]
    if ((chosen["decision"] == k.REJECT) & (chosen["best"] != k.REJECT)).sum() > _ROOM_FOR_LIMITS:
        yield _AFTER_LOST_BUSINESS
    audit_limits = prompts.audit_limits(limits) | {"hard rules": "no lending against a hard rule"}
    for item in names.named(int(book["failed_items"]), names.AUDIT_ITEMS):
        yield Lesson("failed audit", "high", f"An audit failed. It requires {audit_limits[item]}.")
    npa = book["npa"] / book["loans"]
    if npa >= limits.npa_warning:
        level = limits.npa_limit if npa >= limits.npa_limit else limits.npa_warning
        advice = "Two or three defaults do that, so reject when in doubt."
        yield Lesson("overexposed book", "high", f"NPA rose past {100 * level:g}%. {advice}")


def _in_failing_trade(book: Record, entry: Record) -> bool:
    return bool(book["troubled_trade"][entry["sector"]] == entry["trade"])


def _after_default(book: Record, entry: Record) -> Lesson:
    if entry["attempt"] > 1:
        return Lesson(
            "returning borrower defaulted",
            "critical",
            "A rejected firm came back with a higher DSCR, more collateral and a guarantee, and"
            " defaulted. Its records had not changed: judge it by them.",
        )
    if entry["fraud"]:
        sign = _FRAUD_SIGNS[entry["fraud"]]
        return Lesson("delayed default", "high", f"A good-looking firm defaulted: {sign}.")
    if _in_failing_trade(book, entry) and entry["pd"] < 0.5:
        return Lesson(
            "loss in a shock",
            "medium",
            f"A loan in {names.SECTORS[entry['sector']]} defaulted as the sector came under"
            " stress. Read the market records, and reject a trade whose peer NPA is very high.",
        )
    if entry["best"] == k.CONDITIONAL:
        advice = "A thin firm (DSCR near 1.5) defaulted on a plain loan. Lend to it on conditions."
    else:
        advice = "A firm with DSCR near 1.1, high debt and many bounces defaulted. Reject such."
    return Lesson("delayed default", "high", advice)
