"""Compiling the kernel once, and finding it again in later processes."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., object])
_config: Any = numba.config  # its settings are made at import, so no stub lists them


def _cache_folder() -> str:
    # Numba notices a change only in a function's own file, and would run stale rules after a
    # change to one that it calls. So the folder is named after all of the kernel's source.
    here = Path(__file__).parent
    sources = [*sorted(here.glob("*.py")), here.parent / "figures.py"]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return str(Path(_config.CACHE_DIR or user_cache_path("khata")) / f"kernel-{digest[:16]}")


_CACHE_FOLDER = _cache_folder()


def inner(function: F) -> F:
    """For functions that the kernel calls. From Python they run as plain functions."""
    # Unlike `njit`, this compiles no second copy for each constant passed, and no Python wrapper.
    # Nothing here allocates, so reference counting is switched off.
    return register_jitable(error_model="numpy", _nrt=False, forceinline=True)(function)


def entry(function: F) -> F:
    """For functions that Python calls."""
    compiled = numba.njit(function, error_model="numpy")
    configured, _config.CACHE_DIR = _config.CACHE_DIR, _CACHE_FOLDER
    try:
        with contextlib.suppress(RuntimeError):  # nowhere is writable: compile in each process
            compiled.enable_caching()
    finally:
        _config.CACHE_DIR = configured
    return cast(F, compiled)
