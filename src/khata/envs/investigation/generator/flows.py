"""Schemes that move money through people, and their innocent twins.

One routine writes both, so they share their shapes, sums, timing and memos. They differ only in
where the money comes from and where it ends.
"""

from itertools import pairwise
from typing import NamedTuple

from khata.envs.investigation import case
from khata.envs.investigation.case import BUSINESS, CASH, LENDER, LISTED, PERSON
from khata.envs.investigation.generator.draft import Draft, Story
from khata.envs.investigation.generator.town import AMOUNT, BIG_TICKET, DAY, FIELDS, PAYEE

Layers = list[list[int]]
"""The accounts that the money passes through, stage by stage."""

_HOSPITAL, _COLLEGE, _TRAVELS, _CATERERS = (
    f"{LISTED} {trade}" for trade in ("Hospital", "College", "Travels", "Caterers")
)


class Theme(NamedTuple):
    name: str
    source: str
    sink: str
    memo: str
    """Written on the transfers between people. A scheme borrows that of a look-alike."""
    cause: str = ""
    """The memo of the verified party."""
    length: int = 0
    """The people in a chain, where the theme fixes it."""
    via: str | None = None
    """A merchant that takes the last person's place in a loop."""


_TAKINGS = Theme("shop's daily takings", CASH, BUSINESS, "dues", "stock", length=1)

# A case with one kind of scheme has one look-alike from each group. The chains' lengths are such
# that tracing all of them, with the worst luck, still leaves the steps to report the scheme.
LOOK_ALIKES: dict[str, tuple[tuple[Theme, ...], ...]] = {
    case.LAYERING: (
        (_TAKINGS,),
        (
            Theme("college fees", CASH, _COLLEGE, "fees", length=2),
            Theme("pilgrimage booking", CASH, _TRAVELS, "trip", length=2),
        ),
        (
            Theme("contractor's wages", BUSINESS, CASH, "wages", "invoice", length=2),
            Theme("money sent home", BUSINESS, CASH, "household", "bonus", length=2),
        ),
        (
            Theme("loan for a relative", LENDER, CASH, "family", "personal loan", length=3),
            Theme("hospital bill", CASH, _HOSPITAL, "medical", length=3),
        ),
    ),
    case.COORDINATED: (
        (Theme("family phone", BUSINESS, CASH, "household", "salary"),),
        (
            Theme("office network", BUSINESS, CASH, "collection", "bonus"),
            Theme("self-help group", LENDER, CASH, "dues", "personal loan"),
        ),
        (
            Theme("office appeal", PERSON, _HOSPITAL, "medical"),
            Theme("family function", PERSON, _CATERERS, "family"),
        ),
        (
            Theme("sales counter", PERSON, BUSINESS, "collection", "stock"),
            Theme("tour desk", PERSON, _TRAVELS, "trip"),
        ),
    ),
    case.FAN_IN: (
        (Theme("hospital collection", CASH, _HOSPITAL, "medical"),),
        (Theme("savings circle", BUSINESS, CASH, "collection", "bonus"),),
    ),
    case.FAN_OUT: (
        (Theme("payroll", BUSINESS, CASH, "wages", "invoice"),),
        (Theme("children's fees", CASH, _COLLEGE, "fees"),),
    ),
    case.CYCLE: (
        (Theme("cancelled trip", CASH, CASH, "trip", "refund", via=_TRAVELS),),
        (Theme("returned deposit", CASH, CASH, "medical", "refund", via=_HOSPITAL),),
    ),
    case.SCATTER_GATHER: (
        (Theme("students' rent", LENDER, CASH, "household", "education loan"),),
        (Theme("family feast", CASH, _CATERERS, "family"),),
    ),
    case.GATHER_SCATTER: (
        (Theme("group tour", CASH, _TRAVELS, "trip"),),
        (Theme("helpers' wages", BUSINESS, CASH, "wages", "salary"),),
    ),
}


def guilty_theme(draft: Draft, scheme: str) -> Theme:
    cover = draft.pick(draft.pick(LOOK_ALIKES[scheme]))
    return Theme(scheme, PERSON if scheme == case.COORDINATED else CASH, CASH, cover.memo)


def write(draft: Draft, shape: str, theme: Theme, day: int) -> Story:
    cast, layers = _arrange(draft, shape, theme, day)
    lanes = 3 if shape == case.LAYERING else max(map(len, layers))
    if theme.source == PERSON:
        source = draft.people(lanes, day)
    else:
        source = [draft.party(theme.source) for _ in layers[0]]
    sink = [draft.party(theme.sink)] * len(layers[-1])

    first_row, start = draft.row_count, day * DAY + draft.between(120, 500)
    stages = _move(draft, [source, *layers, sink], theme, start, lanes, shape == case.LAYERING)
    story = Story(
        theme.name,
        cast,
        draft.pick(cast),
        range(first_row, draft.row_count),
        shape == case.COORDINATED,
    )
    _add_red_herring(draft, story, stages)
    if shape not in (case.LAYERING, case.CYCLE):
        _add_bystander(draft, layers, theme, stages, day)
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


def _move(
    draft: Draft, layers: Layers, theme: Theme, tick: int, lanes: int, structured: bool
) -> list[int]:
    """Pass the money from layer to layer. Gives the tick of each stage's start, and of the end."""
    random, types, pay = draft.random, draft.town.types, draft.pay
    least, spread = (9_500, 490) if structured else (18_000, 27_000)
    sums = [least + spread * random() for _ in range(lanes)]
    stages = [tick]
    for payers, payees in pairwise(layers):
        kinds = types[payers[0]], types[payees[0]]
        if kinds[0] in case.LAWFUL or kinds[1] == BUSINESS:
            memo = theme.cause
        else:
            memo = theme.memo if kinds == (PERSON, PERSON) else ""
        if len(payers) < len(payees):
            shares = [1 + random() for _ in sums]
            whole = sum(sums) / sum(shares)
            sums = [share * whole for share in shares]
        daily = DAY - 150 if theme is _TAKINGS and kinds[0] == CASH else 0
        if len(payers) == len(payees) == 1 and not (structured and case.LAWFUL.isdisjoint(kinds)):
            pay(payers[0], payees[0], tick + int(150 * random()), sum(sums), memo)
        else:
            for lane, amount in enumerate(sums):
                when = tick + lane * daily + int(150 * random())
                pay(payers[lane % len(payers)], payees[lane % len(payees)], when, amount, memo)
        tick += (lanes - 1) * daily + 160 + int(70 * random())
        stages.append(tick)
        sums = [amount * (0.997 - 0.012 * random()) for amount in sums]
    return stages


def _add_red_herring(draft: Draft, story: Story, stages: list[int]) -> None:
    """A verified party's transaction that cannot be the cause: too early, too late or too small."""
    person = story.alerted
    cells = draft.cells[story.rows.start * FIELDS :]
    received = zip(cells[PAYEE::FIELDS], cells[AMOUNT::FIELDS], strict=True)
    moved = sum([amount for payee, amount in received if payee == person])
    alike, small = moved * (0.85 + 0.3 * draft.random()), moved * (0.15 + 0.15 * draft.random())
    shop, before = (
        draft.party(f"{LISTED} {draft.pick(BIG_TICKET)}"),
        stages[0] - draft.between(5, 115),
    )
    after = stages[-1] + draft.between(5, 115)
    match draft.between(0, 4):
        case 0:
            draft.pay(person, shop, before, alike)
        case 1:
            draft.pay(draft.party(BUSINESS), person, after, alike, "bonus")
        case 2:
            draft.pay(draft.party(BUSINESS), person, before, small, "bonus")
        case 3:
            draft.pay(person, shop, after, small)


def _add_bystander(draft: Draft, layers: Layers, theme: Theme, stages: list[int], day: int) -> None:
    """Someone who deals with a hub just as the others do, but with money of their own."""
    stage = draft.between(1, len(layers) - 1)
    payers, payees = layers[stage - 1 : stage + 1]
    [bystander] = draft.people(1, day)
    payer, payee = (payers[0], bystander) if len(payers) == 1 else (bystander, payees[0])
    when = stages[stage] + int(150 * draft.random())
    draft.pay(payer, payee, when, draft.between(17_800, 44_600), theme.memo)


def _tie(draft: Draft, cast: list[int]) -> None:
    """Spread the cast over two or three devices and two subnets, so that no one list holds all."""
    order = draft.shuffled(cast)
    devices = 2 if len(cast) < 6 else 3
    home, away = draft.subnet(), draft.subnet()
    for place, person in enumerate(order):
        roams = place >= devices and place % devices == 0
        draft.ties[person] = order[place % devices], away if roams else home
