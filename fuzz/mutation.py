"""Coverage-guided fuzzing, by Atheris."""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import atheris

from fuzz.target import FINDINGS, Target, Trial, as_bytes, as_text

_SLOW = 1.0  # seconds
_LONGEST = 12_000  # bytes; `growth` tries the long inputs
_KERNEL = Path(__file__).parents[1] / "src/khata/envs/credit/kernel"
# Numba cannot compile traced code.
_NOT_TRACED = [f"khata.envs.credit.kernel.{path.stem}" for path in _KERNEL.glob("*.py")]


def mutate(name: str, load: Callable[[], Target], seconds: float) -> None:
    """Fuzz for `seconds` of CPU time and end the process, since libFuzzer never returns."""
    folder = Path(tempfile.mkdtemp())
    with atheris.instrument_imports(include=["khata"], exclude=_NOT_TRACED):
        trial = Trial(name, load())
    (folder / "corpus").mkdir()
    for number, seed in enumerate(trial.target.seeds):
        (folder / "corpus" / str(number)).write_bytes(as_bytes(seed))
    words = ("".join(f"\\x{byte:02x}" for byte in as_bytes(w)) for w in trial.target.words)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in words))

    def try_input(data: bytes) -> None:
        if trial.run(as_text(data)) > _SLOW:
            trial.found(f"over {_SLOW:g} s", as_text(data))
        if trial.spent >= seconds:
            os._exit(trial.report())

    flags = f"-dict={folder}/words", f"-max_len={_LONGEST}", f"-artifact_prefix={FINDINGS}/"
    atheris.Setup([sys.argv[0], str(folder / "corpus"), *flags, "-timeout=60"], try_input)
    atheris.Fuzz()
