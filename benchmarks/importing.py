"""Importing a ledger and playing on it, at AMLSim's size and at ten times that.

Needs amlsim_accounts.csv and amlsim_transactions.csv in the folder that KHATA_DATA names.
"""

import contextlib
import os
import tempfile
from pathlib import Path

import polars as pl

import khata
from benchmarks.investigation import reference_play, replay
from benchmarks.timing import Result, Workload, rates, report
from khata.core.errors import UsageError
from khata.core.ladder import Band
from khata.importing.build import import_pack
from khata.importing.files import MAX_FILE_BYTES
from khata.importing.report import Report

MAP = Path(__file__).parents[1] / "examples" / "cases" / "amlsim.toml"
ID_COLUMNS = {
    "amlsim_accounts.csv": ["nodeid"],
    "amlsim_transactions.csv": ["sourceNodeId", "targetNodeId"],
}
COPIES = 10


def enlarged(path: Path, folder: Path) -> Path:
    """Copies of a file, each with accounts of its own."""
    table, ids = pl.read_csv(path), pl.col(ID_COLUMNS[path.name])
    copies = [table.with_columns(ids + copy * 10**6) for copy in range(COPIES)]
    pl.concat(copies).write_csv(folder / path.name)
    return folder / path.name


def importing(files: list[Path], out: Path) -> Workload:
    def run() -> int:
        import_pack("investigation", files, MAP, out, Report())
        return 1

    return run


def refusing(folder: Path) -> Workload:
    with (folder / "huge.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)

    def run() -> int:
        with contextlib.suppress(UsageError):
            importing([folder / "huge.csv"], folder / "huge.khata")()
            raise AssertionError("the file was not refused")
        return 1

    return run


def playing(pack: Path) -> Workload:
    env = khata.make("investigation/task_expert", cases=pack)
    return replay(env, reference_play(env))


def main() -> None:
    files = [Path(os.environ["KHATA_DATA"], name) for name in ID_COLUMNS]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        packs = folder / "small.khata", folder / "large.khata"
        imports = (
            importing(files, packs[0]),
            importing([enlarged(path, folder) for path in files], packs[1]),
        )
        small, large, refusal = (1 / rate for rate in rates(*imports, refusing(folder), rounds=1))
        small_step, large_step = (1e6 / rate for rate in rates(*map(playing, packs), rounds=5))
    report(
        "A user's ledger: AMLSim, and ten times its size",
        [
            Result(
                "import, 10×", f"{large:.1f} s", f"1× {small:.2f} s", large / small, Band(high=12)
            ),
            Result(
                "step with resets, 10×",
                f"{large_step:.0f} µs",
                f"1× {small_step:.0f} µs",
                large_step / small_step,
                Band(high=1.2),  # the same, within the noise of the clock
            ),
            Result(
                "refusing a file past the limit",
                f"{1e3 * refusal:.1f} ms",
                f"import {small:.2f} s",
                refusal / small,
                Band(high=0.1),
            ),
        ],
    )


if __name__ == "__main__":
    main()
