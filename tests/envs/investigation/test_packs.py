import csv
import json
import pickle
import random
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from support.investigation import act, make, peek, statement

import khata
from khata.core.agent import play, score
from khata.core.checker import check
from khata.core.contract import check_contract
from khata.core.errors import UsageError
from khata.importing.build import import_pack, importer_for
from khata.importing.report import Report

EXAMPLES = Path(__file__).parents[3] / "examples" / "cases"
FILES = ("accounts.csv", "transactions.csv", "bad_accounts.csv")
BARE_MAP = """
[transactions]
from_account = "Payer"
to_account = "Payee"
amount = "Amount"
date = "Date"
[labels]
account = "Account"
"""


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(EXAMPLES / "investigation", tmp_path / "files")


def imported(folder, names=FILES, toml=None):
    if toml:
        (folder / "map.toml").write_text(toml)
    report, out = Report(), folder / "pack.khata"
    import_pack("investigation", [folder / n for n in names], folder / "map.toml", out, report)
    return out, report


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write(path, rows, **style):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0], **style)
        writer.writeheader()
        writer.writerows(rows)


def edit_map(folder, old, new):
    return (folder / "map.toml").read_text().replace(old, new)


def episodes(pack, splits=("train", "dev", "test"), seeds=20):
    env = make("expert", cases=pack)
    for split in splits:
        for seed in range(seeds):
            yield env, env.reset(seed, split).to_dict(), env.truth()


def originals(truth):
    members = filter(None, [truth["primary_suspect"], *truth["associates"]])
    return {truth["source_ids"][member] for member in members}


def test_cases_show_the_files_own_records_and_labels(folder):
    labels, rows = read(folder / "bad_accounts.csv"), read(folder / "transactions.csv")
    for env, opening, truth in episodes(imported(folder)[0], seeds=5):
        source = truth["source_ids"]
        [label] = [row for row in labels if row["Account"] == source[truth["primary_suspect"]]]
        assert (label["Leader"], label["Pattern"].replace(" ", "_")) == ("yes", truth["case_type"])
        scheme = {row["Account"] for row in labels if row["Case"] == label["Case"]}
        assert originals(truth) == scheme == {row["Account"] for row in labels} & {*source.values()}
        alerted = [alert["account_id"] for alert in opening["initial_alerts"]]
        assert len(set(alerted)) == 5 and sum(source[a] in scheme for a in alerted) == 1

        shown = [
            (
                f"{r['date']} {r['time']}",
                source[r["from_account"]],
                source[r["to_account"]],
                r["amount"],
            )
            for r in statement(env, alerted[0])
        ]
        assert shown == [
            (row["Date"], *ends, float(row["Amount"]))
            for row in rows
            if source[alerted[0]] in (ends := (row["Payer"], row["Payee"]))
            and set(ends) <= set(source.values())
        ]


@pytest.mark.parametrize("bare", [False, True])
def test_the_contract_ladder_and_pages_work_on_a_pack(folder, bare):
    pack, _ = imported(folder, FILES[1:], BARE_MAP) if bare else imported(folder)
    env = pickle.loads(pickle.dumps(make("expert", cases=pack)))
    assert [finding for finding in check_contract(env) if not finding.passed] == []
    for rung in env.ladder().rungs:
        for seed in range(10 if rung.name == "oracle" else 2):
            final = score(env, rung.agent(env), seed, "train")
            assert env.metrics()["format_rate"] == 1, rung.name
            assert final == 1 or rung.name != "oracle"
    turns = list(play(env, env.ladder().rung("oracle").agent(env), 0, "dev"))
    assert env.truth()["associates"][0] in env.views().review(env, turns)
    assert env.views().seen(turns, env.state())["graph"].flows


def test_what_the_files_lack_is_said_to_be_missing_and_is_not_graded(folder):
    env, opening, truth = next(episodes(imported(folder, FILES[1:], BARE_MAP)[0]))
    assert truth["primary_suspect"] is truth["case_type"] is None
    account = opening["initial_alerts"][0]["account_id"]
    obs = act(env, "lookup_account", account_id=account)
    assert "Not in the records: name, email" in obs.text and "None" not in obs.text
    assert obs.to_dict()["action_result"]["device_id"] is None
    obs = act(env, "query_transactions", account_id=account)
    assert "None" not in obs.text and obs.to_dict()["action_result"][0]["status"] is None
    assert "no page 3" in act(env, "query_transactions", account_id=account, page=3).error
    parts = peek(env, "submit_report")["parts"]
    assert set(parts) == {"associates", "evidence", "no_false_accusation"}


def test_no_bad_account_is_in_two_splits_and_no_id_can_be_learnt(folder):
    pack, _ = imported(folder, FILES[1:], BARE_MAP)
    train, dev, test = (
        set().union(*(originals(truth) for *_, truth in episodes(pack, [split])))
        for split in ("train", "dev", "test")
    )
    assert train and dev and test and len(train | dev | test) == sum(map(len, (train, dev, test)))
    shown = {truth["associates"][0] for *_, truth in episodes(pack, ["dev"])}
    assert len(shown) > 15


def test_the_order_and_style_of_the_files_change_nothing(folder):
    clean = imported(folder)[0].read_bytes()
    for name in FILES:
        rows = read(folder / name)
        random.Random(0).shuffle(rows)
        for row in rows:
            row |= {"Amount": row["Amount"].replace(".", ",")} if "Amount" in row else {}
        write(
            folder / name,
            [{f" {k.upper()} ": v for k, v in r.items()} for r in rows],
            delimiter=";",
        )
    assert imported(folder, FILES[::-1])[0].read_bytes() == clean


def test_overlapping_exports_count_each_transaction_once(folder):
    clean, rows = imported(folder)[0].read_bytes(), read(folder / "transactions.csv")
    write(folder / "transactions.csv", rows[:90])
    write(folder / "more.csv", rows[80:])
    pack, report = imported(folder, [*FILES, "more.csv"])
    assert pack.read_bytes() == clean and "10 transactions stand in several files." in report.notes


def test_bad_rows_are_refused_with_their_reason(folder):
    rows = read(folder / "transactions.csv")
    changes = [
        ({"Amount": "lots"}, "is not a number"),
        ({"Amount": "-5"}, "negative"),
        ({"Date": "2025-02-30"}, "is not a date"),
        ({"Payee": ""}, "Payee is blank"),
        ({"Payer": "7", "Payee": "7"}, "pays itself"),
        ({"Reference": rows[-1]["Reference"]}, "has rows that differ"),
    ]
    for row, (change, _) in zip(rows, changes, strict=False):
        row |= change
    write(folder / "transactions.csv", rows)
    refusals = imported(folder)[1].refusals()
    assert len(refusals) == len(changes) + 1
    for number, (line, (_, reason)) in enumerate(zip(refusals, changes, strict=False), 2):
        assert line.startswith(f"transactions.csv, row {number}:") and reason in line


def test_an_account_with_an_unreadable_label_is_never_shown_as_innocent(folder):
    labels = read(folder / "bad_accounts.csv")
    labels[2]["Leader"], unknown = "perhaps", labels[2]["Account"]
    write(folder / "bad_accounts.csv", [*labels, {**labels[0], "Account": "123"}])
    pack, report = imported(folder)
    assert all(unknown not in truth["source_ids"].values() for *_, truth in episodes(pack))
    assert any("no transaction names: 1, such as '123'" in note for note in report.notes)


def test_a_cell_cannot_pass_for_more_rows(folder):
    rows = read(folder / "transactions.csv")
    write(
        folder / "transactions.csv", [row | {"Narration": "a\nT999 \x1b[2J" * 50} for row in rows]
    )
    env, opening, _ = next(episodes(imported(folder)[0]))
    obs = act(env, "query_transactions", account_id=opening["initial_alerts"][0]["account_id"])
    lines = obs.text.split("\n")
    assert len(lines) == len(obs.to_dict()["action_result"]) + 2
    assert all(line.isprintable() and len(line) < 140 for line in lines)


def test_a_shared_subnet_is_evidence_and_times_may_have_their_own_column(folder):
    bad = {row["Account"]: row["Case"][-1] for row in read(folder / "bad_accounts.csv")}
    accounts = read(folder / "accounts.csv")
    for at, row in enumerate(accounts):
        row["IP"] = f"10.0.{bad.get(row['Account'], 9 + at)}.{at + 1}" if at % 9 else "2001:db8::1"
    write(folder / "accounts.csv", accounts)
    rows = read(folder / "transactions.csv")
    write(
        folder / "transactions.csv",
        [r | {"Date": r["Date"][:10], "At": r["Date"][11:]} for r in rows],
    )
    toml = edit_map(folder, 'date = "Date"', 'date = "Date"\ntime = "At"') + 'ip_address = "IP"'
    env = make("expert", cases=imported(folder, toml=toml)[0])
    assert all(
        score(env, env.ladder().rung("oracle").agent(env), s, "train") == 1 for s in range(9)
    )
    assert env.truth()["addresses"]
    assert {row["time"] for row in env.truth()["transactions"]} <= {r["Date"][11:] for r in rows}


def test_a_column_that_gives_the_label_away_is_refused(folder):
    bad = {row["Account"] for row in read(folder / "bad_accounts.csv")}
    rows = read(folder / "accounts.csv")
    write(
        folder / "accounts.csv",
        [r | {"Branch": "" if r["Account"] in bad else "Pune"} for r in rows],
    )
    with pytest.raises(UsageError, match="Branch gives the outcome away"):
        imported(folder)
    assert not (folder / "pack.khata").exists()


@pytest.mark.parametrize(
    ("names", "old", "new", "complaint"),
    [
        (FILES, '"Payee"', '"Beneficiary"', "has no column 'Beneficiary'"),
        (FILES[:2], "", "", r"No file is left for \[labels\]"),
        (FILES, 'date = "Date"', "", "map either date, or day"),
        (FILES, '"Amount"', '{ column = "Amount", unit = "percent" }', "unit of amount"),
        (FILES, 'account = "Account"', 'account = "Case"', "Too few cases: 0"),
        (FILES, 'date = "Date"', 'date = "Narration"', "No transaction in .* could be used"),
        (FILES, '"Opened"', '"Branch"', "No account in .* could be used"),
        ((*FILES, FILES[0]), "", "", "only one file may"),
    ],
)
def test_files_that_do_not_fit_the_map_get_a_clear_error(folder, names, old, new, complaint):
    with pytest.raises(UsageError, match=complaint):
        imported(folder, names, edit_map(folder, old, new))


def test_the_draft_map_imports_the_example(folder):
    draft = importer_for("investigation").draft([folder / name for name in FILES])
    _, _, truth = next(episodes(imported(folder, toml=draft)[0]))
    assert truth["case_type"] in ("layering", "fan_in")


def test_a_pack_serves_one_task_and_plays_without_polars(folder):
    pack, _ = imported(folder)
    with pytest.raises(UsageError, match="task_expert"):
        khata.make("investigation/task_easy", cases=pack)
    program = (
        "import khata, sys; khata.make('investigation/task_expert', cases=sys.argv[1]).reset(0);"
        "sys.exit('polars' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, pack], check=True)


def test_no_query_scans_the_ledger(folder, monkeypatch):
    pack, _ = imported(folder)
    env, plans = make("expert", cases=pack), []
    ask = env.pack.query

    def explained(sql, parameters=()):
        plans.extend(step[-1] for step in ask(f"EXPLAIN QUERY PLAN {sql}", parameters))
        return ask(sql, parameters)

    monkeypatch.setattr(env.pack, "query", explained)
    score(env, env.ladder().rung("oracle").agent(env), 0, "dev")
    touched = {step.split()[0] for step in plans if {"transactions", "accounts"} & {*step.split()}}
    assert touched == {"SEARCH"}


@pytest.mark.slow
def test_amlsim_plays_and_the_checker_names_its_shortcut(outside_data, tmp_path):
    files, pack = sorted(outside_data.glob("amlsim_*.csv")), tmp_path / "amlsim.khata"
    import_pack("investigation", files, EXAMPLES / "amlsim.toml", pack, Report())
    found = {finding.name: finding for finding in check(make("expert", cases=pack))}
    assert found["shortcut: smallest_amount"].detail.startswith("WORKS")
    assert found["shortcut: largest_amount"].detail.startswith("does not work")
    for name in ("oracle", "random", "reference above every probe", "classifier's lead"):
        assert found[name].passed, name
    with sqlite3.connect(pack) as database:
        members = [
            a for (cut,) in database.execute("SELECT cut FROM cases") for a in json.loads(cut)[0][0]
        ]
    assert len(members) == len(set(members)) > 1_500


@pytest.mark.slow
def test_amlsims_fraud_step_is_refused(outside_data, tmp_path):
    files, leaky = sorted(outside_data.glob("amlsim_*.csv")), tmp_path / "leaky.toml"
    leaky.write_text((EXAMPLES / "amlsim.toml").read_text() + 'status = "fraudStep"\n')
    with pytest.raises(UsageError, match="fraudStep gives the outcome away"):
        import_pack("investigation", files, leaky, tmp_path / "pack", Report())
