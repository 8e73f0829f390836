"""The benchmark command's own workings. Nothing here is timed."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PARTS = """
import os
from benchmarks.timing import speed
from khata.core.ladder import Band

def broken(seed, folder):
    yield speed("half done", 1, "a peer", 1)
    raise ValueError("no data")

def dying(seed, folder):
    os._exit(1)

def slow(seed, folder):
    yield speed("steps", seed, "a peer", 4000, Band(low=2))
"""
RUN = """
import pathlib, sys
from benchmarks.runner import run
parts = {name: f"parts:{name}" for name in ("broken", "dying", "slow")}
print(*run(parts, 1234, pathlib.Path(sys.argv[1])), sep="\\n")
"""


@pytest.mark.parametrize("before", ["", "stale\n"])
def test_it_goes_on_past_failures_and_writes_only_whole_tables(before, tmp_path, monkeypatch):
    (tmp_path / "parts.py").write_text(PARTS)
    page, kept = tmp_path / "page.md", "Prose.\n<!-- broken -->\nold\n<!-- end -->\nMore.\n"
    page.write_text(f"{kept}<!-- slow -->\n{before}<!-- end -->\n{kept}")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    printed = subprocess.check_output([sys.executable, "-c", RUN, page], cwd=ROOT, encoding="utf-8")
    assert "half done" in printed
    assert printed.splitlines()[-3:] == [
        "broken failed: ValueError: no data",
        "dying failed: Its process died.",
        "slow missed: steps",
    ]
    written = page.read_text(encoding="utf-8")
    assert written.startswith(kept) and written.endswith(f"<!-- end -->\n{kept}")
    assert "| steps | 1,230/s | a peer, 4,000/s | 0.308 | ≥ 2, a miss |" in written
    assert "stale" not in written and "--seed 1234" in written
