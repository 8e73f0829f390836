"""The fuzzer's targets still reach their parsers, and its two searches can fail."""

import pkgutil
import re

import pytest

from fuzz import TARGETS
from fuzz.growth import pump
from fuzz.target import SLOT, Target, Trial


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_accepts_its_seeds(name):
    target = pkgutil.resolve_name(TARGETS[name])()
    assert [seed for seed in target.seeds if not target.accepts(seed)] == []
    assert all(frame.count(SLOT) == 1 for frame in target.frames) and all(target.words)


@pytest.mark.parametrize(
    ("parser", "finding"),
    [
        (lambda text: bool(re.search(r"b+c", text)), "'b' after '' grows"),
        (lambda text: bool(1 / (not text.startswith("bb"))), "ZeroDivisionError"),
    ],
)
def test_a_slow_parser_and_a_crash_are_found_and_saved(parser, finding, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trial = Trial("toy", Target(parser, ["a"], ["b"], {SLOT: 15_000}))
    pump(trial)
    assert any(found.startswith(finding) for found in trial.findings) and trial.report() == 1
    assert any(path.read_text().startswith("bb") for path in tmp_path.glob("runs/fuzz/toy-*"))
