"""Schemes that move money through people, and their innocent twins.

One routine writes both, so they share their shapes, sums, timing and memos. They differ only in
where the money comes from and where it ends.
"""

from itertools import pairwise

from khata.envs.investigation import case
from khata.envs.investigation.case import CASH, LAWFUL, LISTED, PERSON
from khata.envs.investigation.generator.draft import Draft, Story
from khata.envs.investigation.generator.themes import CREDITS, PAYMENTS, Theme
from khata.envs.investigation.generator.town import (
    AMOUNT,
    DAY,
    FIELDS,
    PAYEE,
    PAYER,
    PERSONAL_MEMOS,
    TICK,
)

Layers = list[list[int]]
"""The accounts that the money passes through, stage by stage."""

_STRUCTURED_SUMS = (9_320, 9_830)
_LARGE_SUMS = (18_000, 45_000)
_PASSED_ON = 0.995
"""The mean share of a sum that an account sends on. It keeps the rest."""
_RED_HERRING_SHARE = 0.8
_PAUSE = (10, 80)
_STAGE_TICKS = 150
"""The transactions of one stage fall within this time, and all before those of the next."""


def write(draft: Draft, shape: str, theme: Theme, day: int) -> Story:
    cast, layers = _arrange(draft, shape, theme, day)
    if theme.source == PERSON:
        source = draft.people(len(layers[0]), day)
    elif theme.one_source:
        source = [draft.party(theme.source)] * len(layers[0])
    else:
        source = [draft.party(theme.source) for _ in layers[0]]
    sink = [draft.party(theme.sink)] * len(layers[-1])

    # Drawn apart from the theme: a memo that suited it would tell the scheme by elimination.
    memo = draft.pick(PERSONAL_MEMOS)
    alerted, first_row = draft.pick(cast), draft.row_count
    start, sums = _opening(draft, shape, theme, layers, alerted)
    path = [source, *layers, sink]
    stages = _move(draft, path, theme, memo, day * DAY + start, sums, shape == case.LAYERING)
    rows = range(first_row, draft.row_count)
    story = Story(theme.name, cast, alerted, rows, tied=shape == case.COORDINATED)
    if draft.random() < _RED_HERRING_SHARE:
        _add_red_herring(draft, story)
    if shape not in (case.LAYERING, case.CYCLE):
        for _ in range(1 if story.tied else draft.between(1, 2)):
            _add_bystander(draft, layers, memo, stages, day)
    if story.tied:
        _tie(draft, cast)
    return story


def _arrange(draft: Draft, shape: str, theme: Theme, day: int) -> tuple[list[int], Layers]:
    """The cast, with the suspect's counterpart first, and its places in the shape."""
    match shape:
        case case.LAYERING:
            cast = draft.people(theme.length or draft.between(3, 4), day)
            return cast, [[person] for person in cast]
        case case.CYCLE:
            cast = draft.people(draft.between(3, 5) - bool(theme.via), day)
            loop = [*cast, draft.party(theme.via)] if theme.via else cast
            return cast, [[account] for account in (*loop, cast[0])]
        case case.SCATTER_GATHER:
            cast = draft.people(draft.between(5, 6), day)
            return cast, [cast[:1], cast[2:], cast[1:2]]
        case case.GATHER_SCATTER:
            cast = draft.people(7, day)
            return cast, [cast[1:4], cast[:1], cast[4:]]
    cast = draft.people(draft.between(5, 8 if shape == case.COORDINATED else 7), day)
    return cast, [cast[:1], cast[1:]] if shape == case.FAN_OUT else [cast[1:], cast[:1]]


def _opening(
    draft: Draft, shape: str, theme: Theme, layers: Layers, alerted: int
) -> tuple[int, list[float]]:
    """When the money sets out, counted from the story's first day, and in what sums."""
    start = draft.between(200, 500)
    if shape != case.LAYERING:
        return start, [draft.between(*_LARGE_SUMS) for _ in max(layers, key=len)]
    # A scheme's chain is longer than its twins', so its later links would stand out by later
    # hours and smaller sums. Both are drawn as the alerted account sees them.
    hops = layers.index([alerted])
    if not theme.daily:
        start += 585 - hops * (_STAGE_TICKS + sum(_PAUSE) // 2)
    return start, [draft.between(*_STRUCTURED_SUMS) / _PASSED_ON**hops for _ in range(3)]


def _move(
    draft: Draft, layers: Layers, theme: Theme, memo: str, tick: int, sums: list[float], apart: bool
) -> list[int]:
    """Pass the sums from layer to layer, joining them in one account unless they stay `apart`.
    Gives the tick at which each stage starts."""
    random, types, pay = draft.random, draft.town.types, draft.pay
    stages = []
    for payers, payees in pairwise(layers):
        stages.append(tick)
        source, sink = types[payers[0]], types[payees[0]]
        if source == LISTED:
            note = "refund"
        elif source in LAWFUL or sink in LAWFUL:
            note = theme.cause
        else:
            note = memo if source == sink else ""
        if len(payers) < len(payees):
            shares = [1 + random() for _ in sums]
            whole = sum(sums) / sum(shares)
            sums = [share * whole for share in shares]
        gap = DAY - _STAGE_TICKS if theme.daily and source == CASH else 0
        whole_sum = len(payers) == len(payees) == 1 and not apart
        for lane, amount in enumerate([sum(sums)] if whole_sum else sums):
            when = tick + lane * gap + int(_STAGE_TICKS * random())
            pay(payers[lane % len(payers)], payees[lane % len(payees)], when, amount, note)
        tick += (len(sums) - 1) * gap + _STAGE_TICKS + draft.between(*_PAUSE)
        sums = [amount * (_PASSED_ON - 0.003 + 0.006 * random()) for amount in sums]
    return stages


def _add_red_herring(draft: Draft, story: Story) -> None:
    """A verified party's transaction that cannot be the cause: too early, too late or too small."""
    person, cells = story.alerted, draft.cells[story.rows.start * FIELDS :]
    first_in = cells[PAYEE::FIELDS].index(person) * FIELDS
    last_out = len(cells) - (cells[PAYER::FIELDS][::-1].index(person) + 1) * FIELDS
    before = cells[first_in + TICK] - _STAGE_TICKS - draft.between(1, 50)
    after = cells[last_out + TICK] + _STAGE_TICKS + draft.between(1, 50)
    moved = cells[first_in + AMOUNT]
    alike, small = moved * (0.85 + 0.3 * draft.random()), moved * (0.15 + 0.15 * draft.random())
    early, credit = draft.random() < 0.5, draft.random() < 0.5
    # Only a credit that comes first, or a payment that comes last, could be the cause.
    amount, when = small if early == credit else alike, before if early else after
    kind, memo = draft.pick(CREDITS if credit else PAYMENTS)
    party = draft.party(kind)
    payer, payee = (party, person) if credit else (person, party)
    draft.pay(payer, payee, when, amount, memo)


def _add_bystander(draft: Draft, layers: Layers, memo: str, stages: list[int], day: int) -> None:
    """Someone who deals with a hub just as the others do, but with money of their own."""
    stage = draft.between(1, len(layers) - 1)
    payers, payees = layers[stage - 1 : stage + 1]
    [bystander] = draft.people(1, day)
    payer, payee = (payers[0], bystander) if len(payers) == 1 else (bystander, payees[0])
    when = stages[stage] + int(_STAGE_TICKS * draft.random())
    draft.pay(payer, payee, when, draft.between(*_LARGE_SUMS) * _PASSED_ON, memo)


def _tie(draft: Draft, cast: list[int]) -> None:
    """Spread the cast over two or three devices and two subnets, so that no one list holds all."""
    order = draft.shuffled(cast)
    devices = 2 if len(cast) < 6 else 3
    home, away = draft.subnet(), draft.subnet()
    for place, person in enumerate(order):
        roams = place >= devices and place % devices == 0
        draft.ties[person] = order[place % devices], away if roams else home
