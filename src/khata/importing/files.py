"""A CSV, Excel or Parquet file as a grid of text, under the header that was found in it."""

import csv
import io
import itertools
import os
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import fastexcel
import polars as pl

from khata.core.errors import UsageError
from khata.core.validation import clip
from khata.importing.maps import Format, header_key
from khata.importing.workbooks import require_compact

MAX_FILE_BYTES = 512 * 2**20
MAX_EXCEL_BYTES = 64 * 2**20
MAX_ROWS = 10_000_000
MAX_COLUMNS = 1000
_HEADER_WITHIN = 30  # rows
_CHUNK = 50_000
_SEPARATORS = ",;\t|"
_UNREADABLE = (
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException, fastexcel.FastExcelError),
    *(csv.Error, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError),
)


class Grid(NamedTuple):
    headers: list[str]
    cells: pl.DataFrame
    """Text columns in the order of `headers`."""
    rows: pl.Series
    """Each row's number, as an editor or a spreadsheet shows it."""
    misshapen: dict[int, str]
    """Rows left out because they do not fit the header."""
    dot_decimal: bool
    """Whether the kind of file settles that 1.234 is a little over one."""


def read_grid(path: Path, wanted: Collection[str], how: Format) -> Grid:
    """The header is the row with the most of the `wanted` headers."""
    keys, suffix = set(map(header_key, wanted)), path.suffix.lower()
    excel = suffix in (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
    require_size(path, MAX_EXCEL_BYTES if excel else MAX_FILE_BYTES)
    try:
        if excel:
            return _excel(path, keys, how)
        return _parquet(path) if suffix in (".parquet", ".pq") else _csv(path, keys, how)
    except _UNREADABLE as error:
        raise UsageError(f"Cannot read {path}: {clip(str(error), 200)}.") from None


def require_size(path: Path, limit: int = MAX_FILE_BYTES) -> None:
    if not path.is_file():
        raise UsageError(f"There is no file at {path}.")
    if path.stat().st_size > limit:
        raise UsageError(f"{path} is over the limit of {limit // 2**20} MiB for such a file.")
    if not os.access(path, os.R_OK):
        raise UsageError(f"Cannot read {path}: permission denied.")


def read_text(path: Path, how: Format) -> str:
    try:
        return path.read_bytes().decode(how.encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise UsageError(
            f"{path} is not {how.encoding} text. Save it as UTF-8, or name its encoding in the"
            ' map: format.encoding = "cp1252" or "utf-16".'
        ) from None


def _csv(path: Path, keys: set[str], how: Format) -> Grid:
    text = io.StringIO(read_text(path, how), newline="")
    fits = []
    for separator in _SEPARATORS:
        text.seek(0)
        lines = [text.readline(2**16) for _ in range(4 * _HEADER_WITHIN)]
        opening = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        fits.append(
            (*_find_header(list(itertools.islice(opening, _HEADER_WITHIN)), keys), separator)
        )
    _, at, separator = max(fits, key=lambda fit: fit[0])

    text.seek(0)
    # Strict, since a stray quote would otherwise swallow the rows after it.
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    headers = next(itertools.islice(reader, at, None), [])
    _require_shape(path, 0, len(headers))
    misshapen: dict[int, str] = {}

    def fitting() -> Iterator[list[str | int]]:
        width, number = len(headers), reader.line_num + 1
        named = max(
            (index + 1 for index, header in enumerate(headers) if header.strip()), default=0
        )
        try:
            for cells in reader:
                if len(cells) == width:
                    yield [*cells, number]
                elif len(cells) >= named and not "".join(cells[named:]).strip():
                    yield [*(cells + [""] * width)[:width], number]
                elif "".join(cells).strip():
                    misshapen[number] = f"it has {len(cells)} cells, and the header has {named}"
                number = reader.line_num + 1
        except csv.Error as error:
            raise UsageError(f"{path}, row {number}: a quote is out of place ({error}).") from None

    schema = {**dict.fromkeys(map(str, range(len(headers))), pl.String), "row": pl.Int64}
    chunks, rows = [pl.DataFrame(schema=schema)], fitting()
    while chunk := list(itertools.islice(rows, _CHUNK)):
        chunks.append(
            pl.DataFrame(dict(zip(schema, zip(*chunk, strict=True), strict=True)), schema)
        )
        _require_shape(path, reader.line_num, len(headers))
    frame = pl.concat(chunks)
    return Grid(headers, frame.drop("row"), frame["row"], misshapen, separator == ",")


def _excel(path: Path, keys: set[str], how: Format) -> Grid:
    require_compact(path)
    book = fastexcel.read_excel(path)
    fits = {}
    for name in [how.sheet] if how.sheet else book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        _require_shape(path, sheet.height, sheet.width or 1)
        frame = sheet.to_polars().fill_null("")
        fits[name] = (*_find_header(frame.head(_HEADER_WITHIN).rows(), keys), frame)
    best = max(fit[0][0] for fit in fits.values())
    names = [name for name, fit in fits.items() if fit[0][0] == best]
    if keys and best and len(names) > 1:
        raise UsageError(
            f"The sheets {' and '.join(names)} of {path} all fit the map. Name one: format.sheet."
        )
    _, at, frame = max((fits[name] for name in names), key=lambda fit: fit[2].height)
    _require_shape(path, 0, frame.width)
    rows = pl.int_range(at + 2, frame.height + 1, eager=True)
    return Grid(list(frame.row(at)), frame.slice(at + 1), rows, {}, True)


def _parquet(path: Path) -> Grid:
    scan = pl.scan_parquet(path.resolve(), glob=False)
    _require_shape(path, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    flat = [name for name, kind in scan.collect_schema().items() if not kind.is_nested()]
    frame = scan.select(pl.selectors.by_name(flat).cast(pl.String)).collect()
    return Grid(flat, frame, pl.int_range(1, frame.height + 1, eager=True), {}, True)


def _find_header(rows: Sequence[Sequence[str]], keys: set[str]) -> tuple[tuple[int, int], int]:
    """How well the likeliest header fits, and its index. With no `keys`, it is the first row that
    is as full as the usual one; a title above it is not."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = Counter(count for count in filled if count > 1).most_common(1) or [(1, 0)]
    fits = [
        (len(keys.intersection(map(header_key, row))), min(count, usual[0][0]))
        for row, count in zip(rows, filled, strict=True)
    ]
    best = max(fits, default=(0, 0))
    return best, fits.index(best) if fits else 0


def _require_shape(path: Path, rows: int, columns: int) -> None:
    if not columns:
        raise UsageError(f"{path} is empty.")
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise UsageError(
            f"{path} is over the limit of {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns."
        )
