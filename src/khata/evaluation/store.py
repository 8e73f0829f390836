"""A run's folder: read as a stream, and written so that a kill loses no finished episode."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

import filelock
from pydantic import ValidationError

from khata.core.errors import UsageError
from khata.core.files import read_document, write_document
from khata.core.validation import explain
from khata.evaluation.plan import Plan
from khata.evaluation.records import Attempt, Episode, Failure

PLAN = "run.json"
EPISODES = "episodes.jsonl"
FAILURES = "failures.jsonl"
SUMMARY = "summary.json"
MEMORY_BANK = "memory_bank.json"
BASELINES = "baselines"

Record = TypeVar("Record", bound=Attempt)


class Run:
    """A stored run. It may be read while it is being written."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        if not (self.folder / PLAN).is_file():
            raise UsageError(f"{self.folder} is not a run: it has no {PLAN}.")
        self.plan = read_document(self.folder / PLAN, Plan)

    def episodes(self) -> Iterator[Episode]:
        """The plan's finished episodes, once each, in the order in which they finished."""
        seen = set()
        for episode in self._read(EPISODES, Episode):
            if (job := episode.job) not in seen:
                seen.add(job)
                yield episode

    def failures(self) -> Iterator[Failure]:
        """Every failed attempt, also those whose episode was finished later."""
        return self._read(FAILURES, Failure)

    def baselines(self) -> "Run | None":
        """The probes and the reference on the same seeds, where this run lacks them."""
        folder = self.folder / BASELINES
        return Run(folder) if (folder / PLAN).is_file() else None

    def _read(self, name: str, kind: type[Record]) -> Iterator[Record]:
        path = self.folder / name
        if not path.exists():
            return
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.isspace():
                    continue
                try:
                    record = kind.model_validate(json.loads(line))
                except ValueError as error:
                    if not line.endswith(b"\n"):
                        return  # cut short by a kill, or still being written
                    fault = explain(error) if isinstance(error, ValidationError) else "not JSON"
                    raise UsageError(
                        f"Line {number} of {path} is damaged ({fault}). Delete that line, and"
                        " repeat the run's command to play its episode again."
                    ) from None
                if self.plan.includes(record.job):
                    yield record


class RunWriter(Run):
    def __init__(self, folder: Path, episodes: BinaryIO) -> None:
        super().__init__(folder)
        self._episodes = episodes

    def add(self, record: Episode | Failure) -> None:
        line = json.dumps(record.model_dump(exclude_defaults=True), separators=(",", ":")) + "\n"
        if isinstance(record, Episode):
            self._episodes.write(line.encode())
            self._episodes.flush()
        else:
            with (self.folder / FAILURES).open("ab") as failures:
                failures.write(line.encode())


@contextlib.contextmanager
def open_run(folder: Path, plan: Plan) -> Iterator[RunWriter]:
    """Start a run of `plan` in `folder`, or resume the one there. Anything else is refused."""
    lock = filelock.FileLock(folder / ".lock", blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise UsageError(f"Another run is writing to {folder}. Pass another --out.") from None
    except OSError as error:
        raise UsageError(f"Cannot write a run to {folder}: {error.strerror}.") from None
    try:
        _require_same_plan(folder, plan)
        write_document(folder / PLAN, plan)
        for name in EPISODES, FAILURES:
            _mend_last_line(folder / name)
        with (folder / EPISODES).open("ab") as episodes:
            yield RunWriter(folder, episodes)
    finally:
        lock.release()


def _require_same_plan(folder: Path, plan: Plan) -> None:
    if (folder / PLAN).exists():
        if differences := plan.differences(Run(folder).plan):
            listed = "".join(f"\n  {difference}" for difference in differences[:10])
            raise UsageError(f"{folder} holds another run. Pass another --out. It has{listed}")
        return
    for name in EPISODES, FAILURES, SUMMARY, MEMORY_BANK:
        if (folder / name).exists():
            raise UsageError(f"{folder} has a {name} but no {PLAN}. Pass another --out.")


def _mend_last_line(path: Path) -> None:
    """Drop a last line that was cut short, or end one that lacks only its line break."""
    if not path.exists():
        return
    with path.open("r+b") as file:
        for line in file:
            if not line.endswith(b"\n"):
                try:
                    json.loads(line)
                except ValueError:
                    file.truncate(file.tell() - len(line))
                else:
                    file.write(b"\n")
