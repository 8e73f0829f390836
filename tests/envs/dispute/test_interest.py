import csv
import math
from datetime import date, timedelta
from decimal import ROUND_DOWN, Decimal, localcontext
from fractions import Fraction

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import khata
from khata.core.errors import UsageError
from khata.envs.dispute import statutory_interest
from khata.envs.dispute.rate_file import read_rates
from khata.envs.dispute.rates import BANK_RATE

DAY = timedelta(1)
KNOWN_THROUGH = date(2026, 9, 30)
principals = st.integers(0, 10**11).map(lambda paise: Decimal(paise) / 100)
MONTH_STARTS = [date(year, month, 1) for year in range(2016, 2026) for month in range(1, 13)]
edges = st.sampled_from([*BANK_RATE.days[1:-1], *MONTH_STARTS]).flatmap(
    lambda day: st.dates(day - 2 * DAY, day + 2 * DAY)
)
days = edges | st.dates(date(2015, 9, 28), KNOWN_THROUGH)


def day_by_day(principal, last_day, as_of):
    """The convention in its plainest form, in exact fractions."""
    balance, accrued, day = Fraction(principal), 0, last_day
    while day < as_of:
        day += DAY
        rows = zip(BANK_RATE.days, BANK_RATE.percents, strict=True)
        _, rate = max(row for row in rows if row[0] <= day)
        accrued += balance * 3 * Fraction(rate) / 100 / 365
        if day == as_of or (day + DAY).day == 1:
            balance, accrued = (
                balance + Fraction(math.floor(accrued * 100 + Fraction(1, 2)), 100),
                0,
            )
    return balance


@pytest.mark.parametrize(
    ("principal", "last_day", "as_of", "interest"),
    [
        (500_000, date(2025, 8, 16), date(2026, 2, 28), "47228.01"),
        (120_000, date(2026, 6, 24), date(2026, 8, 20), "3114.81"),
    ],
)
def test_published_figures_match_to_the_paisa(principal, last_day, as_of, interest):
    with localcontext(prec=4, rounding=ROUND_DOWN):  # the caller's context changes nothing
        owed = statutory_interest(Decimal(principal), last_day, as_of)
    assert (owed.interest, owed.total) == (Decimal(interest), principal + Decimal(interest))


@given(principals, days, st.integers(-3, 400))
@example(Decimal(100_000), date(2024, 1, 31), 30)
@example(Decimal(100_000), date(2020, 2, 28), 1)
def test_agrees_with_counting_day_by_day(principal, last_day, span):
    as_of = min(last_day + span * DAY, KNOWN_THROUGH)
    owed = statutory_interest(principal, last_day, as_of)
    assert owed.total == day_by_day(principal, last_day, as_of)
    assert sum(rest.interest for rest in owed.schedule) == owed.interest
    assert sum(rest.days for rest in owed.schedule) == max(0, (as_of - last_day).days)


@given(principals, days, st.sampled_from(MONTH_STARTS), days)
def test_stopping_at_a_month_end_and_going_on_changes_nothing(principal, one, month, other):
    first, rest, last = min(one, month - DAY), month - DAY, max(other, month)
    so_far = statutory_interest(principal, first, rest).total
    whole = statutory_interest(principal, first, last)
    assert statutory_interest(so_far, rest, last).total == whole.total


@given(st.sampled_from(range(1, len(BANK_RATE.days) - 1)))
def test_a_new_rate_applies_from_its_own_day(row):
    change, (old, new) = BANK_RATE.days[row], BANK_RATE.percents[row - 1 : row + 1]
    assert statutory_interest(Decimal(36_500), change - 2 * DAY, change - DAY).interest == 3 * old
    assert statutory_interest(Decimal(36_500), change - DAY, change).interest == 3 * new


def test_a_leap_february_has_29_days_over_365():
    owed = statutory_interest(Decimal(36_500), date(2024, 1, 31), date(2024, 2, 29))
    assert owed.interest == 29 * Decimal("20.25")


@pytest.mark.parametrize(
    ("principal", "last_day", "as_of", "cause"),
    [
        (1, date(2026, 1, 1), date(2026, 10, 1), "only through 2026-09-30.*newer table"),
        (1, date(2026, 1, 1), date.max, "newer table"),
        (1, date(2015, 1, 1), date(2016, 1, 1), "only from 2015-09-29"),
        (-1, date(2026, 1, 1), date(2026, 2, 1), "principal"),
        ("NaN", date(2026, 1, 1), date(2026, 2, 1), "principal"),
    ],
)
def test_what_cannot_be_known_is_an_error(principal, last_day, as_of, cause):
    with pytest.raises(UsageError, match=cause):
        statutory_interest(Decimal(principal), last_day, as_of)


def test_the_built_in_rates_are_the_published_ones(outside_data):
    path = outside_data / "rbi_bank_rate.csv"
    published = [tuple(row) for row in csv.reader(path.read_text().splitlines())][1:]
    built_in = zip(map(str, BANK_RATE.days), map(str, BANK_RATE.percents), strict=True)
    assert list(built_in)[:-1] == published
    assert read_rates(path) == BANK_RATE


@pytest.mark.parametrize(
    "table",
    [
        "effective_date,rate\n2026-10-15,6.00\n2026-12-31,6.00\n",
        "\ufeffRBI\r\n\r\nDate;Bank Rate (%)\r\n31.12.2026;6,00\r\n;\r\n15.10.2026;6 %\r\n",
        "Repo rate\tBank rate\tDate\n5.75\t6\t15-Oct-26\n5.75\t6\t2026-12-31 00:00:00",
    ],
)
def test_a_newer_table_reaches_the_tool(tmp_path, table):
    path = tmp_path / "rates.csv"
    path.write_text(table, encoding="utf-8", newline="")
    env = khata.make("dispute/draft_demand_letter", bank_rates=str(path))
    env.reset(0)
    obs = env.step("statutory_interest(36500, '2026-10-13', '2026-10-15')")
    assert obs.to_dict()["tool_result"]["interest"] == 16.5 + 18
    assert (
        "through 2026-12-31" in env.step("statutory_interest(1, '2026-10-13', '2027-01-01')").error
    )


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("", "needs a header"),
        ("date,repo rate\n2026-10-15,6", "needs a header"),
        ("effective_date,rate\n", "no rows"),
        ("effective_date,rate\n9999-12-31,6", "line 2: 9999-12-31 is not from 1935 to 2100"),
        pytest.param("date,rate" + "," * 99 + "\n2026-10-15,6", "100 columns", id="wide"),
        pytest.param("date,rate\n2026-10-15,6".ljust(1_000_001), "1,000,000 bytes", id="long"),
        ("effective_date,rate\n2026-10-15,0.06", "line 2: '0.06' is not a percentage"),
        ("effective_date,rate\n2026-10-15,6,25", "line 2 has more cells"),
        ("effective_date,rate\n10/15/2026,6", "line 2: write the date"),
        ("effective_date,rate\n05/12/2026,6", "day or month first"),
        ("effective_date,rate\n2026-10-15,6\n2026-10-15,7", "line 3 gives a second rate"),
        ("\n" * 1_000_001, "over the limit"),
    ],
    ids=lambda value: value[:40],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, table, cause):
    path = tmp_path / "rates.csv"
    path.write_text(table)
    with pytest.raises(UsageError, match=cause):
        read_rates(path)


def test_the_most_interest_that_any_table_allows_can_be_worked_out(tmp_path):
    path = tmp_path / "rates.csv"
    path.write_text("effective_date,rate\n1935-01-01,30\n2100-12-31,30")
    env = khata.make("dispute/draft_demand_letter", bank_rates=path)
    env.reset(0)
    obs = env.step(f'statutory_interest({10**13}, "1935-01-01", "2100-12-31")')
    assert obs.to_dict()["tool_result"]["total"] == pytest.approx(1e13 * 1.075**1992, rel=0.15)
