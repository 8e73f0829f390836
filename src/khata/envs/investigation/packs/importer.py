"""Accounts, transactions and known bad accounts into a case pack."""

import json
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from khata.core.errors import UsageError
from khata.core.packs import SPLITS
from khata.core.validation import clip
from khata.envs.investigation.packs.cutting import Cut, Cutter
from khata.envs.investigation.packs.maps import LedgerMap, draft_map
from khata.envs.investigation.packs.reading import Records, read_records
from khata.envs.investigation.packs.source import CASTS, LARGEST_SCHEME, PAIR_BASE, PROFILE, TASK
from khata.importing.build import Importer
from khata.importing.giveaways import refuse_giveaway
from khata.importing.report import Report
from khata.importing.splits import assign_splits, stable_hash

MOST_TYPES = 30
_FEW_CASES = 30


class LedgerImporter(Importer[LedgerMap]):
    map_class = LedgerMap

    def draft(self, files: Sequence[Path]) -> str:
        return draft_map(files)

    def build(
        self, files: Sequence[Path], fields: LedgerMap, database: sqlite3.Connection, report: Report
    ) -> dict[str, Any]:
        records = read_records(files, fields, report)
        accounts, rows = _numbered(records)
        if len(idle := records.labels.filter("bad").join(accounts, "id", "anti")):
            report.notes.append(
                f"Bad accounts that no transaction names: {len(idle):,}, such as"
                f" {clip(idle['id'].sort()[0])!r}. Check that the files write ids alike."
            )
        _refuse_giveaways(accounts, rows, fields)
        types = _store_cases(database, accounts, _cut(accounts, rows, report), report)
        _store_ledger(database, accounts, rows)
        days = rows["moment"].dt.date()
        return {
            "tasks": [TASK],
            "case_types": types,
            "first_day": str(days.min()),
            "last_day": str(days.max()),
            "case_counts": dict(database.execute("SELECT split, count(*) FROM cases GROUP BY 1")),
        }


def _numbered(records: Records) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every account that has a transaction, and the transactions, in an order of their own."""
    rows, profiles, labels = records
    ids = pl.concat([rows["payer"], rows["payee"]]).unique().sort().alias("id")
    labels = labels.with_columns(innocent=pl.col("bad").not_().fill_null(False))
    accounts = (
        ids.to_frame()
        .with_row_index("number")
        .join(profiles, "id", "left")
        .join(labels, "id", "left")
        .with_columns(pl.col("bad").fill_null(False), pl.col("innocent").fill_null(True))
        .sort("number")
    )
    numbers = pl.col("payer", "payee").cast(pl.Enum(ids)).to_physical().cast(pl.Int64)
    return accounts, rows.with_columns(numbers).sort(pl.all())


def _refuse_giveaways(accounts: pl.DataFrame, rows: pl.DataFrame, fields: LedgerMap) -> None:
    for name, column in fields.accounts or ():
        if column and name != "id":  # ids are never shown
            refuse_giveaway(column.column, accounts[name], accounts["bad"])
    # Amounts and dates are what an analyst judges by. `khata check` says if they tell too much.
    paying, paid = (accounts["bad"].gather(rows[end]) for end in ("payer", "payee"))
    mapped = fields.transactions
    for name, column in (
        ("memo", mapped.memo),
        ("merchant", mapped.merchant),
        ("region", mapped.region),
        ("status", mapped.declined),
    ):
        if column:
            refuse_giveaway(column.column, rows[name], paying & paid)
            refuse_giveaway(column.column, rows[name], paying | paid)


def _cut(accounts: pl.DataFrame, rows: pl.DataFrame, report: Report) -> list[Cut]:
    ends = rows["payer"].to_numpy(), rows["payee"].to_numpy()
    cutter = Cutter(ends, accounts["bad"].to_numpy(), accounts["innocent"].to_numpy())
    bad = accounts.filter("bad")
    schemes = bad.drop_nulls("scheme").group_by("scheme", maintain_order=True).agg("number")
    small = schemes.filter(pl.col("number").list.len() <= LARGEST_SCHEME)
    # A larger scheme is cut into parts, like accounts that no label groups.
    loose = bad.join(small, "scheme", "anti", maintain_order="left")["number"]
    casts = [*small["number"].to_list(), *cutter.groups(loose)]
    cuts = [cut for cut in map(cutter.cut, casts) if cut]
    used = sum(len(cut.casts[0]) for cut in cuts)
    report.notes.append(
        f"{used:,} of the {len(bad):,} bad accounts that have transactions are in a case. Accounts"
        " with no label are taken as innocent."
    )
    return cuts


def _store_cases(
    database: sqlite3.Connection, accounts: pl.DataFrame, cuts: list[Cut], report: Report
) -> list[str]:
    """Gives the types that the cases have."""
    bad = accounts.filter("bad").select("number", "id", "suspect", "case_type")
    labels = {row["number"]: row for row in bad.iter_rows(named=True)}
    cases = []
    for cut in cuts:
        members = [labels[number] for number in cut.casts[0]]
        suspects = [member["number"] for member in members if member["suspect"]]
        types = {member["case_type"] for member in members}
        cases.append(
            (
                min(member["id"] for member in members),
                suspects[0] if len(suspects) == 1 else None,
                types.pop() if len(types) == 1 else None,
                json.dumps(cut, separators=(",", ":")),
            )
        )
    known_types = sorted({case_type for _, _, case_type, _ in cases if case_type})
    if len(known_types) > MOST_TYPES:
        raise UsageError(f"case_type has {len(known_types)} values, and the limit is {MOST_TYPES}.")
    if len(cases) < len(SPLITS):
        raise UsageError(
            f"Too few cases: {len(cases)}, and at least {len(SPLITS)} are needed. Each takes a"
            f" group of bad accounts and {CASTS - 1} groups of innocent ones. Check [labels]."
        )
    splits = assign_splits(key for key, *_ in cases)
    database.execute(
        "CREATE TABLE cases (split TEXT, place INTEGER, suspect INTEGER, case_type TEXT, cut TEXT,"
        " PRIMARY KEY (split, place))"
    )
    cases.sort(key=lambda case: stable_hash(case[0]))
    for split in SPLITS:
        own = [rest for key, *rest in cases if splits[key] == split]
        rows = [(split, place, *rest) for place, rest in enumerate(own)]
        database.executemany("INSERT INTO cases VALUES (?, ?, ?, ?, ?)", rows)
        few = ", too few for scores to say much" if len(own) < _FEW_CASES else ""
        report.notes.append(f"{split}: {len(own):,} case{'s' * (len(own) != 1)}{few}")
    return known_types


def _store_ledger(database: sqlite3.Connection, accounts: pl.DataFrame, rows: pl.DataFrame) -> None:
    shuffle = np.random.RandomState(0).permutation  # its stream is the same in every NumPy
    devices = accounts["device_id"].drop_nulls().unique().sort()
    serials = pl.Series(shuffle(len(devices)) + 1000).cast(pl.String)
    stored = accounts.with_columns(
        pl.col("device_id").replace_strict(
            devices, "D" + serials, default=None, return_dtype=pl.String
        ),
        pl.col("registration_date").cast(pl.String),
    ).select("number", "id", *PROFILE)
    columns = ", ".join(f"{name} {'NUMERIC' if name == 'balance' else 'TEXT'}" for name in PROFILE)
    database.execute(f"CREATE TABLE accounts (number INTEGER PRIMARY KEY, id TEXT, {columns})")
    _insert(database, "accounts", stored)

    ends = "payer", "payee"
    timed = bool((rows["moment"] != rows["moment"].dt.truncate("1d")).any())
    stored = rows.select(
        pair=pl.min_horizontal(ends) * PAIR_BASE + pl.max_horizontal(ends),
        serial=pl.Series(shuffle(len(rows)) + 1000),
        payer="payer",
        payee="payee",
        amount="amount",
        date=pl.col("moment").dt.date().cast(pl.String),
        time=pl.col("moment").dt.to_string("%H:%M") if timed else pl.lit(None, pl.String),
        merchant="merchant",
        region="region",
        status="status",
        memo="memo",
    )
    # Stored in the order of the key, so two accounts' dealings are one short read.
    database.execute(
        "CREATE TABLE transactions (pair INTEGER, serial INTEGER, payer INTEGER, payee INTEGER,"
        " amount NUMERIC, date TEXT, time TEXT, merchant TEXT, region TEXT, status TEXT, memo TEXT,"
        " PRIMARY KEY (pair, serial)) WITHOUT ROWID"
    )
    _insert(database, "transactions", stored.sort("pair", "serial"))


def _insert(database: sqlite3.Connection, table: str, frame: pl.DataFrame) -> None:
    slots = ", ".join("?" * frame.width)
    database.executemany(f"INSERT INTO {table} VALUES ({slots})", frame.iter_rows())
