"""Two ways to run out of room: a real file system that fills, and a limit on any file's size."""

import contextlib
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import Result, clean_environ


@contextlib.contextmanager
def file_size_limit(most_bytes):
    """In this process and its children, a write past `most_bytes` stops short and then fails.
    It costs nothing, so a test can try many sizes. Print nothing inside it."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


class SmallDisk:
    """Give commands paths under `path`. The test itself finds the same files under `seen`."""

    def __init__(self, path, holder):
        self.path, self.seen = path, Path(f"/proc/{holder}/root{path}")
        self._enter = ["nsenter", "-t", str(holder), "-U", "-m", "--preserve-credentials", "--wd=."]

    def run(self, *command, env=None):
        done = subprocess.run(
            [*self._enter, *map(str, command)],
            env=clean_environ({"PYTHONPATH": str(Path(__file__).parents[1]), **(env or {})}),
            capture_output=True,
            text=True,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def khata(self, *arguments, env=None):
        return self.run(sys.executable, "-m", "khata.cli", *arguments, env=env)

    def leave_free(self, kib):
        """Fill the disk, or make room on it, until `kib` are free."""
        filler = self.seen / ".filler"
        with filler.open("wb", buffering=0) as file:
            with contextlib.suppress(OSError):
                while file.write(bytes(1 << 16)):
                    pass
            file.truncate(max(0, file.tell() - kib * 1024))


@contextlib.contextmanager
def small_disk(folder, kib=4096):
    """A tmpfs on `folder`, in a mount namespace of its own, so that it needs no root."""
    folder.mkdir(parents=True, exist_ok=True)
    script = f'mount -t tmpfs -o size={kib}k none "$0" && echo mounted && exec cat'
    command = ["unshare", "-Urm", "sh", "-c", script, str(folder)]
    if sys.platform != "linux":
        pytest.skip("a small disk is mounted only on Linux")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system allows no private mounts")
        yield SmallDisk(folder, holder.pid)
