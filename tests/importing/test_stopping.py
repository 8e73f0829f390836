"""A full disk or Ctrl-C, at any moment of `khata import`, leaves a whole pack and no litter."""

import shutil
import signal
import sys
from pathlib import Path

import pytest
from support.command import khata, khata_process, succeeds, wait_until
from support.full_disk import file_size_limit, small_disk

EXAMPLES = Path(__file__).parents[2] / "examples/cases"
each_environment = pytest.mark.parametrize("environment", ["credit", "dispute", "investigation"])


def command(environment, out):
    files = sorted(set((EXAMPLES / environment).iterdir()) - {EXAMPLES / environment / "map.toml"})
    return "import", environment, *files, "--map", EXAMPLES / environment / "map.toml", "--out", out


def held(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".filler"}


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """A pack of other cases than those of any example."""
    folder = tmp_path_factory.mktemp("earlier")
    fewer, pack = folder / "loans.csv", folder / "cases.khata"
    fewer.write_text("\n".join((EXAMPLES / "credit/loans.csv").read_text().splitlines()[:100]))
    succeeds("import", "credit", fewer, "--map", EXAMPLES / "credit/map.toml", "--out", pack)
    return pack


def test_a_disk_that_fills_keeps_the_earlier_pack_until_there_is_room(tmp_path, earlier):
    with small_disk(tmp_path / "disk", kib=256) as disk:
        shutil.copy(earlier, disk.seen)
        before, out = held(disk.seen), disk.path / earlier.name
        disk.leave_free(12)
        result = disk.khata(*command("investigation", out))
        assert result.code == 1 and held(disk.seen) == before
        assert result.err == (
            f"Error: Cannot write {out}: the disk is full or failing. Make room, then repeat the"
            " command.\n"
        )
        disk.leave_free(128)
        assert disk.khata(*command("investigation", out)).code == 0
        assert held(disk.seen).keys() == before.keys() and held(disk.seen) != before


@each_environment
def test_room_may_run_out_at_any_page(tmp_path, earlier, environment):
    out = tmp_path / earlier.name
    succeeds(*command(environment, out))
    size = out.stat().st_size
    shutil.copy(earlier, out)
    before = held(tmp_path)
    for room in (*range(0, size, 4096), size - 1):
        with file_size_limit(room):
            result = khata(*command(environment, out))
        assert result.code == 1 and "Make room" in result.err
        assert held(tmp_path) == before


def interrupted(arguments, at_call):
    """Run the command, with a real SIGINT as Khata's own code makes its `at_call`th call."""
    calls = 0

    def count(frame, event, _):
        nonlocal calls
        if event in ("call", "c_call") and frame.f_globals.get("__name__", "").startswith(
            ("khata.importing", "khata.envs", "khata.core.files", "khata.cli.importing")
        ):
            calls += 1
            if calls == at_call:
                signal.raise_signal(signal.SIGINT)

    sys.setprofile(count)
    try:
        return khata(*arguments), calls
    finally:
        sys.setprofile(None)


@each_environment
def test_ctrl_c_at_any_moment_leaves_the_earlier_pack_or_the_new_one(
    tmp_path, earlier, environment
):
    out = tmp_path / earlier.name
    succeeds(*command(environment, out))
    new, kept = held(tmp_path), []
    shutil.copy(earlier, out)
    old = held(tmp_path)
    _, calls = interrupted(command(environment, out), None)
    # The last calls are those that put the pack in place.
    for moment in (*range(1, calls - 50, calls // 8), *range(calls - 50, calls, 2)):
        shutil.copy(earlier, out)
        result, _ = interrupted(command(environment, out), moment)
        assert result.code == 130 and len(result.err.strip().splitlines()) == 1
        kept.append(held(tmp_path))
    assert all(found in (old, new) for found in kept) and old in kept and new in kept


def test_ctrl_c_from_outside_stops_a_long_import(tmp_path, earlier):
    heading, *rows = (EXAMPLES / "credit/loans.csv").read_text().splitlines()
    loans, folder = tmp_path / "loans.csv", tmp_path / "out"
    loans.write_text("\n".join([heading, *(f"{n}{row}" for n in range(2000) for row in rows)]))
    folder.mkdir()
    out = shutil.copy(earlier, folder)
    before = held(folder)
    arguments = "credit", loans, "--map", EXAMPLES / "credit/map.toml", "--out", out
    with khata_process("import", *arguments) as process:
        wait_until(lambda: any(folder.glob(".*")))
        process.send_signal(signal.SIGINT)
        said = process.communicate()[0]
    assert process.returncode == 130 and "Traceback" not in said and held(folder) == before
