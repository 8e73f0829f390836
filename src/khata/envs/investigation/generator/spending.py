"""A card scheme, and the spending that looks like one. Each look-alike lacks one mark of it."""

from collections.abc import Callable

from khata.envs.investigation.case import CARD, LENDER, LISTED, UNLISTED
from khata.envs.investigation.generator.draft import Draft, Story
from khata.envs.investigation.generator.town import BIG_TICKET, DAY, DAYS

Ticks = list[int]


def _large(draft: Draft) -> int:
    return draft.between(12_000, 60_000)


def _shop(draft: Draft, kind: str, trades: tuple[str, ...] = BIG_TICKET) -> int:
    return draft.party(f"{kind} {draft.pick(trades)}")


def _card_scheme(draft: Draft, buyer: int, ticks: Ticks) -> None:
    for tick in ticks:
        draft.pay(buyer, _shop(draft, UNLISTED), tick, _large(draft))


def _on_a_loan(draft: Draft, buyer: int, ticks: Ticks, shops: list[int], loan: str) -> None:
    prices = [_large(draft) for _ in shops]
    draft.pay(draft.party(LENDER), buyer, ticks[0], sum(prices) * (1 + draft.random() / 10), loan)
    for shop, tick, price in zip(shops, ticks[1:], prices, strict=True):
        draft.pay(buyer, shop, tick, price)


def _wedding(draft: Draft, buyer: int, ticks: Ticks) -> None:
    """As large and as fast, but mostly at listed merchants."""
    unlisted = draft.between(1, 2)
    kinds = draft.shuffled([UNLISTED] * unlisted + [LISTED] * (len(ticks) - 1 - unlisted))
    _on_a_loan(draft, buyer, ticks, [_shop(draft, kind) for kind in kinds], "wedding loan")


def _home_repairs(draft: Draft, buyer: int, ticks: Ticks) -> None:
    """As large and unlisted, but days apart."""
    day = ticks[0] // DAY
    days = [day, day, *range(day + 3, DAYS, 3), *range(day - 3, -1, -3)]
    spread = [later * DAY + tick % DAY for later, tick in zip(days, ticks, strict=False)]
    shops = [_shop(draft, UNLISTED, ("Hardware", "Furniture", "Electronics")) for _ in ticks[1:]]
    _on_a_loan(draft, buyer, spread, shops, "home repair loan")


def _retried_payment(draft: Draft, buyer: int, ticks: Ticks) -> None:
    """As large, fast and unlisted, but all but the last attempt at each shop are declined."""
    cut = draft.between(2, len(ticks) - 2)
    for attempts in (ticks[:cut], ticks[cut:]):
        shop, price = _shop(draft, UNLISTED), _large(draft)
        for tick in attempts:
            draft.pay(buyer, shop, tick, price, refused=tick != attempts[-1])


def _festival_shopping(draft: Draft, buyer: int, ticks: Ticks) -> None:
    """As fast and unlisted, but small. The large purchase is at a listed merchant."""
    large = draft.pick(ticks)
    for tick in ticks:
        if tick == large:
            draft.pay(buyer, _shop(draft, LISTED), tick, 3 * _large(draft))
        else:
            draft.pay(buyer, _shop(draft, UNLISTED), tick, draft.between(200, 3_000))


_STORIES: dict[str, Callable[[Draft, int, Ticks], None]] = {
    CARD: _card_scheme,
    "wedding": _wedding,
    "home repairs": _home_repairs,
    "retried payment": _retried_payment,
    "festival shopping": _festival_shopping,
}
LOOK_ALIKES = tuple(name for name in _STORIES if name != CARD)


def write(draft: Draft, name: str, day: int) -> Story:
    first_row, [buyer] = draft.row_count, draft.people(1, day)
    ticks = [day * DAY + draft.between(0, 400)]
    for _ in range(draft.between(3, 5)):
        ticks.append(ticks[-1] + draft.between(5, 80))
    _STORIES[name](draft, buyer, ticks)
    return Story(name, [buyer], buyer, range(first_row, draft.row_count))
