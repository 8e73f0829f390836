"""The manual's links lead somewhere, and its commands and snippets run.

Each page is followed from top to bottom in a folder of its own, so a block may use what an earlier
one made. A new block is run unless `NOT_RUN` names it. Output and fragments go in `text` blocks.
"""

import functools
import re
import shlex
from pathlib import Path

import pytest
import typer
from support.manual import ROOT, Snippet, filled, reader, snippets

from khata.cli.app import app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands

NOT_RUN = {
    r"\bpip install|^make |python3? -m venv|bin/activate": "installs; test_install.py does that",
    r"^khata \w+ receipts": "needs its package installed; test_own_environment.py does that",
    r"^docker ": "needs Docker",
    r"^openenv push": "uploads",
    r"train gpu-7b": "needs a GPU",
    r"python -m (benchmarks|fuzz)": "takes many minutes, and is its own check",
}
"""Lines that cannot run here. A `khata` command among them must still parse."""
OUTSIDE_DATA = re.compile(r"\b(?:polish_bankruptcy|amlsim)_\w+\.csv")
HEAVY = re.compile(r"khata (train|check|serve)|HuggingFaceTB|--model MODEL|inspect eval|vf-eval")


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_left_out(line):
    return any(re.search(pattern, line) for pattern in NOT_RUN)


def parse(line):
    words = shlex.split(filled(line), comments=True)
    for start in (index for index, word in enumerate(words[:-1]) if word in ("khata", "khata.cli")):
        if start == 0 or words[start] == "khata.cli":
            name, *arguments = words[start + 1 :]
            COMMANDS[name].make_context(name, arguments)


def is_only_a_mention(command):
    """Whether a table names a command without the arguments that it needs."""
    name, *rest = command.split()[1:]
    parameters = COMMANDS[name].params if name in COMMANDS else []
    if not rest:
        return any(parameter.required for parameter in parameters)
    return any(rest[-1] in one.opts and not one.is_flag for one in parameters)


def runnable(page):
    for kind, code in snippets(page):
        if kind == "python":
            yield Snippet(kind, code)
        elif not (kind == "table" and is_only_a_mention(code)):
            kept = [line for line in code.splitlines() if not is_left_out(line)]
            yield from [Snippet(kind, "\n".join(kept))] if kept else []


def by_weight(page):
    heavy = any(HEAVY.search(code) or OUTSIDE_DATA.search(code) for _, code in runnable(page))
    return pytest.param(page, id=page.name, marks=[pytest.mark.slow] * heavy)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    @functools.cache
    def folder():
        from support.random_model import fitted_tokenizer, random_model, save

        tokenizer = fitted_tokenizer()
        return save(tmp_path_factory.mktemp("tiny"), random_model(len(tokenizer)), tokenizer)

    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_what_is_only_named_or_cannot_run_is_known_to_the_command_line(page):
    for name, rest in re.findall(r"`khata\s+([a-z]+)\b([^`]*)`", page.read_text()):
        known = {flag for one in COMMANDS[name].params for flag in one.opts + one.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= known | {"--help"}, f"khata {name}{rest}"
    lines = [line for kind, code in snippets(page) if kind != "python" for line in code.split("\n")]
    for line in filter(is_left_out, lines):
        parse(line)


@pytest.mark.parametrize("page", [by_weight(page) for page in PAGES if any(runnable(page))])
def test_the_page_can_be_followed(page, tmp_path, tiny_model, request):
    for name in set(OUTSIDE_DATA.findall(" ".join(code for _, code in runnable(page)))):
        (tmp_path / name).symlink_to(request.getfixturevalue("outside_data").resolve() / name)
    with reader(tmp_path, tiny_model) as following:
        for snippet in runnable(page):
            following.follow(snippet)


@pytest.mark.parametrize(
    "text",
    [
        "```sh\nkhata list \\\n  --no-such-flag\n```",
        "```sh\nfor task in dispute nothing; do khata list $task; done\n```",
        "```sh\ncat no-such-file | sort\n```",
        "```\n$ khata report no-such-run\n```",
        "| `khata list [nothing]` |",
        "```python\nassert False\n```",
    ],
)
def test_a_wrong_page_fails(text, tmp_path):
    page = Path(tmp_path, "page.md")
    page.write_text(text)
    (snippet,) = runnable(page)
    with reader(tmp_path, None) as following, pytest.raises(AssertionError):
        following.follow(snippet)
