"""What the fuzzer needs to know of a parser, and the judging of one input."""

import hashlib
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

FINDINGS = Path("runs/fuzz")
SLOT = "…"


class Target(NamedTuple):
    accepts: Callable[[str], bool]
    """Parse one input. False is a proper refusal, and any exception is a crash."""
    seeds: Sequence[str]
    """Real samples, all of which are accepted."""
    words: Sequence[str]
    """The fuzzer's dictionary, and the fragments that are repeated to find slow inputs."""
    frames: Mapping[str, int]
    """Texts with a `SLOT` in which a fragment is repeated, and the size limit there."""


def barred(words: str) -> list[str]:
    return words.split("|")


def as_text(data: bytes) -> str:
    """Any bytes, without loss. Those that are not UTF-8 become lone surrogates."""
    return data.decode(errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


class Trial:
    """Runs inputs, and keeps the first of each kind that fails."""

    def __init__(self, name: str, target: Target) -> None:
        self.name, self.target = name, target
        self.runs = self.accepted = 0
        self.slowest = (0.0, "")
        self.findings: set[str] = set()
        target.accepts(target.seeds[0])  # imports and compiles
        self._start = time.process_time()

    @property
    def spent(self) -> float:
        return time.process_time() - self._start

    def run(self, text: str) -> float:
        """The CPU seconds that `text` takes."""
        self.runs += 1
        seconds, accepted = self._timed(text)
        self.accepted += accepted
        if seconds > self.slowest[0]:  # once more, in case a cache or the collector was the cause
            seconds = min(seconds, self._timed(text)[0])
            self.slowest = max(self.slowest, (seconds, text))
        return seconds

    def found(self, kind: str, text: str) -> None:
        if kind not in self.findings:
            self.findings.add(kind)
            path = FINDINGS / f"{self.name}-{hashlib.sha256(as_bytes(text)).hexdigest()[:8]}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(as_bytes(text))
            print(f"{path}: {kind}", flush=True)

    def report(self) -> int:
        """Print the figures, and give the exit code."""
        seconds, text = self.slowest
        print(
            f"{self.name}: {self.spent:.0f} CPU s, {self.runs:,} inputs ({self.accepted:,}"
            f" accepted), {len(self.findings)} findings; slowest {seconds * 1000:.0f} ms, for"
            f" {len(text):,} characters ending {text[-20:]!a}",
            flush=True,
        )
        return 1 if self.findings else 0

    def _timed(self, text: str) -> tuple[float, bool]:
        start, accepted = time.process_time(), False
        try:
            accepted = self.target.accepts(text)
        except KeyboardInterrupt:
            raise
        except BaseException as crash:  # a panic in Polars is no Exception
            frames = traceback.extract_tb(crash.__traceback__)
            own = [frame for frame in frames if "khata" in frame.filename] or frames
            self.found(f"{type(crash).__name__} at {own[-1].filename}:{own[-1].lineno}", text)
        return time.process_time() - start, accepted
