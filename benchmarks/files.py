"""Files such as a user would import, drawn from a seed. Each maker returns them and their map."""

import csv
import datetime
import mailbox
import random
from collections.abc import Iterable, Sequence
from email.message import EmailMessage
from email.utils import format_datetime
from pathlib import Path
from typing import NamedTuple

EXAMPLES = Path(__file__).parents[1] / "examples" / "cases"
ROWS_AN_ACCOUNT = 6
_SCHEME_SIZE = 6
_SYLLABLES = ("ka", "ri", "mo", "ta", "ve", "lu", "san", "dor", "pi", "ne", "bha", "gu")
_COMPLAINTS = {
    "late": "They admit the bill and keep asking for more time.",
    "part paid": "They sent a part of it and have held back the rest.",
    "denied": "They now reject the bill and blame the quality.",
}


class Files(NamedTuple):
    paths: list[Path]
    map: Path


def _table(path: Path, header: str, rows: Iterable[Sequence[object]]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


def loans(luck: random.Random, count: int, folder: Path) -> Files:
    def loan(number: int) -> tuple[object, ...]:
        strain = luck.random()

        def reading(sound: float, weak: float) -> float:
            return round(sound + (weak - sound) * max(luck.gauss(strain, 0.2), 0), 2)

        sector = luck.choice(("Agriculture", "Infrastructure", "Pharma", "Trading"))
        money = luck.randrange(100, 900), luck.randrange(500, 9000)
        figures = reading(2.4, 1.4), reading(0.6, 3), reading(2.2, 1.3), reading(0, 15)
        outcome = "defaulted" if luck.random() < strain**2 else "repaid"
        return f"B{number}", sector, *money, *figures, int(reading(820, 620)), outcome

    header = (EXAMPLES / "credit/loans.csv").read_text().partition("\n")[0]
    table = _table(folder / "loans.csv", header, map(loan, range(count)))
    return Files([table], EXAMPLES / "credit/map.toml")


def ledger(luck: random.Random, count: int, folder: Path) -> Files:
    """In AMLSim's columns and proportions. The bad accounts, one in eleven, pay in rings."""
    accounts = range(count // ROWS_AN_ACCOUNT)
    bad = luck.sample(accounts, len(accounts) // 11 // _SCHEME_SIZE * _SCHEME_SIZE)
    rings = [bad[start : start + _SCHEME_SIZE] for start in range(0, len(bad), _SCHEME_SIZE)]
    pairs = [(ring[index - 1], payee) for ring in rings for index, payee in enumerate(ring)]
    labelled = set(bad)
    while len(pairs) < count:
        if not labelled.issuperset(pair := luck.sample(accounts, 2)):
            pairs.append(pair)
    days = sorted(luck.randrange(1, 150) for _ in pairs)
    luck.shuffle(pairs)
    rows = (
        (*pair, round(luck.uniform(50, 500), 2), day) for pair, day in zip(pairs, days, strict=True)
    )
    people = ((n, int(n in labelled), round(luck.uniform(100, 200), 2)) for n in accounts)
    tables = [
        _table(folder / "accounts.csv", "nodeid,isFraud,init_balance", people),
        _table(folder / "transactions.csv", "sourceNodeId,targetNodeId,value,time", rows),
    ]
    return Files(tables, EXAMPLES / "amlsim.toml")


def mail(luck: random.Random, count: int, folder: Path) -> Files:
    def firm(trade: str) -> str:
        return f"{''.join(luck.choices(_SYLLABLES, k=5)).title()} {trade}"

    box, answers = mailbox.mbox(folder / "mail.mbox"), []
    for number in range(count):
        kind = luck.choice(list(_COMPLAINTS))
        supplier, buyer, invoice = firm("Looms"), firm("Apparel Ltd"), f"INV-{number}"
        owed = luck.randrange(20, 900) * 1000
        paid = owed // 2 if kind == "part paid" else 0
        accepted = datetime.date(2024, 1, 1) + datetime.timedelta(luck.randrange(300))
        due = accepted + datetime.timedelta(30)
        sent = datetime.datetime.combine(due, datetime.time(10), datetime.UTC)
        message = EmailMessage()
        message["Message-ID"], message["Subject"] = f"<{number}@mail.example>", f"Invoice {invoice}"
        message["Date"] = format_datetime(sent + datetime.timedelta(luck.randrange(20, 120)))
        message.set_content(
            f"Dear Sir,\n\nWe billed {buyer} ₹{owed + paid:,} under invoice {invoice}. The goods"
            f" were delivered on {accepted:%d/%m/%Y}. The order allows 30 days from delivery.\n\n"
            f"{_COMPLAINTS[kind]} ₹{owed:,} is still owed.\n\nRegards,\n{supplier}\n"
        )
        box.add(message)
        case = f"{number}@mail.example", kind, supplier, buyer, invoice, owed, paid or ""
        standing = "small", f"UDYAM-MH-01-{number:07}", "e-way bill"
        answers.append((*case, accepted, due, 30, *standing))
    box.close()
    header = (EXAMPLES / "dispute/answers.csv").read_text().partition("\n")[0]
    table = _table(folder / "answers.csv", header, answers)
    return Files([folder / "mail.mbox", table], EXAMPLES / "dispute/map.toml")
