"""A look inside a workbook before it is loaded. Its reader sets memory aside for the whole
rectangle around a sheet's values, so one stray cell far away would end the process."""

import functools
import re
import zipfile
from pathlib import Path

from khata.core.errors import UsageError

MAX_SHEET_CELLS = 50_000_000
MAX_UNPACKED_BYTES = 2**30
_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_STATED_CORNER = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^>]{0,99}+(?<!/)><(?!/)')


def require_compact(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return  # .xls, whose sheets are small by design
    with zipfile.ZipFile(path) as book:
        if sum(part.file_size for part in book.infolist()) > MAX_UNPACKED_BYTES:
            raise UsageError(f"{path} is over the limit of 1 GiB once unpacked. Save it as CSV.")
        for name in filter(_SHEET.fullmatch, book.namelist()):
            with book.open(name) as sheet:
                stated = _STATED_CORNER.search(sheet.read(4096))
            # The stated corner also covers cells that are only coloured, and those cost nothing.
            if not stated or _column(stated[1]) * int(stated[2]) > MAX_SHEET_CELLS:
                _require_near(path, book.read(name))


def _require_near(path: Path, sheet: bytes) -> None:
    width = height = 0
    for cell in _FILLED_CELL.finditer(sheet):
        width, height = max(width, _column(cell[1])), max(height, int(cell[2]))
        if width * height > MAX_SHEET_CELLS:
            raise UsageError(
                f"A sheet of {path} reaches to the cell {(cell[1] + cell[2]).decode()}, and so is"
                f" over the limit of {MAX_SHEET_CELLS:,} cells. Delete what lies outside the table."
            )


def _column(letters: bytes) -> int:
    return functools.reduce(lambda number, letter: 26 * number + letter - ord("@"), letters, 0)
