"""The economy of one episode: the shock, the sectors that it hits, and what that does to risk."""

from khata.envs.credit.kernel import layout as k
from khata.envs.credit.kernel.chance import between, pick, subkey, uniform, wobble
from khata.envs.credit.kernel.jit import inner
from khata.envs.credit.kernel.layout import Record

STRESS_FACTOR = 1.4
TROUBLED_PD = 0.7
"""The least PD in the one trade of a stressed sector that is failing even before the shock."""
_NO_SHOCK = 127
_ECONOMY_STREAM, _MARKET_STREAM = 1000, 1001


@inner
def draw_economy(rules: Record, book: Record) -> None:
    key = subkey(book.key, _ECONOMY_STREAM)
    book.base_growth = between(key, 0, 6.0, 7.6)
    book.base_inflation = between(key, 1, 3.5, 5.5)
    book.base_stress = between(key, 2, 0.15, 0.3)
    book.cycle_start = between(key, 3, 0.0, 0.5)
    for sector in range(k.SECTOR_COUNT):
        book.troubled_trade[sector] = -1
    stressed = int(rules.stressed_sectors + uniform(key, 4))
    book.shock_step = 18 + pick(key, 5, 5) if stressed else _NO_SHOCK
    sector = pick(key, 6, k.SECTOR_COUNT)
    for index in range(stressed):
        book.troubled_trade[sector] = pick(key, 8 + index, k.TRADE_COUNT)
        sector = (sector + 1 + pick(key, 7, k.SECTOR_COUNT - 1)) % k.SECTOR_COUNT


@inner
def shock_depth(book: Record, step: int) -> float:
    """0 before the shock, 1 as it strikes, and then easing."""
    return 0.0 if step < book.shock_step else float(1 - (step - book.shock_step) / 64)


@inner
def growth_pct(book: Record) -> float:
    return float(book.base_growth - 4 * shock_depth(book, book.step))


@inner
def is_stressed(book: Record, sector: int, step: int) -> bool:
    return bool(step >= book.shock_step and book.troubled_trade[sector] >= 0)


@inner
def risk(rules: Record, book: Record, loan: Record) -> float:
    """The true PD of a plain loan, given what has happened to its sector so far."""
    pd: float = loan.pd * (1 + rules.contagion * book.sector_defaults[loan.sector])
    if is_stressed(book, loan.sector, loan.due):
        pd *= STRESS_FACTOR
    if book.troubled_trade[loan.sector] == loan.trade:
        pd = max(pd, TROUBLED_PD)
    return min(pd, 0.98)


@inner
def sector_stress(book: Record, sector: int) -> float:
    """An index from 0 to 1. It is already raised in a sector that the shock is going to hit."""
    calm = between(subkey(book.key, _MARKET_STREAM), sector, 0.15, 0.4)
    if book.troubled_trade[sector] < 0:
        return calm
    return calm + 0.2 + 0.35 * shock_depth(book, book.step)


@inner
def peer_npa_pct(book: Record, sector: int, trade: int) -> float:
    key = subkey(book.key, _MARKET_STREAM)
    usual = 10 * sector_stress(book, sector) * (0.8 + 0.4 * wobble(key, 10 + 10 * sector + trade))
    troubled = book.troubled_trade[sector] == trade
    return usual + between(key, 100 + sector, 22.0, 34.0) if troubled else usual
