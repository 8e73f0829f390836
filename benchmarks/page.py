"""Results as the tables of docs/benchmarks.md."""

import math
import os
import platform
import re
from collections.abc import Iterable
from pathlib import Path

from benchmarks.timing import Result, figure
from khata.core.files import write_whole
from khata.core.ladder import Band

PATH = Path(__file__).parents[1] / "docs" / "benchmarks.md"
HEADINGS = ("Measure", "Khata", "Peer", "Ratio", "Target")


def cells(result: Result) -> tuple[str, ...]:
    target = _bounds(result.target) + ("" if result.holds else ", a miss")
    return result.name, result.measured, result.peer, figure(result.ratio), target


def _bounds(band: Band) -> str:
    sides = ("≥", band.low), ("≤", band.high)
    return " and ".join(f"{sign} {bound:.3g}" for sign, bound in sides if math.isfinite(bound))


def write(path: Path, name: str, seed: int, results: Iterable[Result]) -> None:
    """Replace what stands between `<!-- NAME -->` and `<!-- end -->`, if the page has them."""
    rows = [HEADINGS, ("---",) * len(HEADINGS), *map(cells, results)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    filled = f"\n{table}\n\nFrom `python -m benchmarks {name} --seed {seed}`, on {_machine()}.\n\n"
    before, start, rest = path.read_text(encoding="utf-8").partition(f"<!-- {name} -->\n")
    if start:
        write_whole(path, before + start + filled + rest[rest.index("<!-- end -->") :])


def _machine() -> str:
    facts = Path("/proc/cpuinfo")
    named = re.findall(r"model name\s*: (.*)", facts.read_text()) if facts.exists() else []
    processor = named[0] if named else platform.machine()
    return f"{os.cpu_count()} cores of {processor} with Python {platform.python_version()}"
