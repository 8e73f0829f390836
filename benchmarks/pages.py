"""The report of a run of 10,000 episodes against that of 1,000: memory, size and time to open."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from playwright.sync_api import Browser, sync_playwright

from benchmarks.timing import KHATA, Result, amount, command_usage, cost
from khata.core.ladder import Band

PLAY = "eval", "credit/task3", "--agent", "reference", "--no-baselines", "--workers", 2


class Figures(NamedTuple):
    write_seconds: float
    peak_mib: float
    page_mib: float
    open_seconds: float


def measure(browser: Browser, folder: Path, seed: int, episodes: int) -> Figures:
    command_usage(KHATA, *PLAY, "--seed", seed, "--episodes", episodes, "--out", folder)
    writing = command_usage(KHATA, "report", folder)
    page = folder / "report.html"
    opening = median(open_seconds(browser, page) for _ in range(5))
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


def results(seed: int, folder: Path) -> Iterator[Result]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        few, many = (measure(browser, folder, seed, episodes) for episodes in (1000, 10_000))
    name, peer = "`khata report` of 10,000 episodes", "1,000 episodes"
    yield cost(name, many.write_seconds, peer, few.write_seconds, Band(high=10))
    yield amount("its peak memory", many.peak_mib, peer, few.peak_mib, " MiB", Band(high=1.1))
    yield amount("the page's size", many.page_mib, peer, few.page_mib, " MiB", Band(high=1.2))
    yield cost("opening it in Chromium", many.open_seconds, peer, few.open_seconds, Band(high=1.5))
