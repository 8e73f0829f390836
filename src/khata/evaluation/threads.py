"""Running a function over a stream of items on a fixed number of threads."""

import itertools
import queue
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def as_finished(
    function: Callable[[int, Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result, None, None]:
    """Yield `function(thread number, item)` for each item, as each finishes.

    An item is taken only when a result has been used, so memory stays flat and `items` may
    depend on the results. Unlike an executor's, these threads are daemons: a run that must stop
    does not wait for replies that may take minutes.
    """
    if threads == 1:
        yield from (function(0, item) for item in items)
        return
    waiting: queue.SimpleQueue[tuple[Item] | None] = queue.SimpleQueue()
    finished: queue.SimpleQueue[Future[Result]] = queue.SimpleQueue()

    def work(number: int) -> None:
        while taken := waiting.get():
            outcome: Future[Result] = Future()
            try:
                outcome.set_result(function(number, *taken))
            except BaseException as error:  # raised again in the caller's thread
                outcome.set_exception(error)
            finished.put(outcome)

    items = iter(items)
    started = 0
    try:
        for item in itertools.islice(items, threads):
            waiting.put((item,))
            threading.Thread(target=work, args=(started,), daemon=True).start()
            started += 1
        running = started
        while running:
            yield finished.get().result()
            running -= 1
            for item in itertools.islice(items, 1):
                waiting.put((item,))
                running += 1
    finally:
        for _ in range(started):
            waiting.put(None)
