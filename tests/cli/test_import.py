"""`khata import`, and then `--cases` on each command."""

import json
import shutil
from pathlib import Path

import pytest
from support.command import khata, stored_summary, succeeds
from support.servers import server_process

EXAMPLE = Path(__file__).parents[2] / "examples/cases/credit"


@pytest.fixture
def pack(tmp_path):
    out = tmp_path / "book.khata"
    succeeds("import", "credit", EXAMPLE / "loans.csv", "--map", EXAMPLE / "map.toml", "--out", out)
    return out


def test_with_no_map_it_drafts_one_and_never_overwrites_it(tmp_path):
    command = "import", "credit", EXAMPLE / "loans.csv", "--out", tmp_path / "book.khata"
    draft = tmp_path / "book.map.toml"
    assert str(draft) in succeeds(*command).out and list(tmp_path.iterdir()) == [draft]
    assert "exists" in khata(*command).err
    assert "150 rows read, 150 used, 0 refused" in succeeds(*command, "--map", draft).out


def test_many_refusals_are_listed_in_a_file(tmp_path):
    text = (EXAMPLE / "loans.csv").read_text()
    source, out = tmp_path / "twice.csv", tmp_path / "book.khata"
    source.write_text(text + text.partition("\n")[2])
    result = succeeds("import", "credit", source, "--map", EXAMPLE / "map.toml", "--out", out)
    assert "300 rows read, 150 used, 150 refused" in result.out
    assert len(Path(f"{out}.refused.txt").read_text().splitlines()) == 150


def test_each_command_plays_the_pack(pack, tmp_path):
    cases, run = ("--cases", pack), tmp_path / "run"
    assert "File: asks for" in succeeds("play", "credit", *cases, stdin="REJECT\n").out
    assert "always-approve" in khata("check", *cases, "--episodes", 3).out
    succeeds("eval", *cases, "--agent", "reference", "--episodes", 2, "--out", run)
    assert [row["task"] for row in stored_summary(run)["results"]] == ["credit/task1"]
    assert "File: asks for" in (run / "report.html").read_text()
    succeeds("replay", run)
    for more in (), ("--sft",):
        succeeds("dataset", "credit", *cases, "--rows", 5, "--out", tmp_path / "rows.jsonl", *more)
        rows = (tmp_path / "rows.jsonl").read_text().splitlines()
        assert len(rows) == 5 and "File: asks for" in json.dumps(json.loads(rows[0]))


def test_runs_compare_by_a_packs_content_and_not_by_its_place(pack, tmp_path):
    moved = shutil.copy(pack, tmp_path / "moved.khata")
    for name, cases in ("a", ("--cases", pack)), ("b", ("--cases", moved)), ("generated", ()):
        settings = "--agent", "first-3", "--episodes", 2, "--no-baselines"
        succeeds("eval", "credit/task1", *cases, *settings, "--out", tmp_path / name)
    out = "--out", tmp_path / "comparison"
    succeeds("compare", tmp_path / "a", tmp_path / "b", *out)
    assert "cases" in khata("compare", tmp_path / "a", tmp_path / "generated", *out).err


def test_a_pack_of_another_environment_is_refused(pack):
    result = khata("eval", "dispute", "--cases", pack)
    assert result.code and "has cases for credit/task1" in result.err


def test_a_server_plays_the_pack(pack):
    with server_process("--cases", str(pack)) as server:
        assert "File: asks for" in server.ok("/reset", seed=0)["observation"]["text"]
        assert server.post("/reset", task_id="task3").status == 422
