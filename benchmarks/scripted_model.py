"""A scripted model on loopback, in a process of its own so that its work is on no one's clock."""

import contextlib
import multiprocessing
import time
from collections.abc import Iterator

from tests.support.model_server import call, model_server, say

TASK = "investigation/task_easy"
INSTANT, SHORT, SLOW, CLASSIFYING = "instant", "short", "slow", "classifying"
"""The models' names. The first two play `TASK`, the slow one credit, and the last dispute."""
SLOW_SECONDS = 0.2
CONCURRENCY = 16

_LOOKUPS = {INSTANT: 7, SHORT: 1}
_REPORT = {
    "primary_suspect": "A100",
    "associates": [],
    "case_type": "card_scheme",
    "evidence_summary": "A guess.",
}


def _script(request):
    """Reads the first alert's account a few times, reports, and then has nothing more to say."""
    model = request.body["model"]
    if model == SLOW:
        time.sleep(SLOW_SECONDS)
        return say("Decision: REJECT")
    if model == CLASSIFYING:
        return say("delayed_payment")
    made, lookups = len(request.messages) // 2 - 1, _LOOKUPS[model]
    if made < lookups:
        account = request.messages[1]["content"].partition("Alerts:")[2].split()[0]
        return call((("lookup_account", "query_transactions")[made % 2], {"account_id": account}))
    return call(("submit_report", _REPORT)) if made == lookups else say("Done.")


def _serve(pipe) -> None:
    with model_server(_script, keep_requests=False) as server, contextlib.suppress(EOFError):
        pipe.send(server.url)
        pipe.recv()


@contextlib.contextmanager
def scripted_model() -> Iterator[str]:
    """Gives its address."""
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs,)).start()
    theirs.close()
    with ours:
        yield ours.recv()
