"""Ctrl-C and a full disk, at any moment, lose no stored episode, and the command resumes."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import zlib

import pytest
from support.command import clean_environ, khata, served, stored_summary, succeeds, wait_until
from support.full_disk import file_size_limit, small_disk
from support.model_server import fail, model_server, say

from khata.evaluation.lineup import make_plan
from khata.evaluation.runner import Limits, Watcher, evaluate
from khata.evaluation.store import Run

TASK = "dispute/classify_dispute"
LABELS = "delayed_payment", "partial_payment", "payment_denial"
WRITERS = "core/files.py", "evaluation/store.py", "evaluation/runner.py", "agents/reflection.py"


def guess(request):
    """Its answer depends on the whole prompt, lessons included."""
    return say(LABELS[zlib.crc32(json.dumps(request.messages).encode()) % 3])


@pytest.fixture
def server():
    with model_server(guess, keep_requests=False) as server:
        yield server


def learning(server, folder, episodes=3):
    return *served(server, TASK, folder, episodes)[:-1], "--reflect"


def results(folder):
    """Every file of a run, whatever the order of its lines."""
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder): sorted(path.read_text().splitlines()) for path in files}


def stored(folder):
    """The number of stored episodes, once every other file has been found whole."""
    for path in folder.rglob("*.json"):
        json.loads(path.read_text())
    for path in folder.rglob("*.html"):
        assert path.read_text().endswith("</html>")
    return len(list(Run(folder).episodes())) if (folder / "run.json").exists() else 0


def calls_to_resume(server, command):
    """Told by their key, since a call of the stopped run may still be on its way."""
    keys = []
    server.script = lambda asked: keys.append(asked.headers.get("authorization")) or guess(asked)
    succeeds(*command, env={"KHATA_API_KEY": "resumed"})
    return keys.count("Bearer resumed")


@contextlib.contextmanager
def tracing(on_line):
    """Calls `on_line` before each line that this thread runs in the code that writes a run."""

    def line(frame, event, _):
        if event == "line":
            on_line((frame.f_code.co_filename, frame.f_lineno))
        return line

    before = sys.gettrace()
    sys.settrace(lambda frame, *_: line if frame.f_code.co_filename.endswith(WRITERS) else None)
    try:
        yield
    finally:
        sys.settrace(before)


def ctrl_c_before(moment):
    lines = iter(range(moment, -1, -1))

    def count(_):
        if not next(lines):
            raise KeyboardInterrupt  # which also ends the tracing

    return tracing(count)


@pytest.mark.parametrize("stride", [41, pytest.param(1, marks=pytest.mark.slow)])
def test_ctrl_c_before_any_line_that_writes_a_run_or_its_lessons(tmp_path, server, stride):
    run, lines = tmp_path / "run", []
    succeeds(*learning(server, run))
    whole = results(run)
    shutil.rmtree(run)
    with tracing(lines.append):
        succeeds(*learning(server, run))
    first, last = (
        {line: n for n, line in order([*enumerate(lines)])} for order in (reversed, iter)
    )
    moments = sorted({*first.values(), *last.values()})
    assert len(moments) > 200

    for moment in moments[::stride]:
        shutil.rmtree(run)
        before = server.count
        with ctrl_c_before(moment):
            result = khata(*learning(server, run))
        assert result.code == 130, lines[moment]
        assert result.err.splitlines()[-1].startswith("Interrupted.")
        assert stored(run) >= server.count - before - 1, lines[moment]
        kept, before = stored(run), server.count
        succeeds(*learning(server, run))
        assert server.count - before == 3 - kept
        assert results(run) == whole, lines[moment]


def test_episodes_that_end_while_the_run_is_busy_are_not_lost_to_ctrl_c(tmp_path):
    class Slow(Watcher):
        def recorded(self, record):
            wait_until(lambda: stored(tmp_path) == 4, patience=30)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate(make_plan([TASK], ["oracle"], episodes=9), tmp_path, Limits(4), Slow())
    assert stored_summary(tmp_path)["results"][0]["episodes"] == 4


@pytest.mark.parametrize("more", [(), pytest.param(("--workers", 2), marks=pytest.mark.slow)])
def test_a_real_ctrl_c_does_not_wait_for_replies_and_fails_no_episode(tmp_path, server, more):
    release = threading.Event()
    server.script = lambda request: (request.number < 5 or release.wait(120)) and guess(request)
    command = *served(server, TASK, tmp_path, 12), "--concurrency", 4, *more
    with subprocess.Popen(
        [sys.executable, "-m", "khata.cli", *map(str, command)],
        env=clean_environ({}),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        wait_until(lambda: server.count == 9)
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        said = process.communicate()[1]
    assert server.count == 9
    release.set()

    assert process.returncode == 130
    assert [line for line in said.splitlines() if " episodes" not in line] == [
        f"Interrupted. Repeat the command to resume the run in {tmp_path}."
    ]
    row = stored_summary(tmp_path)["results"][0]
    assert (stored(tmp_path), row["episodes"], row["failed"]) == (5, 5, 0)
    succeeds(*command)
    assert server.count == 9 + 7


@pytest.mark.parametrize("more", [("--reflect",), ("--concurrency", 4)])
def test_a_write_cut_short_in_any_file_is_named_and_mended(tmp_path, server, more):
    run = tmp_path / "run"
    command = *served(server, TASK, run, 6)[:-1], *more
    succeeds(*command)
    whole, named = results(run), set()
    sizes = {path.stat().st_size for path in run.rglob("[!.]*") if path.is_file()}

    for size in sorted({0, *(size - 1 for size in sizes)}):
        shutil.rmtree(run)
        with file_size_limit(size):
            result = khata(*command)
        assert result.code == 1
        assert result.err.endswith("Make room, then repeat the command.\n")
        assert not list(run.rglob("*.part"))
        named |= {name for name in whole if f"{run / name}:" in result.err}
        kept = stored(run)
        assert calls_to_resume(server, command) == 6 - kept
        assert results(run) == whole
    assert {"run.json", "episodes.jsonl", "report.html"} <= {path.name for path in named}


def test_a_failure_cut_short_does_not_damage_the_run(tmp_path, server):
    server.script = lambda request: fail(400, "x" * 250)
    command = served(server, TASK, tmp_path, 20)
    with file_size_limit(2000):
        assert "failures.jsonl" in khata(*command).err
    server.script = guess
    succeeds(*command)


@pytest.mark.parametrize("command", ["report", "compare"])
def test_a_page_that_cannot_be_finished_leaves_the_earlier_one(tmp_path, command):
    agents = "--agent", "oracle", "--agent", "reference", "--no-baselines"
    succeeds("eval", TASK, *agents, "--episodes", 2, "--out", tmp_path)
    succeeds(command, tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with file_size_limit(5000):
        assert "Make room" in khata(command, tmp_path).err

    def interrupt(line):
        if any(draft.stat().st_size for draft in tmp_path.glob(".*.part")):
            raise KeyboardInterrupt

    with tracing(interrupt):
        assert khata(command, tmp_path)[::2] == (130, "Interrupted.\n")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "free", [[16], pytest.param([0, 4, 8, 12, 24, 32, 48], marks=pytest.mark.slow)]
)
def test_a_run_that_fills_a_real_disk_goes_on_each_time_there_is_room(tmp_path, server, free):
    succeeds(*learning(server, tmp_path / "run", 40))
    with small_disk(tmp_path / "disk") as disk:
        command, run = learning(server, disk.path / "run", 40), disk.seen / "run"
        kept = 0
        for kib in free:
            disk.leave_free(kib)
            before = server.count
            result = disk.khata(*command)
            assert result.code == 1
            assert result.err.splitlines()[-1].endswith(
                "No space left on device. Make room, then repeat the command."
            )
            assert stored(run) >= max(kept, kept + server.count - before - 1)
            kept = stored(run)
        assert kept
        disk.leave_free(2048)
        assert disk.khata(*command).code == 0
        assert results(run) == results(tmp_path / "run")
