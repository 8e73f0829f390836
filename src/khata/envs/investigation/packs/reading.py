"""A user's files as three tables: transactions, accounts and labels."""

import ipaddress
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from khata.core.errors import UsageError
from khata.core.validation import clip
from khata.envs.investigation.case import COMPLETED, DECLINED, NO_CRIME
from khata.envs.investigation.packs.maps import Accounts, Labels, LedgerMap, Transactions
from khata.importing.dates import read_moments
from khata.importing.maps import Column, Flag, Format, Section, headers_in
from khata.importing.report import Report
from khata.importing.tables import Table

_LONGEST_TEXT = 80
_LAST_DAY = 100_000
_LARGEST_SUM = 1e15


class Records(NamedTuple):
    transactions: pl.DataFrame
    accounts: pl.DataFrame
    labels: pl.DataFrame
    """`bad` is null for an account whose label could not be read. No case may hold it."""


def read_records(files: Sequence[Path], fields: LedgerMap, report: Report) -> Records:
    tables = [Table(path, headers_in(fields), fields.format, report) for path in files]
    ledgers = _fitting(tables, fields.transactions, "transactions")
    others = [table for table in tables if table not in ledgers]
    holders = _fitting(others, fields.accounts, "accounts") if fields.accounts else []
    lists = [table for table in others if table not in holders]
    # The accounts' own file can hold the labels, but only if a column says which are bad.
    labelled = _fitting(lists or holders * bool(fields.labels.bad), fields.labels, "labels")
    if unused := [table for table in lists if table not in labelled]:
        raise UsageError(f"{unused[0].path} fits no section of the map. Leave it out.")
    for section, found in (("accounts", holders), ("labels", labelled)):
        if len(found) > 1:
            names = " and ".join(str(table.path) for table in found)
            raise UsageError(f"{names} each fit [{section}] in the map, and only one file may.")

    accounts = _accounts(holders[0] if holders else None, fields.accounts)
    labels = _labels(labelled[0], fields.labels)
    if holders:
        accounts = accounts.filter(holders[0].kept)
        if accounts.is_empty():
            raise UsageError(f"No account in {holders[0].path} could be used.")
    rows = pl.concat(_transactions(table, fields.transactions) for table in ledgers)
    if rows.is_empty():
        raise UsageError(f"No transaction in {ledgers[0].path} could be used.")
    if fields.transactions.id and len(unique := rows.unique()) < len(rows):
        report.notes.append(f"{len(rows) - len(unique):,} transactions stand in several files.")
        rows = unique
    return Records(rows.drop("id"), accounts, labels)


def _fitting(tables: list[Table], section: Section, name: str) -> list[Table]:
    wanted = headers_in(section)
    if found := [table for table in tables if all(map(table.has, wanted))]:
        return found
    if not tables:
        raise UsageError(f"No file is left for [{name}] in the map: {', '.join(wanted)}.")
    nearest = max(tables, key=lambda table: sum(map(table.has, wanted)))
    lacking = next(header for header in wanted if not nearest.has(header))
    raise UsageError(
        f"No file fits [{name}] in the map. The nearest, {nearest.path}, has no column"
        f" {lacking!r}. It has: {clip(', '.join(nearest.headers), 400)}."
    )


def _nulls(table: Table, kind: type[pl.DataType] = pl.String) -> pl.Series:
    return pl.repeat(None, len(table), dtype=kind, eager=True)


def _ids(table: Table, column: Column) -> pl.Series:
    return table.require(column, table.text(column)).str.to_uppercase()


def _words(table: Table, column: Column | None) -> pl.Series:
    """Text on one line, so that a cell cannot pass for further rows in a prompt."""
    text = table.text(column) if column else _nulls(table)
    return text.str.replace_all(r"[\s\p{Cc}]+", " ").str.slice(0, _LONGEST_TEXT)


def _flags(table: Table, column: Flag | None) -> pl.Series:
    return table.flags(column) if column else _nulls(table, pl.Boolean)


def _refuse_twins(table: Table, frame: pl.DataFrame, key: str, column: Column) -> None:
    """Of rows with one id, keep the first if they all agree, and none if they do not."""
    alone = pl.struct(pl.all()).is_first_distinct()
    firsts = frame.select(alone).to_series()
    disputed = frame.filter(firsts).filter(pl.col(key).is_duplicated())[key]
    ids = frame[key]
    table.refuse(ids.is_in(disputed.implode()), f"{column.column} {{}} has rows that differ", ids)
    table.refuse(~firsts, "it repeats an earlier row")


def _transactions(table: Table, fields: Transactions) -> pl.DataFrame:
    payer, payee = _ids(table, fields.from_account), _ids(table, fields.to_account)
    table.refuse(payer == payee, "the account {} pays itself", payer)
    amount = table.require(fields.amount, table.numbers(fields.amount, "rupees"))
    outside = (amount < 0) | (amount > _LARGEST_SUM)
    table.refuse(outside, f"{fields.amount.column} {{}} is negative or too large", amount)
    statuses = {True: DECLINED, False: COMPLETED}
    frame = pl.DataFrame(
        {
            "payer": payer,
            "payee": payee,
            "moment": _moments(table, fields),
            "amount": amount.round(2),
            "merchant": _words(table, fields.merchant),
            "region": _words(table, fields.region),
            "status": _flags(table, fields.declined).replace_strict(
                statuses, default=None, return_dtype=pl.String
            ),
            "memo": _words(table, fields.memo),
            "id": _ids(table, fields.id) if fields.id else _nulls(table),
        }
    )
    if fields.id:  # with no id, two equal rows may well be two payments
        _refuse_twins(table, frame, "id", fields.id)
    return frame.filter(table.kept)


def _moments(table: Table, fields: Transactions) -> pl.Series:
    if fields.date:
        moments = table.require(fields.date, table.moments(fields.date))
    else:
        assert fields.day  # the map has one or the other
        days = table.require(fields.day, table.numbers(fields.day))
        odd = (days % 1 != 0) | (days.abs() > _LAST_DAY)
        table.refuse(odd, f"{fields.day.column} {{}} is not a day number", days)
        since = pl.duration(days=pl.lit(days.set(odd.fill_null(False), None).cast(pl.Int64)))
        moments = pl.select(pl.lit(fields.day_zero).cast(pl.Datetime) + since).to_series()
    if not fields.time:
        return moments
    cells = table.text(fields.time)
    timed = read_moments(moments.dt.to_string("%Y-%m-%d ") + cells, Format()).values
    table.refuse(
        cells.is_not_null() & timed.is_null(), f"{fields.time.column} {{}} is not a time", cells
    )
    return timed.fill_null(moments)


def _subnet(address: str | None) -> str | None:
    try:
        parsed = ipaddress.ip_address(address or "")
    except ValueError:
        return None
    return str(ipaddress.ip_network((parsed, 24 if parsed.version == 4 else 64), strict=False))


def _accounts(table: Table | None, fields: Accounts | None) -> pl.DataFrame:
    if not (table and fields):
        schema = dict.fromkeys((*Accounts.model_fields, "subnet"), pl.String)
        return pl.DataFrame(schema=schema)
    opened = fields.registration_date
    columns = {name: _words(table, column) for name, column in fields} | {
        "id": _ids(table, fields.id),
        "device_id": _words(table, fields.device_id).str.to_uppercase(),
        "balance": table.numbers(fields.balance, "rupees").round(2)
        if fields.balance
        else _nulls(table, pl.Float64),
        "registration_date": table.moments(opened).dt.date() if opened else _nulls(table),
    }
    addresses = columns["ip_address"]
    columns["subnet"] = pl.Series([a and _subnet(a) for a in addresses], dtype=pl.String)
    unread = addresses.is_not_null() & columns["subnet"].is_null()
    table.refuse(unread, "{} is not an IP address", addresses)
    frame = pl.DataFrame(columns)
    _refuse_twins(table, frame, "id", fields.id)
    return frame


def _labels(table: Table, fields: Labels) -> pl.DataFrame:
    words = _words(table, fields.case_type).str.to_lowercase().str.strip_chars(" .")
    frame = pl.DataFrame(
        {
            "id": _ids(table, fields.account),
            "bad": table.require(fields.bad, table.flags(fields.bad))
            if fields.bad
            else pl.repeat(True, len(table), eager=True),
            "scheme": _words(table, fields.scheme).str.to_uppercase(),
            "suspect": _flags(table, fields.suspect),
            "case_type": words.str.replace_all(r"[\s-]+", "_"),
        }
    )
    table.refuse(frame["bad"] & (frame["case_type"] == NO_CRIME), "it is both bad and no_crime")
    _refuse_twins(table, frame, "id", fields.account)
    return frame.select("id").drop_nulls().unique().join(frame.filter(table.kept), "id", "left")
