"""Running an environment's importer, so that a pack appears whole or not at all."""

import contextlib
import hashlib
import json
import pkgutil
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Generic

from khata.core import registry
from khata.core.errors import UsageError
from khata.core.files import DiskFullError, whole_file
from khata.core.packs import APPLICATION_ID, FORMAT, open_pack
from khata.importing.maps import MapT, read_map
from khata.importing.report import Report


class Importer(ABC, Generic[MapT]):
    """What one environment's files mean. `Suite.importer` names a subclass."""

    map_class: type[MapT]

    @abstractmethod
    def draft(self, files: Sequence[Path]) -> str:
        """A map guessed from the files' headers, as TOML for the user to check."""

    @abstractmethod
    def build(
        self, files: Sequence[Path], fields: MapT, database: sqlite3.Connection, report: Report
    ) -> dict[str, Any]:
        """Create and fill the pack's tables, and return its `info`, which must hold `tasks`.

        The same cases must give the same bytes, however the files were saved or named.
        """


def importer_for(environment: str) -> Importer[Any]:
    able = {name: suite.importer for name, suite in registry.suites().items() if suite.importer}
    if environment not in able:
        raise UsageError(f"Cases can be imported for {', '.join(able)}, not {environment!r}.")
    importer: Importer[Any] = pkgutil.resolve_name(able[environment])()
    return importer


def import_pack(
    environment: str, files: Sequence[Path], map_path: Path, out: Path, report: Report
) -> None:
    """Write the pack `out`, and fill in `report` as far as the import gets."""
    importer = importer_for(environment)
    fields = read_map(map_path, importer.map_class)
    if out.exists():
        try:
            open_pack(out)
        except UsageError:
            raise UsageError(f"{out} exists and is not a case pack. Pass another --out.") from None
    try:
        with (
            whole_file(out, mode=0o600) as draft,  # a lender's records are for its owner alone
            contextlib.closing(sqlite3.connect(draft)) as database,
        ):
            database.executescript(
                f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
                "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                "CREATE TABLE info (key TEXT PRIMARY KEY, value TEXT NOT NULL);"
            )
            info = importer.build(files, fields, database, report)
            _store(database, {"environment": environment, **info})
            with draft.open("rb") as written:
                digest = hashlib.file_digest(written, "sha256").hexdigest()
            _store(database, {"digest": digest[:12]})
    except sqlite3.OperationalError as error:
        # SQLite reports a spent quota as a failed write, and not as a full disk.
        if error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
            raise DiskFullError(out, "the disk is full or failing") from None
        raise UsageError(f"Cannot write {out}: {error}.") from None


def _store(database: sqlite3.Connection, info: dict[str, Any]) -> None:
    rows = [(key, json.dumps(value)) for key, value in info.items()]
    database.executemany("INSERT INTO info VALUES (?, ?)", rows)
    database.commit()
