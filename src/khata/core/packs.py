"""A case pack: a user's own cases for one environment, in one SQLite file."""

import functools
import json
import sqlite3
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from khata.core.errors import UsageError
from khata.core.task import Task

APPLICATION_ID = int.from_bytes(b"KHTA")
FORMAT = 1
"""Raised by any change that an older Khata would misread."""
SPLITS = ("train", "dev", "test")


class Pack:
    """A pack, open for reading from any thread. Its tables are its environment's own affair."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        try:
            # One connection for good, so that a pack imported anew cannot change a run midway.
            self._database = sqlite3.connect(
                f"{path.as_uri()}?mode=ro&immutable=1", uri=True, check_same_thread=False
            )
            self._database.execute("PRAGMA trusted_schema = OFF")
            ((application,),) = self._database.execute("PRAGMA application_id")
            ((version,),) = self._database.execute("PRAGMA user_version")
        except sqlite3.Error:
            application = None
        if application != APPLICATION_ID:
            raise UsageError(f"{path} is not a case pack. Make one with `khata import`.")
        if version != FORMAT:
            raise UsageError(f"{path} has format {version}, and this Khata reads format {FORMAT}.")
        self.info: dict[str, Any] = {
            key: json.loads(value) for key, value in self.query("SELECT key, value FROM info")
        }
        self.environment: str = self.info["environment"]
        self.tasks: list[str] = self.info["tasks"]
        """The ids of the tasks that these cases can serve. The first is the default."""
        self.reference = f"{path}#{self.info['digest']}"
        """The path and the content's digest. Runs store this, so they notice a changed pack."""

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise UsageError(f"{self.path} is damaged ({error}). Import it again.") from None

    def require(self, task: Task) -> None:
        if task.id not in self.tasks:
            raise UsageError(f"{self.path} has cases for {', '.join(self.tasks)}, not {task.id}.")

    def __reduce__(self) -> tuple[Any, ...]:
        return open_pack, (self.reference,)


def open_pack(reference: str | Path) -> Pack:
    """The pack at a path, or at a `Pack.reference`."""
    name, _, digest = str(reference).rpartition("#")
    if not name or Path(reference).exists():
        name, digest = str(reference), ""
    path = Path(name).expanduser().resolve()
    if not path.is_file():
        raise UsageError(f"There is no case pack at {path}.")
    status = path.stat()
    pack = _opened(path, status.st_ino, status.st_mtime_ns)
    if digest and digest != pack.info["digest"]:
        raise UsageError(f"{path} now holds other cases than those of this run.")
    return pack


def pack_digest(reference: str) -> str:
    """The part of a `Pack.reference` that stays the same when the pack is moved."""
    return reference.rpartition("#")[2]


@functools.lru_cache(maxsize=16)
def _opened(path: Path, *_stamp: int) -> Pack:
    return Pack(path)


def _reference(value: object) -> object:
    return open_pack(value).reference if isinstance(value, str | Path) else value


Cases = Annotated[str | None, BeforeValidator(_reference)]
"""The type of the option `cases`: given a path, it holds that pack's `reference`."""
