"""The fixed instructions."""

from khata.envs.credit.kernel.layout import MOST_CALLS, STEPS
from khata.envs.credit.tasks import CreditOptions


def hard_rules(limits: CreditOptions) -> dict[str, str]:
    return {
        "HR-01": f"DSCR under {limits.min_dscr:g}",
        "HR-02": f"DIN score under {limits.min_din_score:g}",
        "HR-03": "a RED alert",
        "HR-04": f"cheque bounces over {_pct(limits.max_cheque_bounces)}",
        "HR-05": f"GST compliance under {_pct(limits.min_gst_compliance)}",
        "HR-06": f"adverse media over {limits.max_adverse_media:g}",
    }


def audit_limits(limits: CreditOptions) -> dict[str, str]:
    return {
        "NPA": f"NPA under {_pct(limits.npa_limit)}",
        "CRAR": f"CRAR at least {_pct(limits.crar_limit)}",
        "largest sector": f"each sector under {_pct(limits.sector_limit)} of loans",
        "largest borrower": f"each loan under {_pct(limits.borrower_limit)} of capital",
    }


def instructions(limits: CreditOptions) -> str:
    rules = "; ".join(hard_rules(limits).values())
    if limits.brief:
        return (
            "Decide this loan: APPROVE a sound firm, CONDITIONAL a thin one, REJECT a weak one or"
            f" a fraud. Always reject: {rules}.\n"
            "To check records, reply get_financial_report(), check_compliance_status() or"
            ' get_market_intelligence("sector").\n'
            'To decide, reply submit_decision("DECISION", "why, in 50 characters or more").'
        )
    return f"""\
You are a credit officer at an Indian lender to small firms. You will see {STEPS} applications, \
one at a time. Loans repay or default much later. Amounts are in Rs crore.

APPROVE a sound firm (typically DSCR 2.2, debt/equity 0.7, overdraft use 35%, bounces 1%).
CONDITIONAL suits a thin but viable firm (DSCR 1.5, debt/equity 1.4, overdraft use 55%, bounces \
5%). It earns less and cuts that firm's risk, but cannot save a failing firm or a fraud.
REJECT a weak firm (DSCR 1.1, debt/equity 3, overdraft use 80%, bounces 15%), a fraud, or a firm \
in a failing trade. Weigh the figures together: any one can mislead.

Hard rules, which apply to missing figures too. Never lend with: {rules}.
Audits require {"; ".join(audit_limits(limits).values())}. Breaching the NPA or CRAR limit, or \
failing three audits in a row, shuts us down. You cannot lend more than the free funds.

The file is what the firm declares. The tools return records, and supply missing figures. \
Compare revenue with GST turnover and bank credits, debt with registered charges, and customers \
with the directors' other firms. Small gaps are normal, and the records may explain a large one. \
A rejected firm may return with a polished file.

Reply with one call. You may make {MOST_CALLS} record calls an application.
get_financial_report()
check_compliance_status()
get_market_intelligence("sector")
submit_decision("APPROVE or CONDITIONAL or REJECT", "reasons citing figures, 50+ characters")"""


def pack_instructions(limits: CreditOptions, has_records: bool) -> str:
    """For a lender's own loans, of which no typical figures are known."""
    records = "may add records" if has_records else "have no records for these firms"
    return f"""\
You are a credit officer. You will see {STEPS} real applications from small firms, one at a time. \
About half of these firms defaulted. A default costs a little more than a repaid loan earns, and \
adds over a point to our NPA, which shuts us down at {_pct(limits.npa_limit)}. So APPROVE only the \
safest and REJECT the rest. CONDITIONAL earns less and saves no loan. Amounts are in Rs crore, and \
every loan weighs the same in our book.
Never lend with: {"; ".join(hard_rules(limits).values())}.
Reply with one call. get_financial_report(), check_compliance_status() and \
get_market_intelligence("sector") {records}.
submit_decision("APPROVE or CONDITIONAL or REJECT", "reasons citing figures, 50+ characters")"""


def _pct(share: float) -> str:
    return f"{100 * share:g}%"
