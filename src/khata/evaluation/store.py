"""A run's folder: read as a stream, and written so that no stop loses a stored episode."""

import contextlib
import json
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import filelock
from pydantic import ValidationError

from khata.core.errors import UsageError
from khata.core.files import read_document, write_document, writing
from khata.core.validation import explain
from khata.evaluation.plan import Plan
from khata.evaluation.records import Attempt, Episode, Failure

PLAN = "run.json"
EPISODES = "episodes.jsonl"
FAILURES = "failures.jsonl"
SUMMARY = "summary.json"
MEMORY_BANK = "memory_bank.json"
BASELINES = "baselines"
_RESULTS = (EPISODES, FAILURES, SUMMARY, MEMORY_BANK)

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
    """Many threads may add records at once."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._lock = threading.RLock()  # Ctrl-C may leave it held by the thread that then closes
        self._closed = False

    def add(self, record: Episode | Failure) -> None:
        line = json.dumps(record.model_dump(exclude_defaults=True), separators=(",", ":")) + "\n"
        path = self.folder / (EPISODES if isinstance(record, Episode) else FAILURES)
        with self._lock:
            if self._closed:
                return
            self._closed = True  # if this line is cut short, no other may follow it
            with writing(path), path.open("ab") as file:
                file.write(line.encode())
            self._closed = False

    def close(self) -> None:
        """Records that come later, from threads still in play, are dropped."""
        with self._lock:
            self._closed = True


@contextlib.contextmanager
def open_run(folder: Path, plan: Plan) -> Iterator[RunWriter]:
    """Start a run of `plan` in `folder`, or resume the one there. Anything else is refused."""
    with contextlib.ExitStack() as stack:
        lock_folder(folder, stack, busy=f"Another run is writing to {folder}. Pass another --out.")
        with writing(folder):
            _make_way(folder, plan)
            write_document(folder / PLAN, plan)
            (folder / EPISODES).touch()
            for name in EPISODES, FAILURES:
                _mend_last_line(folder / name)
        yield stack.enter_context(contextlib.closing(RunWriter(folder)))


def lock_folder(folder: Path, held: contextlib.ExitStack, busy: str) -> None:
    """Make `folder`, and keep other processes out of it until `held` closes."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            held.enter_context(filelock.FileLock(folder / ".lock", blocking=False))
        except filelock.Timeout:
            raise UsageError(busy) from None


def discard(run: Run) -> None:
    """The plan goes last, so that a stop midway leaves a folder that is still a run."""
    for name in *_RESULTS, PLAN:
        (run.folder / name).unlink(missing_ok=True)


def _make_way(folder: Path, plan: Plan) -> None:
    if not (folder / PLAN).exists():
        for name in _RESULTS:
            if (folder / name).exists():
                raise UsageError(f"{folder} has a {name} but no {PLAN}. Pass another --out.")
    elif differences := plan.differences((stored := Run(folder)).plan):
        episodes = folder / EPISODES
        if (episodes.exists() and episodes.stat().st_size) or (folder / MEMORY_BANK).exists():
            listed = "".join(f"\n  {difference}" for difference in differences[:10])
            raise UsageError(f"{folder} holds another run. Pass another --out. It has{listed}")
        discard(stored)  # it never got going, as when a model's name was mistyped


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
