"""A table of past loans, with their outcomes, into a case pack."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import polars as pl
from pydantic import model_validator

from khata.core.errors import UsageError
from khata.core.packs import SPLITS
from khata.core.validation import clip
from khata.envs.credit.kernel.layout import STEPS
from khata.envs.credit.packs.fields import FIELDS
from khata.envs.credit.review import RUPEES_PER_CRORE
from khata.importing.build import Importer
from khata.importing.giveaways import refuse_giveaway
from khata.importing.maps import (
    Column,
    Flag,
    Format,
    Map,
    Measure,
    Unit,
    draft_line,
    guess,
    headers_in,
)
from khata.importing.numbers import money_unit_in
from khata.importing.report import Report
from khata.importing.splits import assign_splits, stable_hash
from khata.importing.tables import Table

MAX_LOANS = 500_000
_FEWEST = 5  # firms of each outcome, so that every split has one
_UNITS: dict[str, tuple[Unit, ...]] = {
    "money": ("rupees", "thousand", "lakh", "million", "crore"),
    "percent": ("percent", "fraction"),
    "number": ("number", "percent", "fraction"),
}
_TO_STORED = {"money": 1 / RUPEES_PER_CRORE, "percent": 100.0, "number": 1.0}
_HIGHEST = {
    "cheque_bounces": 100, "gst_compliance": 100, "related_party": 100, "adverse_media": 1,
    "din_score": 1, "circular_trading": 1, "factory_operating": 1, "succession_risk": 1,
    "sector_risk": 1, "management_stability": 1,
}  # fmt: skip
_LARGEST = 1e12
# A figure with a hard rule is rounded toward its breach, so that 0.996 does not pass as 1.00.
_ROUND_DOWN = ("dscr", "din_score", "gst_compliance")
_ROUND_UP = ("cheque_bounces", "adverse_media")
_OUTCOME_HEADERS = ("defaulted", "default", "outcome", "class", "status", "npa", "bad", "label")
_ID_HEADERS = ("borrower id", "firm id", "customer id", "company id", "borrower", "pan", "id")


class Source(Measure):
    per: Column | None = None
    """Divide by this column, which is in the same unit."""


class LoanMap(Map):
    defaulted: Flag
    firm: Column | None = None
    sector: Column | None = None
    fields: dict[str, Source]

    @model_validator(mode="after")
    def _known_fields(self) -> Self:
        if not self.fields:
            raise ValueError("[fields] must map at least one column")
        for name, source in self.fields.items():
            if name not in FIELDS:
                raise ValueError(f"there is no field {clip(name)!r}; use {', '.join(FIELDS)}")
            units = _UNITS[FIELDS[name].kind]
            if source.per and FIELDS[name].kind == "money":
                raise ValueError(f"{name} is a sum of money, so it cannot be a ratio of columns")
            if source.unit and source.unit not in units and not source.per:
                raise ValueError(f"the unit of {name} must be one of {', '.join(units)}")
            if FIELDS[name].kind == "money" and not source.unit:
                raise ValueError(f"{name} needs a unit, one of {', '.join(units)}")
        return self


class LoanImporter(Importer[LoanMap]):
    map_class = LoanMap

    def draft(self, files: Sequence[Path]) -> str:
        headers = Table(files[0], (), Format(), Report()).headers
        lines = [
            "# Check each line. Map only what was known before the loan was made.",
            draft_line(
                "defaulted",
                guess(headers, _OUTCOME_HEADERS),
                'yes = ["1", "yes", "true", "defaulted"], no = ["0", "no", "false", "repaid"]',
            ),
            draft_line("firm", guess(headers, _ID_HEADERS), note="keeps a firm in one split"),
            draft_line("sector", guess(headers, ("sector", "industry"))),
            "\n[fields]",
        ]
        for name, field in FIELDS.items():
            header = guess(headers, (name, field.label, *field.also_called))
            unit = {"money": money_unit_in(header), "percent": "percent"}.get(field.kind)
            lines.append(draft_line(name, header, f'unit = "{unit}"' if unit else ""))
        return "\n".join(lines) + "\n"

    def build(
        self, files: Sequence[Path], fields: LoanMap, database: sqlite3.Connection, report: Report
    ) -> dict[str, Any]:
        loans = pl.concat(_read(path, fields, report) for path in files)
        _require_size(len(loans), "The table")
        known = [name for name in FIELDS if name in fields.fields]
        # With no id, firms that look alike must stay together, for they may be one firm.
        looks = pl.concat_str(pl.col("sector", *known).cast(pl.String).fill_null(""), separator="|")
        loans = loans.with_columns(looks=looks).with_columns(key=pl.coalesce("firm", "looks"))
        strata = [loans.filter(pl.col("defaulted") == bad)["key"].unique() for bad in (True, False)]
        splits = assign_splits(*strata)
        loans = loans.with_columns(
            split=pl.Series([splits[key] for key in loans["key"]], dtype=pl.String)
        )
        if len(loans.select("split", "defaulted").unique()) < 2 * len(SPLITS):
            raise UsageError(
                f"Too few firms: {len(strata[0])} defaulted and {len(strata[1])} repaid, and at"
                f" least {_FEWEST} of each are needed. Check `defaulted` in the map."
            )
        for name, column in {"sector": fields.sector, **fields.fields}.items():
            if column:
                refuse_giveaway(" / ".join(headers_in(column)), loans[name], loans["defaulted"])

        # Episodes take runs of neighbours, which must not follow the file's own order.
        order = pl.Series([stable_hash(text) for text in loans["key"] + "|" + loans["looks"]])
        stored = loans.with_columns(order=order).sort("order", "defaulted")
        stored = stored.select("split", "defaulted", "firm", "sector", *known)
        database.execute(
            "CREATE TABLE loans (split TEXT, defaulted INTEGER, firm TEXT, sector TEXT,"
            f" {', '.join(f'{name} REAL' for name in known)})"
        )
        slots = ", ".join("?" * stored.width)
        database.executemany(f"INSERT INTO loans VALUES ({slots})", stored.iter_rows())
        _describe_splits(loans, report)
        return {"tasks": ["credit/task1"], "fields": known}


def _read(path: Path, fields: LoanMap, report: Report) -> pl.DataFrame:
    table = Table(path, headers_in(fields), fields.format, report)
    _require_size(len(table), str(path))
    table.refuse_repeats()
    none = pl.repeat(None, len(table), dtype=pl.String, eager=True)
    sector = table.text(fields.sector).str.slice(0, 60) if fields.sector else none
    firm = table.require(fields.firm, table.text(fields.firm)) if fields.firm else none
    columns = {
        "defaulted": table.require(fields.defaulted, table.flags(fields.defaulted)),
        # One firm or sector is often typed in several ways.
        "firm": firm.str.replace_all(r"\s+", " ").str.to_uppercase(),
        "sector": sector.str.replace_all(r"[\s.]+", " ").str.strip_chars().str.to_lowercase(),
    }
    values = {name: _values(table, name, source) for name, source in fields.fields.items()}
    empty = pl.DataFrame(values).select(pl.all_horizontal(pl.all().is_null())).to_series()
    table.refuse(empty, "every mapped field is blank")
    return pl.DataFrame(columns | values).filter(table.kept)


def _values(table: Table, name: str, source: Source) -> pl.Series:
    field = FIELDS[name]
    if source.per:
        below = table.numbers(Measure(column=source.per.column, unit=source.unit))
        # A ratio to a negative net worth would make the worst firms look like the best.
        values = table.numbers(source) / below.set(below.fill_null(0) <= 0, None)
    else:
        values = table.numbers(source, _UNITS[field.kind][0])
    values = values * _TO_STORED[field.kind]
    low, high = (0, _HIGHEST[name]) if name in _HIGHEST else (-_LARGEST, _LARGEST)
    outside = (values < low) | (values.round(6) > high)
    table.refuse(
        outside, f"{source.column} {{}} is outside {low:g} to {high:g}", table.text(source)
    )
    steps = (values * 10**field.decimals).round(6)
    whole = steps.floor() if name in _ROUND_DOWN else steps.ceil() if name in _ROUND_UP else steps
    rounded: pl.Series = (whole.round() / 10**field.decimals).round(field.decimals) + 0.0
    return rounded


def _require_size(loans: int, what: str) -> None:
    if loans > MAX_LOANS:
        raise UsageError(f"{what} is over the limit of {MAX_LOANS:,} loans. Import a sample.")


def _describe_splits(loans: pl.DataFrame, report: Report) -> None:
    fewest = len(loans)
    for split in SPLITS:
        outcomes = loans.filter(pl.col("split") == split)["defaulted"]
        bad = int(outcomes.sum())
        fewest = min(fewest, bad, len(outcomes) - bad)
        report.notes.append(f"{split}: {len(outcomes):,} loans, of which {bad:,} defaulted")
    if fewest < STEPS:
        report.notes.append(
            f"A split has under {STEPS} loans of one outcome, so an episode may show a loan twice,"
            " and scores will say little."
        )
