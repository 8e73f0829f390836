"""The kernel's doors for many episodes at once, each dealt only as far as it gets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from khata.envs.credit.kernel import layout as k
from khata.envs.credit.kernel import rules as play
from khata.envs.credit.kernel.chance import subkey
from khata.envs.credit.kernel.dealing import deal_firm
from khata.envs.credit.kernel.jit import entry
from khata.envs.credit.kernel.layout import Record, Records
from khata.envs.credit.kernel.observe import on_desk, write_numbers

RING = (k.MOST_ATTEMPTS - 1) * k.LATEST_RETURN + 2
"""Firms to keep for each episode: the next one, this one, and all that could still return."""
FIRST_TOOL = 3
SKIP, RESTART, FOLLOW_ON = -1, -2, -3
"""In place of an action: leave this episode alone; start it from the key in its book; start the
one that follows from that key."""
_NEXT_EPISODE_STREAM = 2000
_BLANK_BOOK = np.zeros(1, k.BOOK)
_BLANK_ENTRY = np.zeros(1, k.ENTRY)


@entry
def step_all(
    rules: Records,
    repaid: Records,
    defaulted: Records,
    books: Records,
    all_entries: Records,
    rings: Records,
    tools: bool,
    actions: NDArray[np.int64],
    numbers: NDArray[Any],
    rewards: NDArray[np.float64],
    ended: NDArray[np.bool_],
) -> None:
    """Play one action in each episode. One that had ended starts anew instead."""
    rule: Record = rules[0]
    for index in range(len(books)):
        book: Record = books[index]
        entries, firms, action = all_entries[index], rings[index], actions[index]
        key = book.key
        restart = action != SKIP and (action < 0 or book.ending != k.RUNNING)
        if restart and action != RESTART:
            key = subkey(key, _NEXT_EPISODE_STREAM)
        # A tool call needs the next firm too if it spends the last turn.
        coming = 0 if restart else book.step + 1
        moves_on = 0 <= action < FIRST_TOOL or book.turns == k.MOST_TURNS - 1
        if restart or moves_on:
            deal_firm(rule, repaid, defaulted, firms, key, coming, tools)
        play.start_action(book)
        if restart:
            books[index] = _BLANK_BOOK[0]
            for step in range(k.STEPS):
                entries[step] = _BLANK_ENTRY[0]
            play.begin(rule, book, entries, firms, key)
        elif action >= FIRST_TOOL:
            sector = int(on_desk(book, entries).sector)
            play.hesitate(rule, book, entries, firms, 1 << action - FIRST_TOOL, sector)
        elif action != SKIP:
            play.decide(rule, book, entries, firms, action, k.BARE)
        rewards[index] = play.finish_action(book)
        ended[index] = book.ending != k.RUNNING
        shown = on_desk(book, entries)
        write_numbers(rule, book, shown, play.applicant(shown, firms), tools, numbers[index])
