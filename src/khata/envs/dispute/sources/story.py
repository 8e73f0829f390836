"""Drawing what happened, before a word of it is written."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from random import Random
from typing import NamedTuple

from khata.envs.dispute.case import LABELS, Facts, SupplierClass, last_day_to_pay

_FIRST_DELIVERY, _LAST_EMAIL = date(2023, 6, 1), date(2026, 9, 25)
_TERMS = (None, None, None, 15, 21, 30, 30, 30, 45, 45, 60, 60, 75, 90)
_OUTSIDE_THE_ACT: tuple[tuple[SupplierClass, bool], ...] = (
    ("medium", True),
    ("medium", True),
    ("trader", True),
    ("trader", False),
    ("micro", False),
)
_EVIDENCE = (
    "purchase order",
    "e-way bill",
    "lorry receipt",
    "goods receipt note",
    "ledger statement",
    "GST return",
    "inspection report",
)
_STATES = ("MH", "GJ", "TN", "KA", "UP", "WB", "PB", "RJ", "TS", "KL", "DL", "OD", "AS", "MP")
_HOUSES = (
    "Aarav Ambika Anand Annapurna Ansari Arihant Ashoka Balaji Banerjee Basaveshwara Bharat Bhavani"
    " Brahmaputra Chenab Chettinad Coromandel Deccan Dhanlaxmi Dhillon Everest Fatima Fernandes"
    " Ganga Godavari Gomti Gurukripa Haldia Himgiri Indus Jagdamba Jhelum Kalinga Kamakhya Kaveri"
    " Konark Konkan Krishna Kutch Lotus Mahanadi Malabar Malwa Marudhar Meenakshi Mewar Naresh"
    " Narmada Navkar Nilgiri Noor Padmavati Pallava Periyar Pragati Qureshi Rajhans Reddy Sabari"
    " Sahyadri Sangam Satpura Shivalik Sunrise Suresh Sutlej Tapti Teesta Trident Triveni Udupi"
    " Utkal Vaigai Vindhya Vishwakarma Yamuna Zenith"
)
_GOODS_BY_TRADE = {
    "Castings": "pump housings",
    "Textiles": "cotton fabric",
    "Packaging": "corrugated boxes",
    "Polymers": "moulded caps",
    "Fasteners": "hex bolts",
    "Engineering Works": "machined shafts",
    "Chemicals": "industrial solvent",
    "Printers": "printed labels",
    "Electricals": "control panels",
    "Agro Foods": "spice mixes",
    "Rubber Products": "gaskets",
    "Wires": "copper winding wire",
    "Ceramics": "floor tiles",
    "Tools": "press dies",
}
_BUYERS = ("Motors", "Infra", "Retail", "Exports", "Industries", "Pharma", "Projects", "Appliances")
_FORMS = ("", "", " Pvt Ltd", " Pvt. Ltd.", " Private Limited", " Ltd", " LLP", " & Co")
_PEOPLE = (
    "Anita Arjun Bhaskar Deepa Farhan Gurpreet Harish Imran Joseph Kavita Lakshmi Manoj Meera"
    " Nasreen Pradeep Rekha Sanjay Selvi Tenzin Vikram"
)


class Invoice(NamedTuple):
    number: str
    total: Decimal
    issued_on: date


@dataclass(frozen=True, slots=True)
class Story:
    """The facts, and the rest of what an email may mention."""

    facts: Facts
    goods: str
    writer: str
    third_firm: str
    invoiced_on: date
    delivered_on: date
    objected_on: date | None
    """A written objection within 15 days. Its removal is the day of acceptance."""
    paid_on: tuple[date, ...]
    earlier: Invoice
    """Settled long since."""
    stray_sum: Decimal
    """Spoken of, but never paid against this invoice."""


def draw_story(chance: Random) -> Story:
    # Names have a stream of their own, so that they decide nothing else.
    names = Random(chance.getrandbits(64))
    label = chance.choice(LABELS)
    term = chance.choice(_TERMS)
    credit = timedelta(term or chance.choice((15, 20, 30, 40)))
    to_accept = chance.randint(6, 24) if chance.random() < 0.15 else 0
    overdue = timedelta(int(chance.triangular(5, 330, 30)))
    latest = _LAST_EMAIL - overdue - credit - timedelta(to_accept)
    delivered_on = _between(chance, _FIRST_DELIVERY, latest)
    accepted_on = delivered_on + timedelta(to_accept)
    invoiced_on = delivered_on - timedelta(chance.randint(0, 9))

    total = _invoice_total(chance)
    instalments = chance.choice((1, 1, 2)) if label == "partial_payment" else 0
    payments = tuple(_share(chance, total) for _ in range(instalments))
    last_day = last_day_to_pay(accepted_on, term)
    paid_on = sorted(_between(chance, accepted_on, last_day - timedelta(1)) for _ in payments)

    supplier_class: SupplierClass = chance.choice(("micro", "small"))
    registered = True
    if chance.random() < 1 / 6:
        supplier_class, registered = chance.choice(_OUTSIDE_THE_ACT)
    udyam = f"UDYAM-{names.choice(_STATES)}-{names.randint(1, 33):02}-{names.randrange(10**6):07}"

    own, buyer, other = names.sample(_HOUSES.split(), 3)
    trade = names.choice(list(_GOODS_BY_TRADE))
    numbering, serial = names.randrange(4), names.randint(120, 2900)
    earlier_on = invoiced_on - timedelta(chance.randint(60, 150))
    earlier_serial = serial - names.randint(11, 99)
    initials = own[0] + trade[0]
    facts = Facts(
        dispute_type=label,
        claimant=f"{own} {trade}{names.choice(_FORMS)}",
        opponent=f"{buyer} {names.choice(_BUYERS)}{names.choice(_FORMS)}",
        invoice_no=_invoice_no(numbering, initials, invoiced_on, serial),
        amount=total - sum(payments),
        accepted_on=accepted_on,
        due_date=accepted_on + credit,
        as_of=accepted_on + credit + overdue,
        written_term_days=term,
        supplier_class=supplier_class,
        udyam_registration=udyam if registered else None,
        evidence=("delivery challan", *chance.sample(_EVIDENCE, chance.randint(1, 3))),
        payments=payments,
    )
    earlier_no = _invoice_no(numbering, initials, earlier_on, earlier_serial)
    return Story(
        facts=facts,
        goods=_GOODS_BY_TRADE[trade],
        writer=names.choice(_PEOPLE.split()),
        third_firm=f"{other} {names.choice((*_BUYERS, 'Associates'))}{names.choice(_FORMS)}",
        invoiced_on=invoiced_on,
        delivered_on=delivered_on,
        objected_on=delivered_on + timedelta(chance.randint(1, 5)) if to_accept else None,
        paid_on=tuple(paid_on),
        earlier=Invoice(earlier_no, _invoice_total(chance), earlier_on),
        stray_sum=_share(chance, total),
    )


def _between(chance: Random, first: date, last: date) -> date:
    return first + timedelta(chance.randint(0, (last - first).days))


def _invoice_total(chance: Random) -> Decimal:
    step = Decimal(chance.choice(("5000", "1000", "100", "1", "1", "0.5")))
    return int(Decimal(int(10 ** chance.uniform(4.4, 7.05))) / step) * step


def _share(chance: Random, total: Decimal) -> Decimal:
    return Decimal(int(total * chance.randint(10, 40) / 100_000) * 1000)


def _invoice_no(numbering: int, initials: str, issued_on: date, serial: int) -> str:
    year = (issued_on.year - (issued_on.month < 4)) % 100  # the financial year starts in April
    return (
        f"{initials}/{year}-{year + 1}/{serial:04}",
        f"INV-{issued_on.year}-{serial:04}",
        f"{initials}-{serial}",
        f"GST/{serial}/{year}{year + 1}",
    )[numbering]
