"""A user's table, read column by column. A cell that cannot be read refuses its row."""

from collections.abc import Collection
from pathlib import Path

import polars as pl

from khata.core.errors import UsageError
from khata.core.validation import clip
from khata.importing.dates import SERIAL, read_moments
from khata.importing.files import read_grid
from khata.importing.maps import Column, Flag, Format, Measure, Unit, header_key
from khata.importing.numbers import read_numbers
from khata.importing.report import Report

_BLANKS = ["", "n/a", "n.a.", "na", "#n/a", "null", "none", "nan", "missing", "?", "-", "–", "—"]
# Colours, controls and characters of no width.
_UNSEEN = r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\ufeff]"


class Table:
    """Each reader returns a value, or null, for every row. Filter by `kept` once all are read."""

    def __init__(self, path: Path, wanted: Collection[str], how: Format, report: Report) -> None:
        """`wanted` holds the headers that the map names, by which the header row is found."""
        self.path, self._how, self._report = path, how, report
        grid = read_grid(path, wanted, how)
        self.headers = [header.strip() for header in grid.headers]
        cells = grid.cells.select(pl.all().str.strip_chars().fill_null(""))
        filled = cells.select(pl.any_horizontal(pl.all() != "")).to_series()
        self._cells, self.rows = cells.filter(filled), grid.rows.filter(filled)
        self._dot_decimal = grid.dot_decimal
        self._tally = report.tally(path.name)
        self._tally.read = len(self.rows) + len(grid.misshapen)
        self._tally.refused |= grid.misshapen

    def __len__(self) -> int:
        return len(self.rows)

    def has(self, header: str) -> bool:
        return header_key(header) in map(header_key, self.headers)

    @property
    def kept(self) -> pl.Series:
        """True for each row that has not been refused."""
        return ~self.rows.is_in(list(self._tally.refused))

    def refuse(self, rows: pl.Series, reason: str, values: pl.Series | None = None) -> None:
        """Refuse each row where `rows` is true. `{}` in `reason` stands for the row's value."""
        marked = rows.fill_null(False)
        quoted = (self.rows if values is None else values).filter(marked)
        for row, value in zip(self.rows.filter(marked), quoted, strict=True):
            self._tally.refused.setdefault(row, reason.replace("{}", repr(clip(str(value), 40))))

    def require(self, column: Column, values: pl.Series) -> pl.Series:
        """`values`, after refusing the rows that lack one."""
        self.refuse(values.is_null(), f"{column.column} is blank")
        return values

    def refuse_repeats(self) -> None:
        """Refuse each row that is the same, in every column, as an earlier one."""
        first = self._cells.select(pl.struct(pl.all()).is_first_distinct()).to_series()
        self.refuse(~first, "it repeats an earlier row")

    def text(self, column: Column) -> pl.Series:
        """The cells as text, so an id keeps its leading zeros. Blanks and N/A are null."""
        keys, key = list(map(header_key, self.headers)), header_key(column.column)
        found = [index for index, header in enumerate(self.headers) if header == column.column]
        found = found or [index for index, other in enumerate(keys) if other == key]
        if len(found) != 1:
            count = "more than one" if found else "no"
            listed = clip(", ".join(filter(None, self.headers)), 400)
            raise UsageError(f"{self.path} has {count} column {column.column!r}. It has: {listed}.")
        cells = self._cells.to_series(found[0]).str.normalize("NFKC")
        cells = cells.str.replace_all(_UNSEEN, "").str.strip_chars()
        return cells.set(cells.str.to_lowercase().is_in(_BLANKS), None)

    def numbers(self, column: Measure, usual_unit: Unit = "number") -> pl.Series:
        """Money in rupees, and shares as fractions."""
        cells, unit = self.text(column), column.unit or usual_unit
        values, doubt = read_numbers(cells, unit, self._how.decimal, self._dot_decimal)
        return self._checked(column, cells, values, doubt, f"a number in the unit {unit}")

    def moments(self, column: Column) -> pl.Series:
        """Dates, each with its time of day, or midnight where it has none."""
        cells = self.text(column)
        values, doubt, assumed = read_moments(cells, self._how)
        self.refuse(
            values.is_null() & cells.str.contains(SERIAL),
            f"{column.column} {{}} is not a date. If it is a spreadsheet's count of days, set"
            " format.serial_dates = 1900",
            cells,
        )
        if assumed:
            self._report.notes.append(
                f"The dates of {column.column} were read day first. If they are not, set"
                ' format.dates = "month-first".'
            )
        return self._checked(column, cells, values, doubt, "a date")

    def flags(self, column: Flag) -> pl.Series:
        cells = self.text(column)
        meanings = {
            str(word).strip().lower().rstrip("."): meaning
            for words, meaning in ((column.no, False), (column.yes, True))
            for word in words
        }
        words = cells.str.to_lowercase().str.strip_chars_end(".").str.replace(r"^(\d)[.,]0+$", "$1")
        values = words.replace_strict(meanings, default=None, return_dtype=pl.Boolean)
        return self._checked(column, cells, values, None, "listed under yes or no in the map")

    def _checked(
        self,
        column: Column,
        cells: pl.Series,
        values: pl.Series,
        doubt: tuple[int, str] | None,
        expected: str,
    ) -> pl.Series:
        if doubt:
            index, why = doubt
            where = f"{self.path}, row {self.rows[index]}, column {column.column}"
            raise UsageError(f"{where}: {clip(cells[index], 40)!r} {why}")
        unread = cells.is_not_null() & values.is_null()
        self.refuse(unread, f"{column.column} {{}} is not {expected}", cells)
        return values
