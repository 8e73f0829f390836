"""One episode's state in the kernel, and the scale that turns its return into a score."""

from __future__ import annotations

from typing import Self

import numpy as np

from khata.envs.credit.kernel import single
from khata.envs.credit.kernel.layout import BOOK, ENTRY, SCENE, STEPS, Record, Records, Scene

_BOOK_END = BOOK.itemsize
_ENTRIES_END = _BOOK_END + STEPS * ENTRY.itemsize


class Episode:
    """The kernel's arrays, plus what only the text interface keeps."""

    def __init__(self, rules: Records, firms: Records, key: int) -> None:
        self.rules, self.firms, self.key = rules, firms, key
        self._attach(bytearray(_ENTRIES_END + SCENE.itemsize))
        self.file_text = self.case_text = ""
        """The application now shown; and the same with the records read so far."""
        self.own_summary: dict[str, object] = {}
        self.decisions = self.proper = self.unreadable = 0
        self.reasoned = self.grounded = self.tool_calls = 0
        self.move(single.BEGIN, key)

    def _attach(self, memory: bytearray) -> None:
        # One block of bytes, because NumPy copies arrays of records slowly, field by field.
        self._memory = memory
        self.books = np.ndarray(1, BOOK, memory)
        self.entries = np.ndarray(STEPS, ENTRY, memory, _BOOK_END)
        self._scenes = np.ndarray(1, SCENE, memory, _ENTRIES_END)

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin.__setstate__(self.__dict__)
        return twin

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state)
        self._attach(bytearray(self._memory))

    def move(self, move: int, first: int = 0, second: int = 0) -> None:
        """Play one of `single.act`'s moves, after which `scene` is up to date."""
        single.act(
            self.rules, self.books, self.entries, self.firms, self._scenes, move, first, second
        )
        *scalars, figures, parts, numbers = self._scenes.item(0)
        self.scene = Scene._make([*scalars, figures.tolist(), parts.tolist(), numbers.tolist()])

    @property
    def book(self) -> Record:
        return self.books[0]

    @property
    def firm(self) -> Record:
        """The applicant on the desk."""
        return self.firms[self.entries[self.scene.step]["origin"]]

    def foresee(self) -> tuple[int, float]:
        """The oracle's decision on the application now shown, and its true PD."""
        return single.foresee(self.rules, self.books, self.entries, self.firms)

    def return_of(self, policy: int) -> float:
        """What `single.PLAY_IDLE` or `PLAY_ORACLE` earns on the same cases, from the start."""
        other = Episode(self.rules, self.firms, self.key)
        other.move(policy)
        return other.scene.reward


def score_of(episode: Episode, total_reward: float, gap: float) -> float:
    lead = float(total_reward) - episode.return_of(single.PLAY_IDLE)
    return round(lead, 9) / gap + 0.0  # the two sums run in different orders; idle must be 0
