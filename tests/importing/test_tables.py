"""Tables as people save them: the same values as from a clean file, or a message."""

import zipfile
from datetime import date, datetime

import polars as pl
import pytest
import xlsxwriter
from babel.numbers import format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st

from khata.core.errors import UsageError
from khata.importing import files, workbooks
from khata.importing.maps import Column, Flag, Format, Measure
from khata.importing.report import Report
from khata.importing.tables import Table


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


def table(folder, content, wanted=("id", "value"), name="table.csv", **how):
    path, report = folder / name, Report()
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Table(path, wanted, Format(**how), report), report


def column(folder, cells, separator=";", **how):
    lines = [f'{index}{separator}"{cell}"' for index, cell in enumerate(cells)]
    return table(folder, "\n".join([f"id{separator}value", *lines]), **how)


def numbers(folder, cells, unit="number", **how):
    read, report = column(folder, cells, **how)
    return read.numbers(Measure(column="value", unit=unit)).to_list(), report.refusals()


@pytest.mark.parametrize(
    "content",
    [
        "id,value\n007,1.5\n7,N/A\n",
        "id;value\r\n007;1,5\r\n7;\r\n",
        "\ufeffid\tvalue\n007\t1.5\n7\tnull",
        "sep=|\nid|value\n007|1.5\n7|-\n",
        "Loans, March; final\n\n ID , Value \n\n007, 1.5 \n,\n7,?\n\n",
        'value,note,id,\n1.5,"two\nlines",007,\n,,7,\n',
        "id,value\n００７\0,\x1b[1m１.５\x1b[0m\n\u200b7,\n",  # noqa: RUF001
        "id,value\r007,1.5\r7,\r",
    ],
)
def test_each_way_of_saving_reads_alike(folder, content):
    read, report = table(folder, content)
    assert read.text(Column(column="id")).to_list() == ["007", "7"]
    assert read.numbers(Measure(column="value")).to_list() == [1.5, None]
    assert (report.files[0].read, report.refusals()) == (2, [])


def test_excel_and_parquet_read_like_csv(folder):
    frame = pl.DataFrame(
        {"id": ["007", "7"], "value": [1.234, None], "day": [date(2025, 11, 5)] * 2, "ok": [1, 0]}
    )
    frame.write_parquet(folder / "t[1].parquet")
    frame.write_excel(folder / "t.xlsx", position="B3")
    for name, first_row in ("t[1].parquet", 1), ("t.xlsx", 4):
        read, _ = table(folder, None, name=name)
        assert read.text(Column(column="id")).to_list() == ["007", "7"]
        assert read.numbers(Measure(column="value")).to_list() == [1.234, None]
        assert read.moments(Column(column="day"))[0] == datetime(2025, 11, 5)
        assert read.flags(Flag(column="ok")).to_list() == [True, False]
        assert read.rows[0] == first_row


@pytest.mark.parametrize(
    ("cells", "unit", "values"),
    [
        (["5,00,000", "Rs. 1,04,50,000.00/-", "₹850.50"], "rupees", [5e5, 10450000, 850.5]),
        (["12.5 lakh", "₹1.275 crore", "3"], "lakh", [1250000, 12750000, 300000]),
        (["1.234", "2,5", "1.234.567,5"], "number", [1234, 2.5, 1234567.5]),
        (["1.234", "2.5", "1,234"], "number", [1.234, 2.5, 1234]),
        (
            ["(1.5)", "−2", "3-", "1’234.5", "1e-3", "1.2x"],
            "number",
            [-1.5, -2, -3, 1234.5, 1e-3, 1.2],
        ),
        (["12%", "12,5 %", "7"], "percent", [0.12, 0.125, 0.07]),
        (["12%", "0.07"], "fraction", [0.12, 0.07]),
    ],
)
def test_numbers_as_people_write_them(folder, cells, unit, values):
    assert numbers(folder, cells, unit) == (values, [])


@pytest.mark.parametrize(
    "cell", ["1-2", "8-9 lakh", "abc", "1,2,3", "inf", "1e999", "(5", "$5", "5%"]
)
def test_a_cell_that_is_no_sum_refuses_its_row_by_number(folder, cell):
    values, (refusal,) = numbers(folder, ["1.5", cell], "rupees")
    assert values == [1.5, None] and refusal.startswith(f"table.csv, row 3: value '{cell}'")


@pytest.mark.parametrize(
    ("cells", "unit", "cause"),
    [
        (["1.234", "5"], "number", "row 2.*decimal mark or a thousands separator"),
        (["1.5", "2.5", "3,5"], "number", "row 4.*another decimal mark"),
        (["0.12", "0.3", "0", "0.05", "1"], "percent", "stores 12% as 0.12"),
        (["Rs 5,00,000"], "lakh", "in rupees or in lakh"),
    ],
)
def test_an_ambiguous_column_gets_a_message(folder, cells, unit, cause):
    with pytest.raises(UsageError, match=cause):
        numbers(folder, cells, unit)


def test_the_map_or_the_kind_of_file_settles_a_doubt(folder):
    assert numbers(folder, ["1.234"], decimal=",")[0] == [1234]
    assert numbers(folder, ["1.234", "1,234"], separator=",")[0] == [1.234, 1234]


@settings(max_examples=40)
@given(
    st.lists(st.decimals(-1e9, 1e9, places=2), min_size=1, max_size=5),
    st.sampled_from(["en_IN", "en_US", "de_DE", "fr_FR"]),
)
def test_a_column_in_any_locale_reads_back(folder, values, locale):
    pattern = "#,##,##0.00" if locale == "en_IN" else "#,##0.00"
    cells = [format_decimal(value, pattern, locale) for value in values]
    assert numbers(folder, cells) == ([float(value) for value in values], [])


@pytest.mark.parametrize(
    "cell",
    ["05/11/2025", "5.11.25", "2025-11-05", "5th Nov 2025", "November 5, 2025", "05-Nov-25",
     "Wed, 5 Nov 2025", "20251105", "2025-11-05T00:00:00Z", "5/11/2025 12:00 AM"],
)  # fmt: skip
def test_dates_are_day_first(folder, cell):
    read, _ = column(folder, [cell])
    assert read.moments(Column(column="value")).to_list() == [datetime(2025, 11, 5)]


def test_the_order_of_day_and_month_is_decided_for_the_whole_column(folder):
    value = Column(column="value")
    read, report = column(folder, ["11/05/2025", "11/25/2025", "02/31/2025"])
    assert read.moments(value)[0] == datetime(2025, 11, 5) and not report.notes
    assert report.refusals() == ["table.csv, row 4: value '02/31/2025' is not a date"]
    read, report = column(folder, ["11/05/2025"])
    assert read.moments(value)[0] == datetime(2025, 5, 11) and "day first" in report.notes[0]
    with pytest.raises(UsageError, match="orders day and month unlike"):
        column(folder, ["25/11/2025", "11/25/2025"])[0].moments(value)


@pytest.mark.parametrize("cell", ["0000-01-01", "9999-12-31", "00000101", "5/11/0025"])
def test_a_date_in_no_likely_year_refuses_its_row(folder, cell):
    read, report = column(folder, [cell])
    assert read.moments(Column(column="value")).to_list() == [None] and report.refusals()


def test_a_spreadsheets_count_of_days_is_read_only_on_request(folder):
    value, cells = Column(column="value"), ["45966", "45966,75", "2025-11-05"]
    read, report = column(folder, cells)
    assert read.moments(value).to_list() == [None, None, datetime(2025, 11, 5)]
    assert all("format.serial_dates = 1900" in line for line in report.refusals())
    read, _ = column(folder, cells, serial_dates=1900)
    assert read.moments(value).to_list() == [datetime(2025, 11, 5, hour) for hour in (0, 18, 0)]
    assert column(folder, ["44504"], serial_dates=1904)[0].moments(value)[0].day == 5


def test_a_row_that_does_not_fit_the_header_is_refused(folder):
    read, report = table(folder, "id,value\n1,5,00,000\n2\n3,4\n")
    assert read.rows.to_list() == [4] and report.files[0].read == 3
    assert report.refusals()[0] == "table.csv, row 2: it has 4 cells, and the header has 2"


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"", "a.csv", "is empty"),
        ("id,value\n1,é".encode("cp1252"), "a.csv", "format.encoding"),
        (b"id,other\n1,2", "a.csv", "no column 'value'. It has: id, other"),
        (b"id,Value,VALUE\n1,2,3", "a.csv", "more than one column"),
        (b'id,value\n1,"2\n3,4\n', "a.csv", "row 2.*quote"),
        (b"id,value," + b"x," * 1000, "a.csv", "1,000 columns"),
        (b"not a workbook", "a.xlsx", "Cannot read"),
        (b"not parquet", "a.parquet", "Cannot read"),
        (None, "absent.csv", "no file at"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(folder, content, name, cause):
    with pytest.raises(UsageError, match=cause):
        table(folder, content, name=name)[0].text(Column(column="value"))


@pytest.mark.parametrize(("name", "mib"), [("huge.csv", 512), ("huge.xlsx", 64)])
def test_an_oversized_file_is_refused_unread(folder, name, mib):
    with (folder / name).open("wb") as file:
        file.truncate(mib * 2**20 + 1)
    with pytest.raises(UsageError, match=f"{mib} MiB"):
        table(folder, None, name=name)


def test_too_many_rows_are_refused(folder):
    rows = pl.repeat(True, files.MAX_ROWS + 1, eager=True)
    pl.DataFrame({"id": rows}).write_parquet(folder / "long.parquet")
    with pytest.raises(UsageError, match="10,000,000 rows"):
        table(folder, None, name="long.parquet")


def test_a_value_far_from_the_table_is_named_and_a_colour_there_is_harmless(folder):
    def workbook(far_value):
        with xlsxwriter.Workbook(folder / "far.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_column("A1", ["id", "007"])
            sheet.write("XFD1048576", far_value, book.add_format({"bg_color": "red"}))
        return table(folder, None, name="far.xlsx")[0]

    assert len(workbook(None)) == 1
    with pytest.raises(UsageError, match=r"cell XFD1048576.*50,000,000 cells"):
        workbook("stray")


def test_a_workbook_that_unpacks_too_far_is_refused(folder):
    with zipfile.ZipFile(folder / "packed.xlsx", "w") as book:
        book.writestr("xl/sharedStrings.xml", "")
        book.filelist[0].file_size = workbooks.MAX_UNPACKED_BYTES + 1
    with pytest.raises(UsageError, match="1 GiB"):
        table(folder, None, name="packed.xlsx")


def test_a_parquet_file_with_a_damaged_page_is_read_or_refused(folder):
    path, refused = folder / "damaged.parquet", 0
    pl.DataFrame({"id": ["a", "b"] * 20}).write_parquet(path, compression="uncompressed")
    whole = path.read_bytes()
    for place in range(4, 60):
        try:
            table(folder, whole[:place] + b"\x40" + whole[place + 1 :], name=path.name)
        except UsageError:
            refused += 1
    assert refused
