from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from khata.envs.dispute.values.amounts import grouped, parse_amount, parse_days
from khata.envs.dispute.values.dates import parse_date
from khata.envs.dispute.values.names import same_firm

AMOUNTS = {
    "500000": [
        "Rs. 5,00,000/-",
        "500,000",
        "5 00 000",
        "5L",
        "five lakhs",
        "५ लाख",
        500000.0,
        "Rs.500000/=",
        "Rs. 5,00,000 (Rupees Five Lakh only)",
        "₹ 5 lacs",
        "0.5 million",
        "5 लाख",
    ],
    "1250000": ["Rs 12.5 lakh", "twelve and a half lakh", "12 lakh 50 thousand", "INR 12.50 Lakhs"],
    "12750000": [
        "₹1.275 crore",
        "1.275 Cr.",
        "one point two seven five crore",
        "1 crore 27.5 lakh",
    ],
    "10450000": ["Rs. 1,04,50,000.00", "one crore, four lakh and fifty thousand rupees"],
    "850.50": [
        "₹850.50",
        850.5,
        "Rupees eight hundred fifty and paise fifty only",
        "850 rupees 50 paise",
    ],
    "123456": ["1,23,456.00 INR", "one lakh twenty-three thousand four hundred and fifty six"],
    "240000": ["Rupees two lakh forty thousand only", "240k", "**₹2,40,000**", "Rs\u00a02,40,000"],
    "12000000000": ["1,200 crore", "one thousand two hundred crore"],
}


@pytest.mark.parametrize(
    ("text", "expected"), [(text, value) for value, texts in AMOUNTS.items() for text in texts]
)
def test_an_amount_is_read_in_any_usual_spelling(text, expected):
    assert parse_amount(text) == Decimal(expected)


@pytest.mark.parametrize(
    "text",
    [
        "8-9 lakh rupees",
        "8 to 9 lakh",
        "5 lakh or 6 lakh",
        "500000, 600000",
        "not 500000",
        -500,
        "at least 5 lakh",
        "$500",
        "5,0",
        "1,23,45",
        "",
        None,
        True,
        [500],
        float("nan"),
        10**5000,
        "Rs 5,00,000 (Rupees six lakh)",
        "1.234.567",
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_range_a_list_or_a_negation_is_no_amount(text):
    assert parse_amount(text) is None


@given(st.integers(0, 10**13), st.sampled_from(["Rs. {}/-", "₹{}", "{} INR", "{}"]))
def test_any_sum_survives_writing_and_reading(paise, form):
    amount = Decimal(paise) / 100
    assert parse_amount(form.format(grouped(amount))) == amount
    assert parse_amount(form.format(f"{amount:,}")) == amount


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("05/11/2025", 5),
        ("25/11/2025", 25),
        ("2025-11-05", 5),
        ("5th Nov 2025", 5),
        ("5.11.25", 5),
        ("November 5, 2025", 5),
        ("05-NOV-25", 5),
        ("Wednesday, the 5th of November, 2025", 5),
        ("2025/11/05", 5),
        ("2025-11-05T00:00:00Z", 5),
        ("5 Nov. '25", 5),
        ("05 / 11 / 2025", 5),
        ("twenty-fifth day of November 2025", 25),
        ("5Nov2025", 5),
        ("Nov 5th 2025", 5),
    ],
)
def test_a_date_is_day_first_unless_iso(text, day):
    assert parse_date(text) == date(2025, 11, day)


@pytest.mark.parametrize(
    "text",
    [
        "11/25/2025",
        "31/02/2025",
        "5 Nov",
        "Nov 2025",
        "not 2025-11-05",
        "before 2025-11-05",
        "2025-11-05 or 2025-11-06",
        "5-6 Nov 2025",
        ["2025-11-05"],
        "tomorrow",
    ],
)
def test_a_partial_or_hedged_date_is_no_date(text):
    assert parse_date(text) is None


@given(
    st.dates(date(2000, 1, 1), date(2068, 12, 31)),
    st.sampled_from(["%d/%m/%Y", "%Y-%m-%d", "%d %B %Y", "%b %d, %Y", "%d-%b-%y", "%d.%m.%y"]),
)
def test_any_date_survives_writing_and_reading(day, form):
    assert parse_date(day.strftime(form)) == day


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("M/s. Kaveri Castings (P) Ltd", "Kaveri Castings Private Limited"),
        ("KAVERI CASTINGS PVT.LTD.", "Kaveri Castings"),
        ("Messrs. Shah Bros. & Co.", "Shah Brothers and Company"),
        ("S.K. Engg. Works", "SK Engineering Works"),
        ("The Noor Press L.L.P.", "Noor Press LLP"),
        ("Acme Co. Pvt. Ltd.", "Acme Company Private Limited"),
    ],
)
def test_a_firm_is_the_same_in_any_style(one, other):
    assert same_firm(one, other) and same_firm(other, one)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Suresh Textiles", "Naresh Textiles"),
        ("Industry Tools", "Tools Co"),
        ("Kaveri", "Kaveri Castings"),
        ("Kaveri Casting", "Kaveri Castings"),
        ("Kaveri Castings LLP", "Kaveri Castings Pvt Ltd"),
        ("Kaveri Castings or Orion Pumps", "Kaveri Castings"),
        ("not Kaveri Castings", "Kaveri Castings"),
        (["Kaveri Castings"], "Kaveri Castings"),
        ("", ""),
    ],
)
def test_a_near_name_is_another_firm(one, other):
    assert not same_firm(one, other) and not same_firm(other, one)


def test_days():
    assert {parse_days(text) for text in (57, 57.0, "57 days", "fifty-seven days overdue")} == {57}
    assert {parse_days(text) for text in ("57-58", "not 57", 57.5, -57, [57])} == {None}


@given(st.text() | st.text("0123456789,./- lakhrsnov"))
def test_no_text_breaks_a_reader(text):
    assert parse_amount(text) is None or parse_amount(text) >= 0
    assert isinstance(parse_date(text), date | None)
    assert not same_firm(text, "Kaveri Castings")


@pytest.mark.parametrize(
    ("read", "value"),
    [(parse_amount, "5"), (parse_date, "2025-11-05"), (lambda name: same_firm(name, "Rao"), "Rao")],
)
def test_a_value_may_have_300_characters(read, value):
    assert read(value.ljust(300)) and not read(value.ljust(301))
