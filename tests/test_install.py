"""The release's files, and a plain install of its wheel in a clean environment."""

import json
import os
import shlex
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from support.command import stored_summary

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
LOANS = ROOT / "examples" / "cases" / "credit"
IMPORT = "import", "credit", LOANS / "loans.csv", "--map", LOANS / "map.toml"


def run(*command, cwd=None):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)


def succeeds(*command, cwd=None):
    result = run(*command, cwd=cwd)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the sdist, so it lacks whatever that lacks."""
    folder = tmp_path_factory.mktemp("dist")
    succeeds(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def programs(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("with a space")
    succeeds(sys.executable, "-m", "venv", folder)
    pinned = "--constraint", ROOT / "constraints.txt"
    succeeds(folder / "bin" / "pip", "install", "--no-compile", *pinned, wheel)
    return folder / "bin"


def test_the_wheel_holds_the_source_and_nothing_else(wheel):
    source = ROOT / "src"
    files = {path for path in source.rglob("*") if path.is_file()}
    wanted = {str(path.relative_to(source)) for path in files if "__pycache__" not in path.parts}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == wanted


def test_the_sdist_holds_all_that_the_manual_and_the_tests_use(wheel):
    with tarfile.open(next(wheel.parent.glob("*.tar.gz"))) as archive:
        held = {name.partition("/")[2] for name in archive.getnames()}
    tracked = set(succeeds("git", "ls-files", cwd=ROOT).splitlines())
    assert tracked - held == {".ci/run"}


def test_the_plain_install_has_nothing_heavy(programs):
    listed = json.loads(succeeds(programs / "pip", "list", "--format", "json"))
    names = {package["name"].lower() for package in listed}
    assert "numba" in names
    assert not names & {"torch", "transformers", "gradio", "openenv", "polars", "ray"}


def test_the_plain_install_evaluates_every_task(programs, tmp_path):
    succeeds(programs / "khata", "eval", "--episodes", "2", "--out", "run", cwd=tmp_path)
    results = stored_summary(tmp_path / "run")["results"]
    assert len({row["task"] for row in results}) == 13
    assert {row["episodes"] for row in results} == {2}
    assert (tmp_path / "run" / "report.html").stat().st_size


def test_the_plain_install_plays_a_pack_that_was_imported_elsewhere(programs, tmp_path):
    succeeds(sys.executable, "-m", "khata.cli", *IMPORT, cwd=tmp_path)
    succeeds(programs / "khata", "eval", "--cases", "cases.khata", "--episodes", "1", cwd=tmp_path)


@pytest.mark.parametrize(
    ("extra", "command"),
    [
        ("serve", ("serve", "--port", "0")),
        ("import", IMPORT),
        ("train", ("train", "cpu-small")),
        ("train", ("train", "ppo")),
        ("local", ("eval", "dispute", "--model", "HuggingFaceTB/SmolLM2-135M-Instruct")),
        ("ray", ("eval", "dispute", "--ray", "127.0.0.1:0")),
    ],
)
def test_a_command_that_lacks_its_extra_says_so_in_one_line(programs, tmp_path, extra, command):
    result = run(programs / "khata", *command, cwd=tmp_path)
    (line,) = (result.stdout + result.stderr).splitlines()
    assert result.returncode == 1 and line.endswith(f'-m pip install "khata[{extra}]"')
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("extra", ["inspect", "verifiers"])
def test_an_adapter_that_lacks_its_extra_says_so(programs, extra):
    result = run(programs / "python", "-c", f"import khata.adapters.{extra}")
    assert result.stderr.splitlines()[-1].endswith(f'-m pip install "khata[{extra}]"')


def test_the_line_adds_the_extra_to_the_copy_that_is_installed(programs, tmp_path):
    line = run(programs / "khata", *IMPORT, cwd=tmp_path).stderr.splitlines()[-1]
    command = shlex.split(line.partition("extra: ")[2])
    plan = json.loads(succeeds(*command, "--dry-run", "--quiet", "--report", "-"))
    added = {package["metadata"]["name"] for package in plan["install"]}
    assert "polars" in added and "khata" not in added
