"""What the three tools return: records to compare with the file, never a verdict."""

from typing import Any, NamedTuple

from khata.envs.credit import figures as f
from khata.envs.credit import names
from khata.envs.credit.kernel import layout as k
from khata.envs.credit.kernel.layout import Record
from khata.envs.credit.text import figure_text

_AUDITOR_REMARKS = ("unqualified", "receivables are ageing", "doubt over going concern")
_HIGH_PEER_NPA_PCT = 18


class Report(NamedTuple):
    data: dict[str, Any]
    text: str


def financials(firm: Record, brief: bool) -> Report:
    tag, causes = int(firm["tag"]), int(firm["causes"])
    shares = [int(share) for share in firm["customer_pct"].tolist()]
    customers = [
        {"name": names.firm_name(tag, 1 + index), "sales_pct": share}
        for index, share in enumerate(shares)
    ]
    related = int(firm["declared"][f.RELATED_PARTY])
    related_to = names.firm_name(tag, 2 if causes & k.DISCLOSED_CUSTOMER else 6)
    # The remark follows figures that the file shows too, so it adds colour and no secret.
    worries = int(firm["declared"][f.WORKING_DAYS] > 110) + int(firm["declared"][f.DSCR] < 1.1)
    data: dict[str, Any] = {
        "revenue": _rounded([*firm["past_revenue"][::-1], firm["revenue"]], 1),
        "ebitda": _rounded([*firm["past_ebitda"][::-1], firm["ebitda"]], 2),
        **_money(firm, "bank_credits", "other_bank_credits", "debt", "interest_pct"),
        "years_to_repay": int(firm["years"]),
        "debt_service": round(float(firm["debt_service"]), 2),
        "debt_service_cover": round(float(firm["declared"][f.DSCR]), 2),
        "customers": customers,
        "related_party_sales_pct": related,
        "related_party": related_to if related else None,
        "auditor": _AUDITOR_REMARKS[worries],
    }
    credits = f"Bank credits {data['bank_credits']}"
    if data["other_bank_credits"]:
        credits += f", and {data['other_bank_credits']} at a second bank"
    buyers = "Customers: " + ", ".join(f"{c['name']} {c['sales_pct']}%" for c in customers)
    if brief:
        lines = [f"{credits}. Debt service cover {data['debt_service_cover']:.2f}", buyers]
    else:
        lines = [
            "Revenue, oldest year first: {:.1f}, {:.1f}, {:.1f}".format(*data["revenue"]),
            "EBITDA: {:.2f}, {:.2f}, {:.2f}".format(*data["ebitda"]),
            credits,
            f"Debt {data['debt']} at {data['interest_pct']}% over {data['years_to_repay']} years."
            f" Yearly service with this loan {data['debt_service']:.2f},"
            f" covered {data['debt_service_cover']:.2f} times",
            buyers,
            "Related-party sales disclosed: "
            + (f"{related}% to {related_to}" if related else "none"),
            f"Auditor: {data['auditor']}",
        ]
    return _with_missing(firm, f.FINANCIALS, data, lines)


def compliance(firm: Record, attempt: int, brief: bool) -> Report:
    tag, causes, fraud = int(firm["tag"]), int(firm["causes"]), int(firm["fraud"])
    # Firms 1 to 3 are the customers; 4 and up have nothing to do with the applicant's sales.
    other_firms = [4, 2 if causes & k.DISCLOSED_CUSTOMER else 6]
    if fraud == k.ROUND_TRIPPING:
        other_firms = [1, 2] if causes & k.DISCLOSED_CUSTOMER or tag & 1 else [1, 6]
    barred = tag >> 1 & 1 if fraud == k.BARRED_DIRECTOR or firm["declared"][f.DIN] < 0.1 else None
    directors: list[dict[str, Any]] = [
        {
            "name": names.person_name(tag, index),
            "din": "disqualified" if index == barred else "active",
            "serving": True,
            "other_firm": names.firm_name(tag, other_firms[index ^ (tag >> 2 & 1)]),
        }
        for index in range(2)
    ]
    if causes & k.FORMER_DIRECTOR:
        former = names.person_name(tag, 2)
        directors += [{"name": former, "din": "disqualified", "serving": False, "other_firm": None}]
    data = {
        "directors": directors,
        "gst_returns_on_time_pct": int(firm["declared"][f.GST_COMPLIANCE]),
        **_money(firm, "gst_turnover", "exempt_sales", "charged_debt", "repaid_charge"),
        **{name: int(firm[name]) for name in ("cibil", "past_defaults", "nclt_cases")},
        "earlier_applications": attempt - 1,
    }
    turnover = f"GST turnover {data['gst_turnover']}"
    if data["exempt_sales"]:
        turnover += f", plus exempt sales of {data['exempt_sales']}"
    charges = f"Registered charges {data['charged_debt']}"
    if data["repaid_charge"]:
        charges += f", of which {data['repaid_charge']} is repaid and awaits release"
    lines = [*map(_director, directors), turnover, charges]
    if not brief:
        lines[-2] += f"; returns filed on time {data['gst_returns_on_time_pct']}%"
        lines.append(
            f"CIBIL {data['cibil']}, past defaults {data['past_defaults']},"
            f" NCLT cases {data['nclt_cases']}, earlier applications {attempt - 1}"
        )
    return _with_missing(firm, f.COMPLIANCE, data, lines)


def market(sector: int, readings: tuple[float, ...], brief: bool) -> Report:
    stress, exposure_pct, *peer_npa = readings
    name = names.SECTORS[sector]
    peers = {t: round(npa, 1) for t, npa in zip(names.TRADES[name], peer_npa, strict=True)}
    signs = "steady" if stress < 0.38 else "slowing" if stress < 0.6 else "falling sharply"
    cautious = max(peer_npa) >= _HIGH_PEER_NPA_PCT
    data = {
        "sector": name,
        "stress": round(stress, 2),
        "orders": signs,
        "advisory": "review exposure to this sector" if cautious else None,
        "peer_npa_pct": peers,
        "exposure_pct": exposure_pct,
    }
    lines = ["Peer NPA: " + ", ".join(f"{trade} {npa}%" for trade, npa in peers.items())]
    if not brief:
        lines.insert(0, f"{name}: stress {stress:.2f}, orders {signs}")
        lines.append(f"RBI advisory: {data['advisory'] or 'none'}. Our exposure {exposure_pct}%")
    return Report(data, "\n".join(lines))


def _director(director: dict[str, Any]) -> str:
    if not director["serving"]:
        return f"Former director {director['name']}: resigned, later disqualified elsewhere"
    return f"Director {director['name']}: DIN {director['din']}, also at {director['other_firm']}"


def _rounded(values: list[Any], decimals: int) -> list[float]:
    return [round(float(value), decimals) for value in values]


def _money(firm: Record, *fields: str) -> dict[str, float]:
    return {name: round(float(firm[name]), 1) for name in fields}


def _with_missing(firm: Record, source: int, data: dict[str, Any], lines: list[str]) -> Report:
    """Add the figures that the file left out and that this source holds."""
    found = [i for i in names.set_bits(int(firm["missing"])) if f.FIGURES[i].sources == source]
    values = {index: round(float(firm["declared"][index]), 2) for index in found}
    data["missing_figures"] = {f.FIGURES[index].name: value for index, value in values.items()}
    if found:
        listed = (f"{f.FIGURES[i].label} {figure_text(i, value)}" for i, value in values.items())
        lines.append(f"Missing from the file: {', '.join(listed)}")
    return Report(data, "\n".join(lines))
