"""examples/receipts, installed as its own package, in the commands that a user would try."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.command import khata_process, stored_episodes, stored_summary
from support.pages import Page
from support.servers import server_process

EXAMPLE = Path(__file__).parents[1] / "examples" / "receipts"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The variables under which Khata finds it. The tests' own environment stays without it."""
    folder = tmp_path_factory.mktemp("site")
    offline = "--no-index", "--no-deps", "--no-build-isolation"
    install = sys.executable, "-m", "pip", "install", "--quiet", *offline
    subprocess.run([*install, "--target", folder, EXAMPLE], check=True)
    return {"PYTHONPATH": os.fspath(folder)}


def output(*arguments, env):
    with khata_process(*arguments, env=env) as process:
        text = process.stdout.read()
        assert process.wait() == 0, text
    return text


def test_it_passes_the_check(installed):
    findings = output("check", "receipts", env=installed)
    assert "no single clue to 'oldest is paid'" in findings and "checks passed" in findings


def test_it_is_evaluated_and_reported(installed, tmp_path):
    output("eval", "receipts", "--out", tmp_path, env=installed)
    scores = {row["agent"]: row["score"] for row in stored_summary(tmp_path)["results"]}
    assert scores["reference"] == 1 and scores["match-everything"] == 0
    assert "receipts/match" in Page((tmp_path / "report.html").read_text()).text


def test_it_is_served_to_programs_and_to_people(installed, tmp_path):
    with server_process("receipts", **installed) as server:
        where = "--env-url", server.url, "--out", tmp_path
        output("eval", "--agent", "reference", "--episodes", 2, *where, env=installed)
        assert [episode["score"] for episode in stored_episodes(tmp_path)] == [1, 1]

        server.ok("/reset", episode_id="spy", seed=5)
        server.ok("/settle", episode_id="spy")
        paid = server.get("/result", episode_id="spy").json()["truth"]["paid"]
        page = server.post("/web/play", "task=receipts/match&seed=5").headers["location"]
        assert paid[0] in Page(server.get(page).data).text
        server.post(page, f"turn=1&tool_name=match_receipt&invoice_ids={',+'.join(paid)}")
        assert "You scored 1.000" in Page(server.get(page).data).text
