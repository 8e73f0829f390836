"""The report of a run of 10,000 episodes against that of 1,000: memory, size and time to open."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from playwright.sync_api import Browser, sync_playwright

from benchmarks.timing import Result, command_usage, report
from khata.core.ladder import Band

KHATA = sys.executable, "-m", "khata.cli"
PLAY = "eval", "credit/task3", "--agent", "reference", "--no-baselines"


class Figures(NamedTuple):
    write_seconds: float
    peak_mb: float
    page_mb: float
    open_seconds: float


def measure(browser: Browser, folder: Path, episodes: int) -> Figures:
    play = [*KHATA, *PLAY, "--episodes", str(episodes), "--out", str(folder)]
    subprocess.run(play, check=True, stdout=subprocess.DEVNULL)
    writing = command_usage(*KHATA, "report", str(folder))
    page = folder / "report.html"
    opening = median(open_seconds(browser, page) for _ in range(3))
    return Figures(*writing, page.stat().st_size / 2**20, opening)


def open_seconds(browser: Browser, path: Path) -> float:
    """The CPU time of the page's main thread, until its first frame after loading."""
    with browser.new_page() as page:
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto(path.as_uri(), timeout=300_000)
        page.evaluate("new Promise(requestAnimationFrame)")
        metrics = devtools.send("Performance.getMetrics")["metrics"]
    return float(next(one["value"] for one in metrics if one["name"] == "ThreadTime"))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        small, large = (measure(browser, Path(folder), episodes) for episodes in (1000, 10_000))
    measures = (
        ("CPU seconds to write", Band(high=10)),
        ("Peak memory while writing, MB", Band(high=1.1)),
        ("Size of the page, MB", Band(high=1.2)),
        ("CPU seconds to open in Chromium", Band(high=1.5)),
    )
    results = [
        Result(name, f"{own:.2f}", f"{peer:.2f}", own / peer, target)
        for (name, target), own, peer in zip(measures, large, small, strict=True)
    ]
    report("The report of 10,000 episodes, with that of 1,000 as its peer", results)


if __name__ == "__main__":
    main()
