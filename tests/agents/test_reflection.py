import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from khata.agents.reflection import CountedLesson, MemoryBank
from khata.core.errors import UsageError


def lesson(text, severity="high", count=1):
    return CountedLesson(trigger="mistake", severity=severity, text=str(text), count=count)


def bank_of(*lessons):
    bank = MemoryBank(lessons={})
    bank.learn("env", lessons)
    return bank


def test_the_oldest_of_more_than_twenty_goes_and_one_that_recurs_is_renewed():
    bank = bank_of(*map(lesson, range(20)))
    bank.learn("env", [lesson(0), lesson(20)])
    assert [kept.text for kept in bank.lessons["env"]] == [*map(str, range(2, 20)), "0", "20"]
    assert bank.lessons["env"][-2].count == 2


def test_the_top_five_go_by_severity_and_then_by_count():
    bank = bank_of(
        lesson("a", "medium", 99),
        *(lesson(text, "high", count) for count, text in enumerate("bcde", 1)),
        lesson("f", "critical"),
    )
    assert bank.advice("env").split("\n- ")[1:] == ["f", "e", "d", "c", "b"]
    assert bank.advice("another") == ""


@given(st.lists(st.lists(st.integers(0, 40), max_size=30), max_size=8))
def test_a_bank_holds_the_last_twenty_distinct_lessons(episodes):
    bank = bank_of()
    for texts in episodes:
        bank.learn("env", map(lesson, texts))
    newest_first = dict.fromkeys(str(text) for texts in episodes[::-1] for text in texts[::-1])
    assert [kept.text for kept in bank.lessons["env"]][::-1] == list(newest_first)[:20]


WRITER = """
import pathlib, sys
from khata.agents.reflection import MemoryBank
path = pathlib.Path(sys.argv[1])
bank = MemoryBank.load(path)
print(flush=True)
while True:
    bank.save(path)
"""


def test_the_bank_is_whole_while_it_is_written_and_after_a_kill(tmp_path):
    path = tmp_path / "memory_bank.json"
    bank = bank_of(*(lesson(f"{index} " * 600) for index in range(20)))
    bank.save(path)
    for _ in range(3):
        with subprocess.Popen(
            [sys.executable, "-c", WRITER, path], stdout=subprocess.PIPE
        ) as writer:
            try:
                writer.stdout.readline()
                for _ in range(100):
                    assert MemoryBank.load(path) == bank
                    time.sleep(0.001)
                assert writer.poll() is None
            finally:
                writer.kill()
        assert MemoryBank.load(path) == bank


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "Invalid JSON"), ("{}", "lessons"), ('{"format": 2, "lessons": {}}', "format")],
)
def test_a_bad_bank_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "bank.json").write_text(text)
    with pytest.raises(UsageError, match=cause):
        MemoryBank.load(tmp_path / "bank.json")
