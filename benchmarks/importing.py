"""Importing a user's files and playing on the pack, from a tenth of the usual size to ten times."""

import contextlib
import os
import random
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

import khata
from benchmarks import files
from benchmarks.credit import GYM_ID, USUAL_WIDTH
from benchmarks.files import Files
from benchmarks.peers import bare, gym
from benchmarks.scripts import record, replaying
from benchmarks.timing import KHATA, NO_TARGET, Result, command_usage, cost, once, times
from khata.core.errors import UsageError
from khata.core.ladder import Band
from khata.importing.build import import_pack
from khata.importing.files import MAX_FILE_BYTES
from khata.importing.report import Report

TEN_TIMES_THE_ROWS = Band(high=12)
AS_FAST = Band(high=1.2)  # the same, within the noise of the clock
AMLSIM_IDS = {
    "amlsim_accounts.csv": ["nodeid"],
    "amlsim_transactions.csv": ["sourceNodeId", "targetNodeId"],
}


class Kind(NamedTuple):
    task: str
    unit: str
    usual_size: int
    draw: Callable[[random.Random, int, Path], Files]
    rung: str
    episodes: int

    def imported(self, source: Files, out: Path) -> Path:
        import_pack(self.task.partition("/")[0], source.paths, source.map, out, Report())
        return out


LOANS = Kind("credit/task1", "loans", 6000, files.loans, "oracle", 40)
LEDGER = Kind("investigation/task_expert", "transfers", 120_000, files.ledger, "reference", 200)
MAIL = Kind("dispute/extract_facts", "emails", 500, files.mail, "oracle", 200)


def pack_of(source: Files, folder: Path) -> Path:
    return folder / f"{source.paths[-1].stat().st_size}.khata"


def playing(kind: Kind, seed: int, **options: object) -> Callable[[], int]:
    env = khata.make(kind.task, **options)
    return replaying(env, record(env, range(seed, seed + kind.episodes), kind.rung))


def growth(kind: Kind, seed: int, usual: Files, large: Files, folder: Path) -> Iterator[Result]:
    """Leaves both packs in `folder`. The usual import is timed on both sides of the large one."""
    order = usual, large, usual
    before, more, after = (once(kind.imported, one, pack_of(one, folder)) for one in order)
    bounded = kind is LEDGER
    name, peer = f"ten times the {kind.unit}", "the usual number"
    target = TEN_TIMES_THE_ROWS if bounded else NO_TARGET
    yield cost(f"import, {name}: Python", more, peer, (before + after) / 2, target)
    packs = (playing(kind, seed, cases=pack_of(one, folder)) for one in (usual, large))
    step, large_step, generated = times(*packs, playing(kind, seed), rounds=5)
    yield cost(f"a step, {name}", large_step, peer, step, AS_FAST if bounded else NO_TARGET)
    yield cost(f"a step, the usual {kind.unit}", step, "generated cases", generated)


def interfaces(kind: Kind, source: Files, size: int, folder: Path) -> Iterator[Result]:
    peer = "a bare load into SQLite", once(bare.load, source.paths, folder / "bare.db")
    name, pack = f"import, {size:,} {kind.unit}", pack_of(source, folder)
    if size < kind.usual_size:
        yield cost(f"{name}: Python", once(kind.imported, source, pack), *peer)
    environment = kind.task.partition("/")[0]
    command = "import", environment, *source.paths, "--map", source.map, "--out", pack
    yield cost(f"{name}: command", command_usage(KHATA, *command).cpu_seconds, *peer)


def evaluating(seed: int, pack: Path, folder: Path) -> Iterator[Result]:
    def seconds(*cases: object) -> float:
        run = "--seed", seed, "--no-baselines", "--out", tempfile.mkdtemp(dir=folder)
        return command_usage(KHATA, "eval", LOANS.task, "--agent", "oracle", *run, *cases)[0]

    name, peer = "ten times the loans", "generated cases"
    yield cost(f"`khata eval`, {name}", seconds("--cases", pack), peer, seconds())
    ours, generated = times(
        gym.vector(seed, USUAL_WIDTH, GYM_ID, task=LOANS.task, cases=pack),
        gym.vector(seed, USUAL_WIDTH, GYM_ID, task=LOANS.task),
        rounds=3,
    )
    yield cost(f"a step of `make_vec`, {name}", ours, peer, generated)


def refusing(source: Files, folder: Path) -> Result:
    with (folder / "huge.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)

    def refuse() -> None:
        with contextlib.suppress(UsageError):
            LEDGER.imported(Files([folder / "huge.csv"], source.map), folder / "huge.khata")
            raise AssertionError("the file was not refused")

    usual = once(LEDGER.imported, source, folder / "usual.khata")
    name = "refusing a file past the size limit"
    return cost(name, once(refuse), "the usual import", usual, Band(high=0.1))


def results(seed: int, folder: Path) -> Iterator[Result]:
    for kind in LOANS, LEDGER, MAIL:
        sizes = kind.usual_size // 10, kind.usual_size, kind.usual_size * 10
        small, usual, large = (
            kind.draw(random.Random(seed), size, Path(tempfile.mkdtemp(dir=folder)))
            for size in sizes
        )
        kind.imported(small, folder / "warm-up.khata"), bare.load(small.paths, folder / "bare.db")
        yield from interfaces(kind, small, sizes[0], folder)
        yield from interfaces(kind, large, sizes[2], folder)
        yield from growth(kind, seed, usual, large, folder)
        if kind is LOANS:
            yield from evaluating(seed, pack_of(large, folder), folder)
        if kind is LEDGER:
            yield refusing(usual, folder)


def amlsim(seed: int, folder: Path) -> Iterator[Result]:
    """On IBM's sample, whose two files are in the folder that KHATA_DATA names."""
    paths = [Path(os.environ["KHATA_DATA"], name) for name in AMLSIM_IDS]
    for path in paths:  # ten copies, each with accounts of its own
        table, ids = pl.read_csv(path), pl.col(AMLSIM_IDS[path.name])
        copies = [table.with_columns(ids + copy * 10**6) for copy in range(10)]
        pl.concat(copies).write_csv(folder / path.name)
    usual = Files(paths, files.EXAMPLES / "amlsim.toml")
    large = Files([folder / path.name for path in paths], usual.map)
    LEDGER.imported(usual, folder / "warm-up.khata")
    yield from growth(LEDGER, seed, usual, large, folder)
