"""A lender's own loans: importing them, and playing on them."""

import csv
import pickle
import sqlite3
from pathlib import Path
from statistics import fmean

import gymnasium
import numpy as np
import polars as pl
import pytest
from scipy import stats
from support.credit import APPROVE, REJECT, best, finish

import khata
from khata.core.agent import score
from khata.core.contract import check_contract
from khata.core.errors import UsageError
from khata.core.packs import open_pack
from khata.envs.credit.figures import FIGURES
from khata.envs.credit.views.desk import figure_groups
from khata.importing.build import import_pack, importer_for
from khata.importing.report import Report

EXAMPLES = Path(__file__).parents[3] / "examples/cases"
LOANS, MAP = EXAMPLES / "credit/loans.csv", EXAMPLES / "credit/map.toml"
HEADER, *ROWS = csv.reader(LOANS.read_text().splitlines())


def imported(folder, source=LOANS, map_text=None, name="pack.khata"):
    (folder / "map.toml").write_text(map_text or MAP.read_text())
    report = Report()
    import_pack("credit", [source], folder / "map.toml", folder / name, report)
    return folder / name, report


def saved(folder, rows, header=HEADER, **dialect):
    with (folder / "loans.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return folder / "loans.csv"


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("pack"))[0]


def test_files_as_people_save_them_give_the_same_pack(pack, tmp_path):
    def messy(row):
        firm, sector, amount, revenue, dscr, gearing, current, bounces, cibil, outcome = row
        ratios = [cell.replace(".", ",") or "N/A" for cell in (dscr, gearing, current)]
        money = [f"{amount} lakh", f"Rs {int(revenue) / 100:.2f} cr".replace(".", ",")]
        return [firm, sector.upper(), *money, *ratios, f"{bounces}%", cibil, outcome.title()]

    rows = [[], [f" {name.upper()} " for name in HEADER], [], *map(messy, ROWS[::-1]), [""] * 10]
    sources = [saved(tmp_path, rows, ["Loans of 2025"], delimiter=";")]
    frame = pl.read_csv(LOANS, schema_overrides={"Borrower ID": pl.String})
    sources += tmp_path / "loans.parquet", tmp_path / "loans.xlsx"
    frame.write_parquet(sources[1])
    frame.write_excel(sources[2])
    for source in sources:
        assert imported(tmp_path, source)[0].read_bytes() == pack.read_bytes()


def test_the_draft_map_of_the_example_is_right(pack, tmp_path):
    draft = importer_for("credit").draft([LOANS])
    assert imported(tmp_path, map_text=draft)[0].read_bytes() == pack.read_bytes()


def test_each_refused_row_is_reported_with_its_reason(tmp_path):
    bad = [
        ROWS[0],
        ["900", "x", "abc", *ROWS[0][3:]],
        ["901", *ROWS[0][1:-1], "restructured"],
        ["902", *ROWS[0][1:7], "140", *ROWS[0][8:]],
        ["", *ROWS[1][1:]],
        ["903", "x", *[""] * 7, "repaid"],
    ]
    _, report = imported(tmp_path, saved(tmp_path, ROWS + bad))
    assert (report.files[0].read, report.files[0].used) == (156, 150)
    assert [line.removeprefix("loans.csv, row ") for line in report.refusals()] == [
        "152: it repeats an earlier row",
        "153: Loan amount (lakh) 'abc' is not a number in the unit lakh",
        "154: Outcome 'restructured' is not listed under yes or no in the map",
        "155: Cheque bounces (%) '140' is outside 0 to 100",
        "156: Borrower ID is blank",
        "157: every mapped field is blank",
    ]


def test_no_firm_is_in_two_splits(tmp_path):
    rows = [[f"{'firm' if n % 2 else 'FIRM '} {n % 37}", *row[1:]] for n, row in enumerate(ROWS)]
    pack, _ = imported(tmp_path, saved(tmp_path, rows))
    splits = open_pack(pack).query("SELECT COUNT(DISTINCT split) FROM loans GROUP BY firm")
    assert splits == [(1,)] * 37


@pytest.mark.parametrize(
    ("if_defaulted", "if_repaid", "how"),
    [
        (lambda n: 300 + n, lambda n: 700 + n, "its values"),
        (lambda n: n * (n % 3 == 0), lambda n: 0, "its values"),
        (lambda n: "" if n % 3 == 0 else n, lambda n: n, "being blank"),
        (lambda n: n, lambda n: "N/A", "being filled in"),
    ],
)
def test_a_column_that_gives_the_outcome_away_is_refused(tmp_path, if_defaulted, if_repaid, how):
    rows = [
        [*row[:8], (if_defaulted if row[9] == "defaulted" else if_repaid)(n), row[9]]
        for n, row in enumerate(ROWS)
    ]
    with pytest.raises(UsageError, match=f"CIBIL gives the outcome away by {how}"):
        imported(tmp_path, saved(tmp_path, rows))


def test_a_failed_import_leaves_nothing_and_harms_nothing(tmp_path):
    pack, _ = imported(tmp_path)
    before, too_few = pack.read_bytes(), saved(tmp_path, ROWS[:4])
    for name in "pack.khata", "new.khata":
        with pytest.raises(UsageError, match="Too few firms"):
            imported(tmp_path, too_few, name=name)
    with pytest.raises(UsageError, match="is not a case pack"):
        imported(tmp_path, name="loans.csv")
    assert pack.read_bytes() == before
    assert {path.name for path in tmp_path.iterdir()} == {"pack.khata", "map.toml", "loans.csv"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('dscrr = "DSCR"', "no field 'dscrr'"),
        ('debt = "DSCR"', "debt needs a unit"),
        ('overdraft_use = { column = "DSCR", unit = "lakh" }', "must be one of percent"),
        ('din_score = "DIN"', "no column 'DIN'"),
        ("dscr =", "is not TOML"),
    ],
)
def test_a_bad_map_names_the_cause(tmp_path, line, cause):
    with pytest.raises(UsageError, match=cause):
        imported(tmp_path, map_text=MAP.read_text() + line)


def test_rounding_never_hides_a_breach(tmp_path):
    rows = [[*row[:4], "0.996", *row[5:7], "25.01", *row[8:]] for row in ROWS]
    pack, _ = imported(tmp_path, saved(tmp_path, rows))
    assert open_pack(pack).query("SELECT DISTINCT dscr, cheque_bounces FROM loans") == [
        (0.99, 25.1)
    ]


def test_a_page_shows_a_figure_on_the_same_side_of_its_rule():
    figures = dict.fromkeys(figure.name for figure in FIGURES) | {"cheque_bounces_pct": 25.1}
    assert figure_groups(figures)["Bank account and GST"]["Cheque bounces"] == "25.1%"


def test_a_pack_keeps_the_contract_and_pickles(pack):
    env = khata.make("credit/task1", cases=pack)
    assert [finding for finding in check_contract(env) if not finding.passed] == []
    env.reset(seed=0)
    assert finish(pickle.loads(pickle.dumps(env)), best) == finish(env, best)


def test_nothing_is_invented_and_the_true_outcome_is_paid(pack):
    by_firm = {row[0]: row for row in ROWS}
    env = khata.make("credit/task1", cases=pack)
    obs = env.reset(seed=0, split="test")
    while not obs.done:
        truth, file = env.truth()["applications"][-1], obs.to_dict()["application_summary"]
        row = by_firm[truth["company_name"]]
        assert file["figures"]["dscr"] == float(row[4]) and file["revenue"] == int(row[3]) / 100
        assert file["ebitda"] is None and file["figures"]["din_score"] is None
        assert row[0] not in str(obs.to_dict()["application_summary"]["company_name"])
        assert env.step("check_compliance_status()").to_dict()["tool_result"] == {
            "cibil": int(row[8])
        }
        assert "no such records" in env.step("get_market_intelligence('dairy')").text
        obs = env.step(APPROVE if truth["timestep"] < 4 else REJECT)
    for loan in env.truth()["applications"][:4]:
        assert loan["loan"] == (None if loan["hard_rules"] else by_firm[loan["company_name"]][9])


def test_half_of_an_episode_defaults_and_ids_tell_nothing(pack):
    env, loans = khata.make("credit/task1", cases=pack), []
    for seed in range(20):
        env.reset(seed)
        env.settle()
        loans += env.truth()["applications"]
    assert fmean(loan["pd"] > 0.5 for loan in loans) == pytest.approx(0.5, abs=0.05)
    assert len({loan["company_id"] for loan in loans}) > 980  # not one id for each of 90 loans


def test_the_vector_form_plays_the_same_pack(pack):
    text = khata.make("credit/task1", cases=pack)
    text.reset(seed=3)
    envs = gymnasium.make_vec(
        "khata.adapters.gym:Credit-v0", 1, task="task1", tools=True, cases=pack
    )
    numbers, _ = envs.reset(seed=3)
    while not text.done:
        for tool in 3, 4, 5:
            np.testing.assert_array_equal(envs.step([tool])[0][0, :25], numbers[0, :25])
        decision = best(text)["decision"]
        numbers, rewards, *_ = envs.step([decision])
        obs = text.step({"decision": decision})
        assert rewards[0] == obs.reward
    assert envs.score(0) == obs.score


def test_a_wrong_changed_or_newer_pack_is_refused(tmp_path):
    pack, _ = imported(tmp_path)
    reference = khata.make("credit/task1", cases=pack).options.cases
    for task, cases, cause in [
        ("credit/task3", pack, "has cases for credit/task1"),
        ("credit/task1", LOANS, "not a case pack"),
        ("credit/task1", tmp_path / "absent", "no case pack at"),
    ]:
        with pytest.raises(UsageError, match=cause):
            khata.make(task, cases=cases)
    imported(tmp_path, saved(tmp_path, ROWS[1:]))
    with pytest.raises(UsageError, match="now holds other cases"):
        khata.make("credit/task1", cases=reference)
    newer = tmp_path / "newer.khata"
    newer.write_bytes(pack.read_bytes())
    sqlite3.connect(newer).execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(UsageError, match="has format 2"):
        open_pack(newer)


def test_real_companies(outside_data, tmp_path):
    source = outside_data / "polish_bankruptcy_5year.csv"
    map_text = (EXAMPLES / "polish_bankruptcy.toml").read_text()
    with pytest.raises(UsageError, match="Attr21 gives the outcome away by being blank"):
        imported(
            tmp_path,
            source,
            map_text + 'gst_turnover_growth = { column = "Attr21", unit = "fraction" }',
        )
    pack, report = imported(tmp_path, source, map_text)
    assert (report.files[0].read, report.files[0].used) == (5910, 5850)
    env = khata.make("credit/task1", cases=pack)
    scores = {
        rung.name: [score(env, rung.agent(env), seed, "dev") for seed in range(20)]
        for rung in env.ladder().rungs
        if rung.role in ("probe", "reference")
    }
    fitted = scores.pop("reference")
    assert max(map(fmean, scores.values())) <= 0.20
    assert stats.ttest_1samp(fitted, 0).confidence_interval().low > 0.20
