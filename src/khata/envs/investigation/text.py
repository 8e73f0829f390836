"""Everything that a model reads."""

from collections.abc import Sequence

from khata.core.validation import clip
from khata.envs.investigation import case
from khata.envs.investigation.case import Account, Case, Transaction
from khata.envs.investigation.grader import Grade
from khata.envs.investigation.tasks import Rules

_SCHEMES = {
    case.CARD: "one person completes three or more purchases of over ₹10,000 at unlisted merchants"
    " within a day. That person is the suspect, and there are no associates.",
    case.LAYERING: "cash is deposited, moves down a chain of 3-4 people in sums just under the"
    " ₹10,000 review threshold, and is withdrawn. The origin is the suspect.",
    case.COORDINATED: "one operator runs 5-8 accounts, tied by devices and IP subnets. They take"
    " payments from outsiders (victims) and pass them to the operator's own account, the suspect,"
    " which withdraws cash.",
    case.FAN_IN: "several people deposit cash and send it to one, the suspect, who withdraws it.",
    case.FAN_OUT: "the suspect deposits cash and splits it among several, who withdraw it.",
    case.CYCLE: "the suspect deposits cash, sends it round a loop of people, gets it back and"
    " withdraws it.",
    case.SCATTER_GATHER: "the suspect deposits cash and splits it among several, who send it on"
    " to one other, who withdraws it.",
    case.GATHER_SCATTER: "several people deposit cash and send it to the suspect, who splits it"
    " among several others, who withdraw it.",
}
_ROLE = (
    "You are a financial-crime analyst at an Indian bank. A case opens with alerts, most of them"
    " false. Investigate and file one report within {} steps. Every call is a step, the report"
    " too. With no report you score 0."
)
_TRACING = (
    "Money that a scheme passes between people moves on within a day, nearly whole. The same flow"
    " is innocent if that money came from, or ended with, a business, lender or listed merchant:"
    " match amounts and times. An alert may point at any member. Someone who deals with a member"
    " but does not move the money on is innocent. Memos between people prove nothing."
)
_TIES = "For a coordinated_scheme also cite each of its devices, and a subnet or IP address."
_CLOSING = (
    "If every alert is false, report no_crime with no suspect and no associates. For each alert,"
    " cite a transaction that clears it: the one in which its money came from or went to a"
    " business, lender or listed merchant, or a declined purchase."
)
_CALLS = """\
Reply with one call:
query_transactions(account_id="A123") lists rows as: id, date, time, in or out, rupees, the other \
account, its type, memo. Optional: date_from, date_to (YYYY-MM-DD), min_amount, max_amount, page.
lookup_account(account_id="A123") gives the holder, device and IP subnet, and who shares them.
flag_account(account_id="A123", reason="...") only keeps a note.
submit_report(primary_suspect="A123", associates=[{}], case_type="{}", evidence_summary="...")"""


def instructions(rules: Rules) -> str:
    told = len(rules.schemes) == 1
    traced = rules.schemes != (case.CARD,)
    paragraphs = [
        _ROLE.format(rules.max_steps),
        "\n".join(
            [
                "The case holds one scheme:" if told else "The case holds at most one scheme:",
                *(f"- {scheme}: {_SCHEMES[scheme]}" for scheme in rules.schemes),
                _TRACING if traced else "Innocent spending can look much the same.",
            ]
        ),
        "Only evidence earns credit. In the summary cite, by id, at least three of the scheme's"
        " transactions that you retrieved"
        + (", with two that involve the suspect and one for each associate." if traced else ".")
        + (f" {_TIES}" if case.COORDINATED in rules.schemes else "")
        + " Citing any other record, or naming an innocent account, counts against you.",
        _CLOSING if rules.no_crime_share else "",
        _CALLS.format('"A456"' if traced else "", rules.schemes[0] if told else "..."),
    ]
    return "\n\n".join(filter(None, paragraphs))


def pack_instructions(rules: Rules) -> str:
    types = f" Its case_type is one of: {', '.join(rules.schemes)}." if rules.schemes else ""
    paragraphs = [
        _ROLE.format(rules.max_steps),
        "The case is an extract of a ledger, with only the transactions among its own accounts. One"
        " alert points at a member of a scheme of up to eight accounts. Name them all, with the"
        f" likeliest leader as the suspect.{types} A field that the records lack is left out.",
        "Only evidence earns credit. In the summary cite, by id, at least three transactions"
        " between members that you retrieved, with two that involve the suspect and one for each"
        " associate. For a member who deals with no other member, cite its own. Also cite each"
        " device and a subnet that members share. Citing any other record, or naming an innocent"
        " account, counts against you.",
        _CALLS.format('"A456"', "..." if types else ""),
    ]
    return "\n\n".join(paragraphs)


def opening(shown: Case, rules: Rules) -> str:
    alerts = "\n".join(
        [f"{a.account_id} {a.alert_type} ({a.severity}): {a.description}" for a in shown.alerts]
    )
    size = f" {shown.transaction_count} transactions," if shown.transaction_count else ""
    place = f", in {shown.region} unless a row says otherwise" if shown.region else ""
    return (
        f"Case {shown.case_id}. {rules.description}\nLedger: {shown.account_count} accounts,{size}"
        f" {shown.first_day} to {shown.last_day}{place}.\nAlerts:\n{alerts}"
    )


def statement_heading(account_id: str, total: int, page: int, pages: int) -> str:
    heading = f"{account_id}: {total} matching transaction{'' if total == 1 else 's'}."
    if pages == 1:
        return heading
    more = f" Ask for page={page + 1} or narrow the query." if page < pages else ""
    return f"{heading} Page {page} of {pages}.{more}"


def statement(account_id: str, rows: Sequence[Transaction], shown: Case) -> str:
    lines, home = [], shown.region
    year = len("2025-") if shown.first_day.year == shown.last_day.year else 0
    for txn_id, payer, payee, amount, date, time, shop, region, status, memo, source, sink in rows:
        way, party, kind = ("out", payee, sink) if payer == account_id else ("in", payer, source)
        line = f"\n{txn_id} {date[year:]}{' ' + time if time else ''} {way} {amount} {party}"
        if kind:
            line += f" {kind}"
        if shop:
            line += f" {shop}"
        if memo:
            line += f' "{memo}"'
        if region and region != home:
            line += f" ({region})"
        lines.append(f"{line} DECLINED" if status == case.DECLINED else line)
    return "".join(lines)


def profile(account: Account) -> str:
    registered = account.registration_date and f"registered {account.registration_date}"
    balance = None if account.balance is None else f"balance {account.balance}"
    holder = account.name, account.account_type, account.region, account.status
    facts = ", ".join(filter(None, (*holder, registered, balance, account.email, account.phone)))
    lines = [f"{account.account_id}: {facts}"]
    if account.device_id:
        users = " ".join(account.same_device) or "nobody"
        lines.append(f"Device {account.device_id}, also used by: {users}")
    if account.ip_address:
        users = " ".join(account.same_subnet) or "nobody"
        lines.append(f"IP {account.ip_address} in subnet {account.subnet}, also used by: {users}")
    if None in account:
        lacking = [name for name, value in account._asdict().items() if value is None]
        lines.append(f"Not in the records: {', '.join(lacking)}")
    return "\n".join(lines)


def steps_left(count: int) -> str:
    return "\n1 step left: report now." if count == 1 else f"\n{count} steps left."


def verdict(grade: Grade, unknown_accounts: Sequence[str]) -> str:
    parts = ", ".join([f"{name} {value:.2f}" for name, value in grade.parts.items()])
    summary = (
        f"Report filed. Score {grade.score:.2f} ({parts}). Citations: {grade.relevant} relevant,"
        f" {grade.irrelevant} irrelevant, {grade.unretrieved} never retrieved."
    )
    if not unknown_accounts:
        return summary
    unknown = clip(", ".join(unknown_accounts))
    return f"{summary} There is no account '{unknown}', so that counts as a false accusation."
