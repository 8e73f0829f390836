"""The table of right answers, and the map of its columns."""

from pathlib import Path
from typing import Literal, Self, get_args

import polars as pl
from pydantic import model_validator

from khata.envs.dispute.case import LABELS, Label, SupplierClass
from khata.envs.dispute.interest import MAX_PRINCIPAL
from khata.envs.dispute.values.names import same_firm
from khata.importing.maps import Column, Map, Measure, header_key, headers_in
from khata.importing.report import Report
from khata.importing.tables import Table

_LONGEST_CELL = 200
_LONGEST_TERM = 3650
_DEBT = ("claimant", "opponent", "amount", "due_date")
_PARTICULARS = (
    "invoice_no",
    "accepted_on",
    "written_term_days",
    "supplier_class",
    "udyam_registration",
)


class LabelColumn(Column):
    values: dict[str, Label] = {}  # noqa: RUF012 (Pydantic copies it)
    """The user's own words for the labels."""


class MailMap(Map):
    email: Column
    show: tuple[Literal["Subject", "From", "To"], ...] = ("Subject",)
    label: LabelColumn | None = None
    claimant: Column | None = None
    opponent: Column | None = None
    amount: Measure | None = None
    due_date: Column | None = None
    invoice_no: Column | None = None
    accepted_on: Column | None = None
    written_term_days: Measure | None = None
    supplier_class: Column | None = None
    udyam_registration: Column | None = None
    evidence: Column | None = None
    paid: Measure | None = None

    def lacking(self) -> dict[str, list[str]]:
        """For each task, the fields that it needs and the map does not have."""
        whole = ("label", *_DEBT, *_PARTICULARS)
        needs = {
            "classify_dispute": ("label",),
            "extract_facts": _DEBT,
            "draft_demand_letter": whole,
            "chain": whole,
        }
        return {task: [n for n in names if not getattr(self, n)] for task, names in needs.items()}

    @model_validator(mode="after")
    def _serves_a_task(self) -> Self:
        if all(self.lacking().values()):
            raise ValueError(f"map either label, or all of {', '.join(_DEBT)}")
        return self


def read_answers(path: Path, fields: MailMap, report: Report) -> tuple[Table, pl.DataFrame]:
    """Every row, refused or not, with a column for each mapped field."""
    table = Table(path, headers_in(fields), fields.format, report)
    table.refuse_repeats()
    columns = {"email": table.require(fields.email, table.text(fields.email))}

    def read(name: str, column: Column, values: pl.Series, required: bool = True) -> None:
        columns[name] = table.require(column, values) if required else values

    if fields.label:
        meanings: dict[str, str] = {label: label for label in LABELS}
        meanings.update(fields.label.values)
        read("dispute_type", fields.label, _choice(table, fields.label, meanings))
    if fields.supplier_class:
        classes = {name: name for name in get_args(SupplierClass)}
        classes |= {f"{name} enterprise": name for name in classes}
        read(
            "supplier_class", fields.supplier_class, _choice(table, fields.supplier_class, classes)
        )
    for name in ("claimant", "opponent", "invoice_no", "udyam_registration", "evidence"):
        if column := getattr(fields, name):
            text = table.text(column).str.replace_all(r"\s+", " ")
            too_long = text.str.len_chars() > _LONGEST_CELL
            table.refuse(too_long, f"{column.column} is over {_LONGEST_CELL} characters long")
            read(name, column, text, required=name not in ("udyam_registration", "evidence"))
    for name in ("due_date", "accepted_on"):
        if column := getattr(fields, name):
            read(name, column, table.moments(column).dt.date())
    for name, least in (("amount", 0.01), ("paid", 0)):
        if column := getattr(fields, name):
            rupees = table.numbers(column, "rupees").round(2)
            outside = ~rupees.is_between(least, MAX_PRINCIPAL)
            table.refuse(outside, f"{column.column} {{}} is out of range", table.text(column))
            read(name, column, rupees, required=name == "amount")
    if column := fields.written_term_days:
        days = table.numbers(column)
        odd = (days != days.round()) | ~days.is_between(0, _LONGEST_TERM)
        table.refuse(odd, f"{column.column} {{}} is not a number of days", table.text(column))
        read("written_term_days", column, days.cast(pl.Int64, strict=False), required=False)

    answers = pl.DataFrame(columns)
    _refuse_contradictions(table, answers, fields)
    return table, answers


def _choice(table: Table, column: Column, meanings: dict[str, str]) -> pl.Series:
    cells, by_key = table.text(column), {header_key(k): v for k, v in meanings.items()}
    values = pl.Series([by_key.get(header_key(cell or "")) for cell in cells], dtype=pl.String)
    known = ", ".join(dict.fromkeys(meanings.values()))
    table.refuse(cells.is_not_null() & values.is_null(), f"{{}} is none of {known}", cells)
    return values


def _refuse_contradictions(table: Table, answers: pl.DataFrame, fields: MailMap) -> None:
    if fields.claimant and fields.opponent:
        same = map(same_firm, answers["claimant"], answers["opponent"])
        table.refuse(pl.Series(list(same), dtype=pl.Boolean), "it has one firm on both sides")
    if fields.due_date and fields.accepted_on:
        early = answers["due_date"] < answers["accepted_on"]
        table.refuse(early, "it fell due before the goods were accepted")
    if fields.udyam_registration:
        # Any text counts as registered, so "no" must not pass for a number.
        numbers = answers["udyam_registration"]
        reason = "{} is not a registration number; leave it blank where there is none"
        table.refuse(~numbers.str.contains(r"\d.*\d"), reason, numbers)
