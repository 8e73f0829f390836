"""Time Khata beside its peers. Exits with 1 if a target is missed or a part fails."""

import argparse
import multiprocessing
import pkgutil
import secrets
import sys
import tempfile
import time
import traceback
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path

from rich.console import Console
from rich.table import Table

from benchmarks import page
from benchmarks.timing import Result

PARTS = {
    "credit": "benchmarks.credit:results",
    "investigation": "benchmarks.investigation:results",
    "dispute": "benchmarks.dispute:results",
    "fork": "benchmarks.forks:results",
    "startup": "benchmarks.startup:results",
    "commands": "benchmarks.commands:results",
    "models": "benchmarks.models:results",
    "local": "benchmarks.local:results",
    "adapters": "benchmarks.adapters:results",
    "pages": "benchmarks.pages:results",
    "server": "benchmarks.server:results",
    "import": "benchmarks.importing:results",
    "statistics": "benchmarks.statistics:results",
    "forking": "benchmarks.training:forking",
    "amlsim": "benchmarks.importing:amlsim",
    "ppo": "benchmarks.training:ppo",
}
ONLY_WHEN_NAMED = ("amlsim", "forking", "ppo")
"""The first needs outside data. The others are long, and measure training and not speed."""


def measure(part: str, seed: int) -> tuple[list[Result], str | None]:
    """The part's results as far as it gets, and what stopped it."""
    results: list[Result] = []
    try:
        with tempfile.TemporaryDirectory() as folder:
            for result in pkgutil.resolve_name(part)(seed, Path(folder)):
                results.append(result)
    except (Exception, SystemExit):
        return results, traceback.format_exc()
    return results, None


def measure_apart(part: str, seed: int) -> tuple[list[Result], str | None]:
    """In a new process, so that no part inherits another's caches, threads or crash."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return process.submit(measure, part, seed).result()
        except BrokenExecutor:
            return [], "Its process died."


def run(parts: dict[str, str], seed: int, write_to: Path | None) -> list[str]:
    """Print each part's table, and return the misses and the failures."""
    out, faults = Console(markup=False, highlight=False), []
    for name, part in parts.items():
        start = time.perf_counter()
        results, failure = measure_apart(part, seed)
        table = Table(*page.HEADINGS, title=f"{name}, {time.perf_counter() - start:.0f} s")
        for result in results:
            table.add_row(*page.cells(result), style=None if result.holds else "bold red")
        out.print(table, failure or "")
        faults += [f"{name} missed: {result.name}" for result in results if not result.holds]
        if failure:
            faults.append(f"{name} failed: {failure.splitlines()[-1]}")
        elif write_to:
            page.write(write_to, name, seed, results)
    return faults


def main(argv: Sequence[str] | None = None) -> None:
    usual = [name for name in PARTS if name not in ONLY_WHEN_NAMED]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    listed = f"By default {', '.join(usual)}. Only when named: {', '.join(ONLY_WHEN_NAMED)}."
    parser.add_argument("names", nargs="*", metavar="NAME", help=listed)
    parser.add_argument("--seed", type=int, help="Repeat a run's cases and files.")
    parser.add_argument("--write", action="store_true", help="Refresh docs/benchmarks.md.")
    asked = parser.parse_args(argv)
    if unknown := set(asked.names) - PARTS.keys():
        parser.error(f"No part is named {min(unknown)!r}. There are: {', '.join(PARTS)}.")
    seed = secrets.randbelow(10**9) if asked.seed is None else asked.seed
    print(f"Seed {seed}. Repeat this run with --seed {seed}.", flush=True)
    parts = {name: PARTS[name] for name in asked.names or usual}
    faults = run(parts, seed, page.PATH if asked.write else None)
    print("\n".join(faults) or "Every target holds.")
    sys.exit(bool(faults))
