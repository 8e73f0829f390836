"""The two things that stop a run from outside: Ctrl-C and a full disk."""

import contextlib
import errno
import os
import shutil
import signal
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from khata.core.errors import KhataError
from khata.core.files import DiskFullError

_NEARLY_FULL_BYTES = 2**20


@contextlib.contextmanager
def held_interrupt(say: Callable[[str], None]) -> Iterator[threading.Event]:
    """A first Ctrl-C only sets the event, so that the step in hand can be finished and saved. It
    is raised as the block ends. A second one is raised at once."""
    pressed = threading.Event()

    def hold(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        pressed.set()
        say("Saving after this step. Press Ctrl-C again to stop at once.")

    in_main_thread = threading.current_thread() is threading.main_thread()
    ours = in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours:
        signal.signal(signal.SIGINT, hold)
    try:
        yield pressed
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
    if pressed.is_set():
        raise KeyboardInterrupt


@contextlib.contextmanager
def room_in(folder: Path) -> Iterator[None]:
    """Name a full disk as the cause. Torch, Safetensors and Tokenizers each report one by an
    error of their own, and Torch's does not say so."""
    no_space = os.strerror(errno.ENOSPC)
    try:
        yield
    except KhataError:
        raise
    except Exception as error:
        if no_space in str(error) or shutil.disk_usage(folder).free < _NEARLY_FULL_BYTES:
            raise DiskFullError(folder, no_space) from error
        raise
