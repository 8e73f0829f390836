import csv
import email.policy
import html
import json
import mailbox
import pickle
import subprocess
import sys
import tracemalloc
from email.message import EmailMessage
from pathlib import Path

import pytest

import khata
from khata.core.agent import score
from khata.core.checker import check
from khata.core.errors import UsageError
from khata.core.packs import SPLITS, open_pack
from khata.envs.dispute.ladder.players import Oracle
from khata.envs.dispute.packs.bodies import even, html_text, message_text
from khata.envs.dispute.packs.mail import MAX_MESSAGES, read_mail
from khata.envs.dispute.packs.mime import MAX_MESSAGE_BYTES
from khata.importing.build import import_pack, importer_for
from khata.importing.maps import Format
from khata.importing.report import Report

EXAMPLE = Path(__file__).parents[3] / "examples/cases/dispute"
MBOX, ANSWERS, MAP = EXAMPLE / "mail.mbox", EXAMPLE / "answers.csv", EXAMPLE / "map.toml"
MAP_LINES = {line.partition(" ")[0]: line for line in MAP.read_text().splitlines()}


def imported(folder, mail=(MBOX,), rows=None, lines=None):
    table, map_path, report = ANSWERS, folder / "map.toml", Report()
    if rows:
        table = folder / "answers.csv"
        with table.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
    map_path.write_text("\n".join(lines or MAP_LINES.values()))
    import_pack("dispute", [*mail, table], map_path, folder / "cases.khata", report)
    return folder / "cases.khata", report


def answer_rows():
    return list(csv.DictReader(ANSWERS.read_text().splitlines()))


def messages():
    """Each of the example's emails as its headers and its plain text."""
    box = mailbox.mbox(MBOX, create=False)
    try:
        found = [
            email.message_from_bytes(box.get_bytes(k), policy=email.policy.default)
            for k in box.iterkeys()
        ]
    finally:
        box.close()
    kept = ("Message-ID", "Date", "From", "Subject")
    return [({k: str(m[k]) for k in kept}, even(message_text(m, "utf-8"))) for m in found]


def as_html(text):
    lines = (
        html.escape(line).replace("₹", "&#8377;").replace(" ", "&nbsp;", 1)
        for line in text.split("\n")
    )
    head = "<head><title>Mail</title><style>p {color: red}</style></head>"
    hidden = '<div style="display:none">Preview</div><!-- note -->'
    return f"<html>{head}<body>{hidden}<div>{'</div><div><br></div><div>'.join(lines)}</div></html>"


def with_attachment(message, text):
    message.set_content(text)
    message.add_alternative(as_html(text), subtype="html")
    message.add_attachment("Not part of the email", filename="invoice.txt")


def in_two_parts(message, text):
    first, rest = text.split("\n", 1)
    message.set_content(first)
    message.add_attachment(b"\x89PNG", maintype="image", subtype="png", disposition="inline")
    message.add_attachment(rest, disposition="inline")


SAVERS = {
    "quoted-printable": lambda m, text: m.set_content(text, cte="quoted-printable"),
    "base64 UTF-16": lambda m, text: m.set_content(
        text.encode("utf-16"), "text", "plain", params={"charset": "utf-16"}
    ),
    "HTML": lambda m, text: m.set_content(as_html(text), subtype="html", cte="quoted-printable"),
    "flowed": lambda m, text: m.set_content(
        text.replace("invoice ", "invoice \n"), params={"format": "flowed"}
    ),
    "alternatives and an attachment": with_attachment,
    "text around a picture": in_two_parts,
}


def saved(folder, saver=SAVERS["quoted-printable"]):
    folder = folder / "mail"
    folder.mkdir()
    for number, (headers, text) in enumerate(reversed(messages())):
        message = EmailMessage(email.policy.SMTP)
        for name, value in headers.items():
            message[name] = value
        saver(message, text)
        (folder / f"{number}.eml").write_bytes(message.as_bytes())
    return folder


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("pack"))[0]


def truths(pack, task="dispute/chain"):
    env = khata.make(task, cases=pack)
    for split, size in open_pack(pack).info["sizes"].items():
        for seed in range(size):
            env.reset(seed, split)
            yield split, env.truth()


@pytest.mark.parametrize("saver", SAVERS)
def test_mail_saved_in_any_way_gives_the_same_pack(tmp_path, pack, saver):
    again, report = imported(tmp_path, [saved(tmp_path, SAVERS[saver])], answer_rows()[::-1])
    assert report.refusals() == [] and again.read_bytes() == pack.read_bytes()


@pytest.mark.parametrize(("key", "write"), [("body", str), ("Body", as_html), ("html", as_html)])
def test_json_lines_give_the_same_pack(tmp_path, pack, key, write):
    records = [{**headers, key: write(text)} for headers, text in messages()]
    path = tmp_path / "mail.jsonl"
    path.write_text("\ufeff" + "\r\n\r".join(map(json.dumps, records)), encoding="utf-8")
    assert imported(tmp_path, [path])[0].read_bytes() == pack.read_bytes()


def test_lines_padded_on_the_way_give_the_same_pack(tmp_path, pack):
    path = tmp_path / "mail.mbox"
    path.write_bytes(b"\r\n".join(line and line + b" " for line in MBOX.read_bytes().splitlines()))
    assert imported(tmp_path, [path])[0].read_bytes() == pack.read_bytes()


def test_html_keeps_quotes_and_table_cells_apart():
    page = "<p>See:</p><blockquote><p>No.</p>Never</blockquote><table><tr><td>5<td>00</table>Bye"
    assert even(html_text(page)) == "See:\n> No.\n> Never\n5 00\nBye"


def test_html_cells_are_read_in_turn():
    row = "<tr><td><p>Due</p></td><td><p>5,000</p></td></tr>"
    columns = "<tr><td><p>We sold</p><p>pumps.</p></td><td><p>Call us</p><p>today.</p></td></tr>"
    text = "Due 5,000\nWe sold\npumps.\nCall us\ntoday."
    assert even(html_text(f"<table>{row}{columns}</table>")) == text


@pytest.mark.parametrize(
    "page",
    [
        '<p style="MARGIN-top: 99999em; padding-left: 99999em">a</p>' * 500,
        "<table><tr><td>" + "a" * 20_000 + "<tr><td>a" * 2000,
    ],
    ids=["margins", "columns"],
)
def test_the_layout_of_html_takes_no_memory(page):
    tracemalloc.start()
    try:
        html_text(page)
        assert tracemalloc.get_traced_memory()[1] < 100 * len(page)
    finally:
        tracemalloc.stop()


def test_the_answers_are_the_truth(pack):
    by_invoice = {truth["invoice_no"]: truth for _, truth in truths(pack)}
    assert len(by_invoice) == 15
    expected = {"amount": 84000, "due_date": "2025-04-13", "days_overdue": 40}
    assert expected.items() <= by_invoice["0041"].items()
    assert by_invoice["2025/77"]["last_day_to_pay"] == "2025-09-01"
    assert not by_invoice["QT-208"]["covered_by_act"]


@pytest.mark.parametrize("split", SPLITS)
def test_the_oracle_gets_full_marks_with_any_invoice_number_or_document(pack, split):
    env = khata.make("dispute/chain", cases=pack)
    assert {score(env, Oracle(env), seed, split) for seed in range(9)} == {1.0}


@pytest.mark.parametrize("task", ["classify_dispute", "draft_demand_letter", "chain"])
def test_the_checker_runs_on_a_pack(pack, task):
    env = khata.make(f"dispute/{task}", cases=pack)
    assert [finding for finding in check(env, 3) if not finding.passed] == []
    assert pickle.loads(pickle.dumps(env.episode)) == env.episode
    with pytest.raises(UsageError, match="no split 'natural'"):
        env.reset(0, "natural")


def test_playing_needs_no_table_library(pack):
    code = f"import sys, khata; khata.make('dispute/chain', cases={str(pack)!r}).reset(0)\n"
    code += "assert not {'polars', 'lxml'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("names", "task", "unknown"),
    [
        (["label"], "dispute/classify_dispute", "amount"),
        (["claimant", "opponent", "amount", "due_date"], "dispute/extract_facts", "dispute_type"),
    ],
)
def test_a_pack_serves_only_the_tasks_that_it_has_answers_for(tmp_path, names, task, unknown):
    path, _ = imported(tmp_path, lines=[MAP_LINES[name] for name in ["email", *names]])
    assert open_pack(path).tasks == [task]
    env = khata.make(task, cases=path)
    assert score(env, Oracle(env), 0, "test") == 1 and env.lessons() == []
    assert env.truth()[unknown] is None


def test_no_firm_is_in_two_splits(tmp_path):
    rows = answer_rows()
    rows[0]["Buyer"] = f"M/s. {rows[5]['Supplier'].upper()}"
    rows[1]["Buyer"] = rows[9]["Buyer"] = rows[12]["Buyer"]
    found = list(truths(imported(tmp_path, rows=rows)[0]))
    for firm in (rows[5]["Supplier"], rows[12]["Buyer"]):
        splits = [s for s, t in found if firm.lower() in f"{t['claimant']} {t['opponent']}".lower()]
        assert len(splits) > 1 and len(set(splits)) == 1


def test_one_firms_own_mailbox_is_split_by_buyer(tmp_path):
    _, report = imported(tmp_path, rows=[row | {"Supplier": "Own Works"} for row in answer_rows()])
    assert any("only buyers" in note for note in report.notes)
    assert any("not to be named" in note for note in report.notes)


def test_headers_are_shown_only_when_asked(tmp_path, pack):
    shown, _ = imported(tmp_path, lines=['show = ["From"]', *MAP_LINES.values()])
    plain, asked = (
        khata.make("dispute/chain", cases=path).reset(0).to_dict()["email"]
        for path in (pack, shown)
    )
    assert plain["subject"] and "@" not in plain["body"]
    assert not asked["subject"] and asked["body"].startswith("From: ")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"Message ID": "nowhere"}, "no readable email is called 'nowhere'"),
        ({"Type": "odd"}, "'odd' is none of delayed_payment"),
        ({"Amount owed": "-5"}, "out of range"),
        ({"Amount owed": "N/A"}, "Amount owed is blank"),
        ({"Due date": "2026-12-31"}, "sent before it fell due"),
        ({"Due date": "2020-01-01"}, "before the goods were accepted"),
        ({"Udyam no": "No"}, "leave it blank"),
        ({"Written term": "2.5"}, "not a number of days"),
        ({"Buyer": "Acme Ltd", "Supplier": "ACME"}, "one firm on both sides"),
        ({"Message ID": "15@mail.example"}, "two sets of answers"),
    ],
)
def test_a_bad_row_is_refused_with_its_reason(tmp_path, change, reason):
    rows = answer_rows()
    rows[0] |= change
    first, *_, last = imported(tmp_path, rows=rows)[1].refusals()
    assert first.startswith("answers.csv, row 2:") and reason in first
    assert last.endswith("no usable row of answers names it")


DATED = b"Date: 1 Jan 2026 10:00 +0530\n"
MIXED = DATED + b"Content-Type: multipart/mixed; boundary=b\n\n"


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        (b"Subject: x\n\nHello", "Date header"),
        (b"Date: 31 Dec 9999 10:00 +0530\n\nHello", "the year 9999"),
        (DATED + b"\n", "no text"),
        (DATED + b"\ncaf\xe9", "character set"),
        (DATED + b"Content-Transfer-Encoding: base64\n\nSGVsbG8*x", "damaged"),
        (DATED + b"\n" + b"long " * 5000, "20,000 characters"),
        (DATED + b"Content-Type: text/html\n\n" + b"<div>" * 3000 + b"x", "nested too deeply"),
        (DATED + b"Content-Type: message/rfc822\n\n" * 3000, "200 parts"),
        (MIXED + b"--b\n\nHello\n" * 201, "200 parts"),
        (DATED + b"Subject: " + b"a " * 4001 + b"\n\nHello", "Subject is over the limit of 8,000"),
        (MIXED + b"--b\nContent-Type: text/plain" + b";" * 8000, "Type is over the limit"),
        (DATED + b"Content-Type: text/plain; charset*\n\nHello", "Content-Type is malformed"),
        (DATED + b"Content-Type: text/plain; charset=punycode\n\nHello-", "character set"),
        (DATED + b"Content-Type: text/html\n\n" + b" " * 1_000_001, "1,000,000 characters"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "",
)
def test_a_bad_message_is_refused_with_its_reason(tmp_path, raw, reason):
    (tmp_path / "bad.eml").write_bytes(raw)
    (refusal,) = imported(tmp_path, [MBOX, tmp_path / "bad.eml"])[1].refusals()
    assert "bad.eml" in refusal and reason in refusal


def read_one(folder, raw, name="one.eml"):
    (folder / name).write_bytes(raw)
    (mail,) = read_mail([folder / name], ["To"], Format(), Report())
    return mail.email.body


@pytest.mark.parametrize("address", ["a@", '"', "all: :;", "<a@[>", "Rao, K. <k@a.example>"])
def test_a_malformed_address_is_shown_as_written(tmp_path, address):
    assert read_one(tmp_path, DATED + f"To: {address}\n\nHi".encode()) == f"To: {address}\nHi"


def test_a_message_at_the_limits_is_read(tmp_path):
    unread = b"References: " + b"<a@b.example> " * 20_000 + b"\n"
    assert read_one(tmp_path, unread + MIXED + b"--b\n\nHi\n" * 200).split() == ["Hi"] * 200


def test_too_much_mail_is_refused(tmp_path):
    with pytest.raises(UsageError, match="32 MiB"):
        read_one(tmp_path, b"From a\n" + bytes(MAX_MESSAGE_BYTES + 1), "one.mbox")
    with pytest.raises(UsageError, match="100,000 messages"):
        read_one(tmp_path, b"{}\n" * (MAX_MESSAGES + 1), "one.jsonl")


def test_a_subject_that_tells_the_label_is_refused(tmp_path):
    labels = ["late", "part paid", "denied"] * 20
    rows = [{"Message ID": number, "Type": label} for number, label in enumerate(labels)]
    records = [
        {"id": number, "date": "2026-01-01", "subject": f"[{label}]", "body": f"Mail {number}"}
        for number, label in enumerate(labels)
    ]
    path = tmp_path / "mail.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    lines = [MAP_LINES["email"], MAP_LINES["label"]]
    with pytest.raises(UsageError, match=r"Subject.*gives the outcome away"):
        imported(tmp_path, [path], rows, lines)
    assert imported(tmp_path, [path], rows, ["show = []", *lines])[1].refusals() == []


def test_mail_newer_than_the_rates_asks_for_a_table(tmp_path):
    path = tmp_path / "mail.jsonl"
    records = [{**headers, "Date": "2026-12-15", "body": text} for headers, text in messages()]
    path.write_text("\n".join(map(json.dumps, records)))
    cases, report = imported(tmp_path, [path])
    assert any("bank_rates" in note for note in report.notes)
    assert len(list(truths(cases, "dispute/extract_facts"))) == 15
    with pytest.raises(UsageError, match=r"2026-12-15.*bank_rates"):
        khata.make("dispute/chain", cases=cases)
    (tmp_path / "rates.csv").write_text("effective_date,rate\n2026-12-31,5.5")
    env = khata.make("dispute/chain", cases=cases, bank_rates=tmp_path / "rates.csv")
    assert score(env, Oracle(env), 0, "test") == 1


def test_unreadable_mail_names_its_own_cause(tmp_path):
    (tmp_path / "mail.jsonl").write_text("[{}]")
    with pytest.raises(UsageError, match="line 1: it is not one JSON object"):
        imported(tmp_path, [tmp_path / "mail.jsonl"])


def test_too_few_cases(tmp_path):
    with pytest.raises(UsageError, match="Too few cases: 2"):
        imported(tmp_path, rows=answer_rows()[:2])


def test_the_draft_map_needs_only_the_users_own_labels(tmp_path, pack):
    lines = importer_for("dispute").draft([ANSWERS, MBOX]).splitlines()
    lines = [MAP_LINES["label"] if line.startswith("label") else line for line in lines]
    assert imported(tmp_path, lines=lines)[0].read_bytes() == pack.read_bytes()
