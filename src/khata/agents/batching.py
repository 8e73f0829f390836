"""Gathering the calls of many threads into batches for one function."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from khata.agents.model import StoppedError

In = TypeVar("In")
Out = TypeVar("Out")

_QUIET_SECONDS = 0.05  # time for the other episodes to take their step and ask again


class Batcher(Generic[In, Out]):
    """A batch is as large as the number of threads that are calling."""

    def __init__(self, function: Callable[[list[In]], list[Out]]) -> None:
        self._function = function
        self._waiting: queue.SimpleQueue[tuple[In, Future[Out]] | None] = queue.SimpleQueue()
        self._lock = threading.RLock()  # Ctrl-C may leave it held by the thread that then closes
        self._closed = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def __call__(self, item: In) -> Out:
        result: Future[Out] = Future()
        with self._lock:
            if self._closed:
                raise StoppedError
            self._waiting.put((item, result))
        return result.result()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._waiting.put(None)
        self._thread.join()

    def _serve(self) -> None:
        size = 0
        while batch := self._gather(size):
            size = len(batch)
            try:
                outputs = self._function([item for item, _ in batch])
            except Exception as error:  # raised again in each caller
                for _, result in batch:
                    result.set_exception(error)
            else:
                for (_, result), output in zip(batch, outputs, strict=True):
                    result.set_result(output)

    def _gather(self, expected: int) -> list[tuple[In, Future[Out]]]:
        """The next batch, or an empty one after `close`."""
        batch: list[tuple[In, Future[Out]]] = []
        timeout = None
        try:
            while entry := self._waiting.get(timeout=timeout):
                batch.append(entry)
                timeout = _QUIET_SECONDS / (10 if 0 < expected <= len(batch) else 1)
        except queue.Empty:
            return batch
        for _, result in batch:
            result.set_exception(StoppedError())
        return []
