import pytest
from support.command import succeeds
from support.model_server import call, model_server, say
from support.pages import MARKUP

MODEL = "<i>model</i> $x$"


def writes_markup(request):
    if request.number % 2:
        return call((MARKUP, {"letter": MARKUP}), content=MARKUP)
    return say(f"{MARKUP} \ud83d Decision: APPROVE", reasoning_content=MARKUP)


@pytest.fixture(scope="session")
def model_run(tmp_path_factory):
    """A model that writes markup everywhere, on one task of each environment."""
    folder = tmp_path_factory.mktemp("model")
    tasks = "credit/task1", "investigation/task_easy", "dispute/chain"
    with model_server(writes_markup) as server:
        model = "--model", MODEL, "--base-url", server.url, "--price", "1000,2000"
        succeeds("eval", *tasks, *model, "--episodes", 2, "--concurrency", 1, "--out", folder)
    return folder


@pytest.fixture(scope="session")
def built_in_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built-in")
    agents = "--agent", "surface", "--agent", "always-approve", "--no-baselines"
    succeeds("eval", "credit/task1", *agents, "--episodes", 8, "--out", folder)
    return folder
