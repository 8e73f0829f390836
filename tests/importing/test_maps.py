from pathlib import Path

import pytest

from khata.core.errors import UsageError
from khata.importing.build import importer_for
from khata.importing.maps import MAX_MAP_BYTES, Map, read_map

EXAMPLES = Path(__file__).parents[2] / "examples/cases"


def read(folder, text, kind=Map):
    (folder / "map.toml").write_bytes(text.encode())
    return read_map(folder / "map.toml", kind)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_map_of_the_full_size_is_read_however_it_was_saved(tmp_path, line_end):
    text = f'\ufeff# {"." * 80}{line_end}format.encoding = "cp1252"{line_end}'
    assert read(tmp_path, text.ljust(MAX_MAP_BYTES - 2)).format.encoding == "cp1252"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" " * (MAX_MAP_BYTES + 1), "limit of 1 MiB"),
        ("a." * 16 + "a = 1", "limit of 16 parts"),
        ("[" + '\'a\' . "b\\"" . ' * 8 + "a]", "limit of 16 parts"),
        ("a = " + "[" * 5000, "not TOML"),
        ("a = " + "9" * 5000, "not TOML"),
        *(
            (f'format.encoding = "{name}"', "format.encoding: name a character set")
            for name in ("klingon", "hex", "punycode", "unicode_escape", r"utf\u0000")
        ),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_map_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(tmp_path, text)


def test_day_numbers_cannot_run_off_the_calendar(tmp_path):
    text = (EXAMPLES / "investigation/map.toml").read_text()
    text = text.replace('date = "Date"', 'day = "Date"\nday_zero = 9999-12-31')
    with pytest.raises(UsageError, match="day_zero must be in a year from 1800 to 2200"):
        read(tmp_path, text, importer_for("investigation").map_class)


@pytest.mark.parametrize("environment", ["credit", "dispute", "investigation"])
@pytest.mark.parametrize(
    ("hint", "unit"),
    [("", "rupees"), (" (Rs. Cr)", "crore"), (" [lacs]", "lakh"), (" (in thousands)", "thousand")],
)
def test_a_draft_takes_the_unit_of_money_from_its_header(tmp_path, environment, hint, unit):
    table = tmp_path / "table.csv"
    table.write_text(f"id,Amount{hint}\n1,2\n")
    files = [table, *[EXAMPLES / "dispute/mail.mbox"] * (environment == "dispute")]
    line = f'amount = {{ column = "Amount{hint}", unit = "{unit}" }}'
    assert line in importer_for(environment).draft(files)
