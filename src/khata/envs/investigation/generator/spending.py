"""A card scheme, and the spending that looks like one. Each look-alike lacks one mark of it."""

from collections.abc import Callable

from khata.envs.investigation.case import CARD, LENDER, LISTED, UNLISTED
from khata.envs.investigation.generator.draft import LEAD_DAYS, Draft, Story
from khata.envs.investigation.generator.town import BIG_TICKET, DAY

Ticks = list[int]

_BUILDING_TRADES = ("Hardware", "Furniture", "Electronics")


def _large(draft: Draft) -> int:
    return 12_000 + int(draft.random() * 48_001)


def _shop(draft: Draft, kind: str, trades: tuple[str, ...] = BIG_TICKET) -> int:
    random = draft.random  # a case draws some thirty shops, so this spares two calls on each
    shops = draft.town.slots[f"{kind} {trades[int(random() * len(trades))]}"]
    return shops[int(random() * len(shops))]


def _card_scheme(draft: Draft, buyer: int, ticks: Ticks) -> None:
    for tick in ticks:
        draft.pay(buyer, _shop(draft, UNLISTED), tick, _large(draft))


def _wedding(draft: Draft, buyer: int, ticks: Ticks) -> None:
    """As large and as fast, but mostly at listed merchants."""
    unlisted = draft.between(1, 2)
    kinds = draft.shuffled([UNLISTED] * unlisted + [LISTED] * (len(ticks) - unlisted))
    for tick, kind in zip(ticks, kinds, strict=True):
        draft.pay(buyer, _shop(draft, kind), tick, _large(draft))


def _medical_emergency(draft: Draft, buyer: int, ticks: Ticks) -> None:
    """As large and as fast, but all at listed merchants."""
    for tick in ticks:
        draft.pay(buyer, _shop(draft, LISTED, ("Hospital", "Pharmacy")), tick, _large(draft))


def _home_repairs(draft: Draft, buyer: int, ticks: Ticks) -> None:
    """As large, and mostly unlisted, but never more than two of those within a day."""
    for place, tick in enumerate(ticks):
        shop = _shop(draft, UNLISTED if place < 4 else LISTED, _BUILDING_TRADES)
        draft.pay(buyer, shop, tick + place % 2 * 2 * DAY, _large(draft))


def _retried_payment(draft: Draft, buyer: int, ticks: Ticks) -> None:
    """As large, fast and unlisted, but all but the last attempt at each shop are declined."""
    cut = draft.between(2, len(ticks) - 2)
    for attempts in (ticks[:cut], ticks[cut:]):
        shop, price = _shop(draft, UNLISTED), _large(draft)
        for tick in attempts:
            draft.pay(buyer, shop, tick, price, refused=tick != attempts[-1])


def _festival_shopping(draft: Draft, buyer: int, ticks: Ticks) -> None:
    """As fast and unlisted, but small. The large purchases are at listed merchants."""
    large = draft.shuffled(ticks)[:2]
    for tick in ticks:
        if tick in large:
            draft.pay(buyer, _shop(draft, LISTED), tick, _large(draft))
        else:
            draft.pay(buyer, _shop(draft, UNLISTED), tick, draft.between(200, 3_000))


_STORIES: dict[str, tuple[Callable[[Draft, int, Ticks], None], str]] = {
    CARD: (_card_scheme, "deposit matured"),
    "wedding": (_wedding, "wedding loan"),
    "medical emergency": (_medical_emergency, "credit line"),
    "home repairs": (_home_repairs, "home repair loan"),
    "retried payment": (_retried_payment, "deposit matured"),
    "festival shopping": (_festival_shopping, "deposit matured"),
}
LOOK_ALIKES = tuple(name for name in _STORIES if name != CARD)


def write(draft: Draft, name: str, day: int) -> Story:
    spend, funds = _STORIES[name]
    [buyer] = draft.people(1, day)
    ticks = [day * DAY + draft.between(0, 400)]
    for _ in range(draft.between(3, 5)):
        ticks.append(ticks[-1] + draft.between(5, 80))
    # Every buyer comes into money first, so that a large credit clears nobody.
    funded = (day - LEAD_DAYS) * DAY + draft.between(0, 2 * DAY - 1)
    draft.pay(draft.party(LENDER), buyer, funded, len(ticks) * draft.between(45_000, 65_000), funds)
    first_row = draft.row_count - (name != CARD)
    spend(draft, buyer, ticks)
    return Story(name, [buyer], buyer, range(first_row, draft.row_count))
