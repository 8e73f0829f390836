"""Fuzz Khata's parsers. An input that crashes one, or is slow, is saved in runs/fuzz."""

import argparse
import os
import pkgutil
import subprocess
import sys
import tempfile

from fuzz import TARGETS
from fuzz.growth import pump
from fuzz.target import FINDINGS, Target, Trial


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("target", nargs="?", choices=TARGETS, help="by default, each in turn")
    parser.add_argument("--seconds", type=float, default=120, help="CPU time for each target")
    parser.add_argument("--growth", action="store_true", help="repeat fragments up to the limit")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    chosen = parser.parse_args()

    def load() -> Target:
        return pkgutil.resolve_name(TARGETS[chosen.target])()

    if not chosen.here:
        flags = [f"--seconds={chosen.seconds}", *["--growth"] * chosen.growth]
        return max(
            _in_own_process(name, flags) for name in TARGETS if chosen.target in (None, name)
        )
    if chosen.growth:
        pump(trial := Trial(chosen.target, load()))
        return trial.report()
    from fuzz.mutation import mutate  # only this needs Atheris

    return mutate(chosen.target, load, chosen.seconds)


def _in_own_process(name: str, flags: list[str]) -> int:
    FINDINGS.mkdir(parents=True, exist_ok=True)
    log = FINDINGS / f"{name}.log"
    with log.open("w") as errors, tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "fuzz", name, "--here", *flags]
        code = subprocess.call(command, stderr=errors, env=os.environ | {"TMPDIR": scratch})
    if code:
        print(f"{name} failed. Its log is {log}.", flush=True)
    return int(code != 0)


sys.exit(main())
