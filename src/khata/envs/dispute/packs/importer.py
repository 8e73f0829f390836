"""Emails and their answers into a case pack."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
from scipy.cluster.hierarchy import DisjointSet

from khata.core.errors import UsageError
from khata.core.packs import SPLITS
from khata.envs.dispute.case import LABELS, act_covers, last_day_to_pay
from khata.envs.dispute.packs.answers import MailMap, read_answers
from khata.envs.dispute.packs.mail import Mail, is_mail, name_key, read_mail
from khata.envs.dispute.rates import BANK_RATE
from khata.envs.dispute.values.names import parse_name
from khata.importing.build import Importer
from khata.importing.giveaways import refuse_giveaway
from khata.importing.maps import Format, draft_line, guess
from khata.importing.numbers import money_unit_in
from khata.importing.report import Report
from khata.importing.splits import assign_splits, stable_hash
from khata.importing.tables import Table

Row = dict[str, Any]

_ALSO_CALLED = {
    "email": ("message id", "id", "file", "file name", "email id", "message"),
    "label": ("dispute type", "type", "category", "class"),
    "claimant": ("supplier", "seller", "creditor", "vendor"),
    "opponent": ("buyer", "customer", "debtor"),
    "amount": ("amount owed", "amount due", "owed", "balance", "outstanding"),
    "due_date": ("due", "due on"),
    "invoice_no": ("invoice", "invoice number", "bill no"),
    "accepted_on": ("accepted", "acceptance date", "delivered on", "delivery date"),
    "written_term_days": ("written term", "term", "credit days"),
    "supplier_class": ("msme class", "enterprise class"),
    "udyam_registration": ("udyam", "udyam no", "registration"),
    "evidence": ("documents",),
    "paid": ("amount paid", "received"),
}
_NOTES = {
    "email": "a Message-ID, an .eml file's name or a JSON line's id",
    "label": 'for your own words: { column = "...", values = { late = "delayed_payment" } }',
    "amount": "what is still owed",
    "evidence": "documents, parted by semicolons",
}


class MailImporter(Importer[MailMap]):
    map_class = MailMap

    def draft(self, files: Sequence[Path]) -> str:
        headers = Table(_table_among(files), (), Format(), Report()).headers
        lines = ["# Check each line.", 'show = ["Subject"]  # add "From" and "To" to show them']
        for name, others in _ALSO_CALLED.items():
            header = guess(headers, (name, *others))
            unit = f'unit = "{money_unit_in(header)}"' if name in ("amount", "paid") else ""
            lines.append(draft_line(name, header, unit, _NOTES.get(name, "")))
        return "\n".join(lines) + "\n"

    def build(
        self, files: Sequence[Path], fields: MailMap, database: sqlite3.Connection, report: Report
    ) -> dict[str, Any]:
        table, answers = read_answers(_table_among(files), fields, report)
        mails = read_mail(list(filter(is_mail, files)), fields.show, fields.format, report)
        rows = _joined(table, answers, mails)
        splits = _split(rows, report)
        if fields.label:
            subjects = pl.Series([row["subject"].lower() for row in rows])
            for label in LABELS:
                has_label = pl.Series([row["dispute_type"] == label for row in rows])
                refuse_giveaway("Subject (see `show`)", subjects, has_label)

        database.execute(
            "CREATE TABLE cases (split TEXT, position INTEGER, record TEXT,"
            " PRIMARY KEY (split, position)) WITHOUT ROWID"
        )
        sizes: Counter[str] = Counter()
        for split, row in zip(splits, rows, strict=True):
            record = json.dumps(row, sort_keys=True, default=str)
            database.execute("INSERT INTO cases VALUES (?, ?, ?)", (split, sizes[split], record))
            sizes[split] += 1
        report.notes.append(", ".join(f"{split}: {sizes[split]:,} cases" for split in SPLITS))

        lacking = fields.lacking()
        report.notes += [
            f"dispute/{task} is left out, as the map lacks {', '.join(names)}."
            for task, names in lacking.items()
            if names
        ]
        if not lacking["extract_facts"]:
            _note_unnamed(rows, report)
        return {
            "tasks": [f"dispute/{task}" for task, names in lacking.items() if not names],
            "sizes": {split: sizes[split] for split in SPLITS},
            "interest_days": [] if lacking["chain"] else _interest_days(rows, report),
        }


def _table_among(files: Sequence[Path]) -> Path:
    tables = [path for path in files if not is_mail(path)]
    if len(tables) != 1 or len(files) < 2:
        raise UsageError(
            "Give one table of answers (CSV, Excel or Parquet) and the mail: .eml files or a"
            " folder of them, .mbox or .jsonl."
        )
    return tables[0]


def _joined(table: Table, answers: pl.DataFrame, mails: list[Mail]) -> list[Row]:
    """Each usable row with its email, in an order that depends on the text alone."""
    by_name: dict[str, list[Mail]] = defaultdict(list)
    for mail in mails:
        for name in mail.names:
            by_name[name].append(mail)
    rows = answers.to_dicts()
    named = [by_name.get(name_key(row.pop("email")), []) for row in rows]

    def refuse(marks: list[bool], reason: str) -> None:
        table.refuse(pl.Series(marks, dtype=pl.Boolean), reason, answers["email"])

    refuse([not found for found in named], "no readable email is called {}")
    refuse([len({mail.email for mail in found}) > 1 for found in named], "two emails are called {}")
    for row, found in zip(rows, named, strict=True):
        email = found[0].email if found else None
        row |= {"subject": email.subject, "body": email.body, "as_of": email.date} if email else {}
    days = [(row.get("due_date"), row.get("as_of")) for row in rows]
    refuse(
        [bool(due and sent and due > sent) for due, sent in days], "{} was sent before it fell due"
    )
    texts = [f"{row.get('subject')} {row.get('body')}".lower() for row in rows]
    refuse([any(label in text for label in LABELS) for text in texts], "{} has a label in its text")

    versions = defaultdict(list)
    for index in table.kept.arg_true():
        versions[rows[index]["body"]].append(index)
    clashes: set[int] = set()
    copies: set[int] = set()
    for first, *others in versions.values():
        copies.update(others)
        if any(rows[other] != rows[first] for other in others):
            clashes.update((first, *others))
    refuse([i in clashes for i in range(len(rows))], "the text of {} has two sets of answers")
    refuse([i in copies for i in range(len(rows))], "the text of {} is that of an earlier row")

    kept = table.kept.arg_true().to_list()
    used = {id(named[index][0]) for index in kept}
    for mail in mails:
        if id(mail) not in used:
            mail.refuse("no usable row of answers names it")
    return sorted((rows[index] for index in kept), key=lambda row: stable_hash(row["body"]))


def _split(rows: list[Row], report: Report) -> list[str]:
    """Cases that share a firm, on either side, share a split."""
    keys = _groups(rows, ("claimant", "opponent"))
    if rows and "opponent" in rows[0] and 2 * max(Counter(keys).values()) > len(rows):
        keys = _groups(rows, ("opponent",))
        report.notes.append(
            "Most cases are linked by their suppliers, as in one firm's own mailbox, so only buyers"
            " are kept to one split. A supplier may be in all three."
        )
    if rows and "opponent" not in rows[0]:
        report.notes.append("With no opponent in the map, a buyer may be in more than one split.")
    labels = [row.get("dispute_type") for row in rows]
    strata = [
        [key for key, own in zip(keys, labels, strict=True) if own == label]
        for label in (*LABELS, None)
    ]
    splits = assign_splits(*strata)
    if len(set(splits.values())) < len(SPLITS):
        raise UsageError(
            f"Too few cases: {len(rows)} are usable, from {len(splits)} unrelated buyers. It takes"
            " three with one label to fill train, dev and test."
        )
    return [splits[key] for key in keys]


def _groups(rows: list[Row], sides: tuple[str, ...]) -> list[str]:
    members = [
        [parse_name(r[side]).core for side in sides if side in r] or [r["body"]] for r in rows
    ]
    linked = DisjointSet(name for names in members for name in names)
    for names in members:
        linked.merge(names[0], names[-1])
    first = {name: min(group) for group in linked.subsets() for name in group}
    return [first[names[0]] for names in members]


def _note_unnamed(rows: list[Row], report: Report) -> None:
    unnamed = 0
    for row in rows:
        letters = "".join(filter(str.isalnum, f"{row['subject']}{row['body']}".lower()))
        unnamed += any(parse_name(row[s]).core[:6] not in letters for s in ("claimant", "opponent"))
    if unnamed:
        report.notes.append(
            f"In {unnamed:,} emails a party seems not to be named, so no agent can extract it. If"
            ' the headers name it, set show = ["Subject", "From", "To"].'
        )


def _interest_days(rows: list[Row], report: Report) -> list[str]:
    """The first and the last day for which a letter needs the Bank Rate."""
    covered = [row for row in rows if act_covers(row["supplier_class"], row["udyam_registration"])]
    days = [row["as_of"] for row in covered]
    days += [
        min(row["as_of"], last_day_to_pay(row["accepted_on"], row["written_term_days"]))
        for row in covered
    ]
    if days and not BANK_RATE.covers(min(days), max(days)):
        report.notes.append(
            f"The letters need the Bank Rate from {min(days)} to {max(days)}, which is more than is"
            " built in. Play them with --option bank_rates=FILE."
        )
    return [str(min(days)), str(max(days))] if days else []
