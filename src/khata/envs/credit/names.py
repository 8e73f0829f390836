"""The words of credit: invented names, and the names of the kernel's codes.

A firm's names come from its `tag`, which no rule reads.
"""

from collections.abc import Sequence

DECISIONS = ("APPROVE", "CONDITIONAL", "REJECT")
TRADES = {
    "Manufacturing": ("castings", "plastics", "textiles"),
    "IT_Services": ("software", "call centres", "data centres"),
    "Retail_Trading": ("grocery", "apparel", "electronics"),
    "Infrastructure": ("roads", "power", "housing"),
    "Pharma": ("generics", "bulk drugs", "devices"),
    "Agriculture": ("dairy", "seeds", "sugar"),
    "Financial_Services": ("leasing", "gold loans", "broking"),
    "Trading": ("metals", "grain", "chemicals"),
}
SECTORS = tuple(TRADES)

# Each of these is in the order of the kernel's bits or codes.
ALERTS = (
    ("RED", "circular trading"),
    ("RED", "funds diverted"),
    ("YELLOW", "GST gap"),
    ("YELLOW", "ITC mismatch"),
    ("YELLOW", "related parties"),
)
HARD_RULES = ("HR-01", "HR-02", "HR-03", "HR-04", "HR-05", "HR-06")
AUDIT_ITEMS = ("NPA", "CRAR", "largest sector", "largest borrower", "hard rules")
FRAUDS = (None, "inflated revenue", "hidden debt", "round-tripping", "disqualified director")
LOAN_STATES = (None, "open", "repaid", "defaulted", "forfeited")
ENDINGS = (None, "closed", "NPA limit breached", "CRAR limit breached", "three audits failed")

HOUSES = (
    "Amber", "Aruna", "Banyan", "Chetak", "Coral", "Deccan", "Ganga", "Indus", "Jasmine", "Kaveri",
    "Konark", "Lotus", "Malabar", "Meru", "Narmada", "Nila", "Orchid", "Pearl", "Ravi", "Sagar",
    "Sandal", "Surya", "Tapti", "Tara", "Teak", "Vega", "Vindhya", "Yamuna", "Zenith",
)  # fmt: skip
STYLES = (
    "Agencies", "Associates", "Brothers", "Concerns", "Enterprises", "Global", "Group", "Holdings",
    "Partners", "United", "Ventures",
)  # fmt: skip
SURNAMES = (
    "Ali", "Bose", "Das", "Gill", "Gupta", "Iyer", "Jain", "Joseph", "Khan", "Mehta", "Nair",
    "Patel", "Rao", "Reddy", "Roy", "Shah", "Singh",
)  # fmt: skip
_INITIALS = "ABDGJKMNPRSTV"


def company_id(tag: int) -> str:
    return f"C{10000 + tag % 90000}"


def firm_name(tag: int, number: int = 0) -> str:
    """Number 0 is the applicant, and the others are the firms around it, all different."""
    stride = 1 + (tag >> 20) % (len(HOUSES) - 1)  # a prime number of houses: no early repeat
    house = HOUSES[((tag >> 8) + number * stride) % len(HOUSES)]
    return f"{house} {STYLES[(tag >> number) % len(STYLES)]}"


def person_name(tag: int, number: int) -> str:
    initial = _INITIALS[(tag >> 3 + number) % len(_INITIALS)]
    return f"{initial}. {SURNAMES[((tag >> 12) + 5 * number) % len(SURNAMES)]}"


def size_of(revenue: float) -> str:
    """By turnover in crore, as the MSME classes are drawn."""
    if revenue <= 100:
        return "micro" if revenue <= 10 else "small"
    return "medium" if revenue <= 500 else "large"


def set_bits(bits: int) -> list[int]:
    return [index for index in range(bits.bit_length()) if bits >> index & 1] if bits else []


def named(bits: int, names: Sequence[str]) -> list[str]:
    return [names[index] for index in set_bits(bits)] if bits else []
