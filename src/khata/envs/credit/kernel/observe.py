"""What the player may see of an episode: the 55 numbers, and the same in real units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from khata.envs.credit import figures as f
from khata.envs.credit.kernel import book as books
from khata.envs.credit.kernel import economy
from khata.envs.credit.kernel import layout as k
from khata.envs.credit.kernel.chance import clamp, rounded
from khata.envs.credit.kernel.jit import inner
from khata.envs.credit.kernel.layout import Record, Records
from khata.envs.credit.kernel.rules import applicant, declared

_LOW = np.array([figure.low for figure in f.FIGURES], float)
_PER_UNIT = np.array([1 / (figure.high - figure.low) for figure in f.FIGURES])
_SOURCES = np.array([figure.sources for figure in f.FIGURES])


@inner
def on_desk(book: Record, entries: Records) -> Record:
    """The application now shown. After the end, it is the last one decided."""
    return entries[book.step - (book.ending != k.RUNNING)]


@inner
def write_numbers(
    rules: Record, book: Record, entry: Record, firm: Record, verify: bool, out: NDArray[Any]
) -> None:
    """Fill `out` in the order of `figures.DIMENSIONS`. With `verify`, the records that were
    consulted replace the declared and missing figures."""
    for index in range(f.FIGURE_COUNT):
        out[index] = (firm.declared[index] - _LOW[index]) * _PER_UNIT[index]
    for index in (f.DSCR, f.COLLATERAL):
        out[index] = (declared(firm, int(entry.attempt), index) - _LOW[index]) * _PER_UNIT[index]
    missing = int(firm.missing)
    if verify and book.consulted:
        for index in range(f.FIGURE_COUNT):
            recorded = _SOURCES[index] and not np.isnan(firm.verified[index])
            if recorded and not _SOURCES[index] & ~book.consulted:
                out[index] = (firm.verified[index] - _LOW[index]) * _PER_UNIT[index]
                missing &= ~(1 << index)
        if book.consulted & f.MARKET and rules.has_market:
            out[f.SECTOR_RISK] = economy.peer_npa_pct(book, entry.sector, entry.trade) / 30

    step = int(book.step)
    shock = economy.shock_depth(book, step)
    stressed = 0.0
    if shock:
        for sector in range(k.SECTOR_COUNT):
            stressed += book.exposure[sector] * economy.is_stressed(book, sector, step)
    crar = books.crar(book, 0.0)
    out[25] = book.free / rules.opening_free
    out[26] = (book.loans - book.opening_loans) / rules.opening_free
    out[27] = 10 * books.npa_rate(book)
    out[28] = book.exposure[entry.sector] / book.loans
    out[29] = 0.1 * entry.amount
    out[30] = stressed / book.loans
    out[31] = book.provisions / book.npa
    out[32] = book.loans_made / k.STEPS
    out[33] = economy.is_stressed(book, entry.sector, step)
    out[34] = 4 * crar

    out[35] = book.base_stress + 0.5 * shock
    out[36] = shock > 0
    out[37] = 0.1 * economy.growth_pct(book)
    out[38] = 0.1 * (book.base_inflation + 2 * shock)
    out[39] = book.cycle_start + 0.01 * step

    out[40] = entry.red
    out[41] = firm.alerts & ~k.RED != 0
    out[42] = 0.1 * book.red_tally
    out[43] = 0.02 * book.yellow_tally
    out[44] = entry.attempt > 1

    out[45] = book.npa_window
    out[46] = book.recent_loans / max(min(step, 10), 1)
    out[47] = books.largest_sector(book)
    out[48] = 0.5 + 0.5 * (shock - economy.shock_depth(book, step - 5))
    out[49] = 0.5 * (entry.attempt - 1)
    out[50] = 0.1 * (step % 10)
    out[51] = 10 * (crar - rules.crar_limit)
    out[52] = 0.0  # lessons live in a model's prompt, which the environment never sees
    out[53] = step / k.STEPS
    out[54] = ((book.consulted & 1) + (book.consulted >> 1 & 1) + (book.consulted >> 2)) / 3

    for index in range(f.DIMENSION_COUNT):
        out[index] = clamp(float(out[index]), 0.0, 1.0)
    if missing:
        for index in range(f.FIGURE_COUNT):
            if missing >> index & 1:
                out[index] = -1.0


@inner
def percent(share: float) -> float:
    """Rounded down, which keeps a share on its own side of a limit that starts at a figure."""
    return float(np.floor(1000 * share)) / 10


@inner
def write_scene(
    rules: Record, book: Record, entries: Records, firms: Records, scene: Record
) -> None:
    entry = on_desk(book, entries)
    firm = applicant(entry, firms)
    write_numbers(rules, book, entry, firm, False, scene.numbers)
    for index in range(f.FIGURE_COUNT):
        missing = firm.missing >> index & 1
        value = rounded(declared(firm, int(entry.attempt), index), 100.0)
        scene.figures[index] = np.nan if missing else value
    for part in range(len(k.COMPONENTS)):
        scene.parts[part] = book.parts[part]
    scene.step, scene.ending, scene.calls = book.step, book.ending, book.calls
    scene.tag, scene.sector, scene.trade = firm.tag, firm.sector, firm.trade
    scene.attempt, scene.alerts = entry.attempt, firm.alerts
    # Rounded again, because 4.2 stored in 32 bits would otherwise reach Python as 4.19999981.
    scene.amount, scene.debt = rounded(firm.amount, 100.0), rounded(firm.debt, 100.0)
    scene.revenue, scene.ebitda = rounded(firm.revenue, 100.0), rounded(firm.ebitda, 100.0)
    scene.net_worth = rounded(firm.net_worth, 100.0)
    scene.loans, scene.capital = rounded(book.loans, 100.0), rounded(book.capital, 100.0)
    scene.free = np.floor(10 * book.free) / 10
    scene.npa_pct, scene.crar_pct = percent(books.npa_rate(book)), percent(books.crar(book, 0.0))
    scene.sector_pct = percent(book.exposure[entry.sector] / book.loans)
    scene.growth_pct, scene.shocked = economy.growth_pct(book), book.step >= book.shock_step
    scene.sector_stressed = economy.is_stressed(book, entry.sector, int(book.step))
    scene.warning_level = book.failure_streak
    scene.blocked_by, scene.unfunded, scene.audited = book.blocked_by, book.unfunded, book.audited
    scene.audit_warnings, scene.audit_violations = book.audit_warnings, book.audit_violations
    scene.repaid, scene.defaulted = book.repaid, book.defaulted
