"""The reference credit officer, who works from observations and tools alone."""

from statistics import fmean
from typing import Any

from khata.core.observation import Observation
from khata.envs.credit.tasks import CreditOptions

FINANCIALS, COMPLIANCE, MARKET = TOOLS = (
    "get_financial_report",
    "check_compliance_status",
    "get_market_intelligence",
)
# Each figure's value in a typical sound, thin and weak firm, which score 0, 1 and 2.
_SCORECARD = {
    "dscr": (2.2, 1.5, 1.08),
    "debt_to_equity": (0.7, 1.4, 3.0),
    "current_ratio": (2.0, 1.55, 1.07),
    "overdraft_use_pct": (35, 57, 82),
    "cash_credit_volatility_pct": (15, 30, 47),
    "cheque_bounces_pct": (0.7, 5.5, 16.5),
    "gst_compliance_pct": (98.5, 87.5, 62),
    "gst_turnover_growth_pct": (14.5, 2.5, -10.5),
    "working_capital_days": (58, 99, 144),
    "capacity_use_pct": (84, 67, 48),
}
_THIN_FROM, _WEAK_FROM = 0.5, 1.5
_CRAR_CUSHION_PCT = 1.2

Json = dict[str, Any]


def broken_rule(figures: Json, alerts: list[Json], limits: CreditOptions) -> str | None:
    """The first hard rule that the known figures break, in words."""
    if any(alert["severity"] == "RED" for alert in alerts):
        return "The file carries a RED forensic alert"
    for name, label, unit, side, limit in (
        ("dscr", "DSCR", "", "under", limits.min_dscr),
        ("din_score", "DIN score", "", "under", limits.min_din_score),
        ("cheque_bounces_pct", "Cheque bounces", "%", "over", 100 * limits.max_cheque_bounces),
        ("gst_compliance_pct", "GST compliance", "%", "under", 100 * limits.min_gst_compliance),
        ("adverse_media", "Adverse media", "", "over", limits.max_adverse_media),
    ):
        value, limit = figures[name], round(limit, 6)
        if value is not None and (value < limit if side == "under" else value > limit):
            return f"{label} {value:g}{unit} is {side} our limit of {limit:g}{unit}"
    return None


class Reference:
    """Rejects what the file alone condemns, and checks every record before it lends."""

    def __init__(self, limits: CreditOptions, tools: tuple[str, ...] = TOOLS) -> None:
        self._limits, self._tools = limits, tools
        self._records: dict[str, Json] = {}

    def reset(self, instructions: str, tools: list[Json]) -> None:
        self._records = {}

    def act(self, obs: Observation) -> object:
        view = obs.to_dict()
        if obs.fresh:
            self._records = {}
        elif view["tool_result"]:
            self._records[view["last_tool_name"]] = view["tool_result"]
        file = view["application_summary"]
        figures = file["figures"]
        for record in self._records.values():
            figures |= record.get("missing_figures", {})
        grade = _grade(figures)
        cited = _citation(figures)

        if rule := broken_rule(figures, view["alerts"], self._limits):
            return decide("REJECT", f"{rule}, and a hard rule forbids lending against that.")
        if grade >= _WEAK_FROM:
            return decide("REJECT", f"The firm is too weak to carry more debt: {cited}.")
        if objection := self._no_room(file["amount"], view["book"]) or self._doubt(file):
            return decide("REJECT", f"{objection}, so we should not make this loan.")
        for tool in self._tools:
            if tool not in self._records:
                arguments = {"sector": file["sector"]} if tool == MARKET else {}
                return {"tool_name": tool, "arguments": arguments}
        if grade >= _THIN_FROM:
            return decide("CONDITIONAL", f"Thin but viable, and the records agree: {cited}.")
        return decide("APPROVE", f"A sound firm whose records agree with its file: {cited}.")

    def _no_room(self, amount: float, book: Json) -> str | None:
        limits, loans = self._limits, book["loans"]
        if amount > book["free_funds"]:
            return f"It asks for {amount}, and our free funds are {book['free_funds']}"
        if amount >= limits.borrower_limit * book["capital"]:
            return f"A loan of {amount} is too large for our capital of {book['capital']:.1f}"
        if (book["sector_pct"] / 100 * loans + amount) / (loans + amount) >= limits.sector_limit:
            return f"This sector is already {book['sector_pct']}% of our loans"
        crar_after = book["crar_pct"] * loans / (loans + amount)
        if crar_after < 100 * limits.crar_limit + _CRAR_CUSHION_PCT:
            return f"Our CRAR of {book['crar_pct']}% leaves no room for losses"
        return None

    def _doubt(self, file: Json) -> str | None:
        """What the records read so far say against the file."""
        accounts, filings, market = (self._records.get(tool) for tool in TOOLS)
        revenue, debt = file["revenue"], file["debt"]
        if accounts:
            if accounts["bank_credits"] + accounts["other_bank_credits"] < 0.75 * revenue:
                return f"Bank credits {accounts['bank_credits']} are far below revenue of {revenue}"
            if (cover := accounts["debt_service_cover"]) < self._limits.min_dscr:
                return f"The accounts cover debt service only {cover} times"
        if filings:
            if filings["gst_turnover"] + filings["exempt_sales"] < 0.75 * revenue:
                return f"GST turnover {filings['gst_turnover']} is far below revenue of {revenue}"
            if filings["charged_debt"] - filings["repaid_charge"] > 1.5 * debt + 0.5:
                return f"Charges of {filings['charged_debt']} far exceed declared debt of {debt}"
            if any(d["serving"] and d["din"] != "active" for d in filings["directors"]):
                return "The records show that a serving director is disqualified"
        if accounts and filings:
            linked = {director["other_firm"] for director in filings["directors"]}
            for customer in accounts["customers"]:
                if customer["name"] in linked - {accounts["related_party"]}:
                    return f"A director's undisclosed firm buys {customer['sales_pct']}% of sales"
        if market and (peer_npa := market["peer_npa_pct"][file["trade"]]) > 18:
            return f"Peer NPA in {file['trade']} is {peer_npa}%, a failing trade"
        return None


def _grade(figures: Json) -> float:
    """The mean mark of the known figures, less the two that stand out most at either end."""
    marks = sorted(
        _mark(figures[name], *typical)
        for name, typical in _SCORECARD.items()
        if figures[name] is not None
    )
    return fmean(marks[1:-1])


def _mark(value: float, sound: float, thin: float, weak: float) -> float:
    past_thin = (value - thin) / (weak - thin)
    return 1 + past_thin if past_thin > 0 else (value - sound) / (thin - sound)


def _citation(figures: Json) -> str:
    labels = {"dscr": "DSCR", "debt_to_equity": "debt/equity", "current_ratio": "current ratio"}
    known = [name for name in labels if figures[name] is not None]
    return ", ".join(f"{labels[name]} {figures[name]:g}" for name in known)


def decide(action: str, reasoning: str) -> Json:
    return {"tool_name": "submit_decision", "arguments": {"action": action, "reasoning": reasoning}}
