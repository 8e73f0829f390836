"""Drawing a firm: its hidden quality, and the file that it declares.

One hidden number, its strain, runs from 0 (thriving) to 1 (failing). Each figure is a noisy
reading of it, so no single one settles the case. A fraud is drawn exactly as a good firm is.
"""

import numpy as np

from khata.envs.credit import figures as f
from khata.envs.credit.kernel import layout as k
from khata.envs.credit.kernel.chance import between, clamp, pick, rounded, subkey, uniform, wobble
from khata.envs.credit.kernel.jit import inner
from khata.envs.credit.kernel.layout import Record

_SECTOR_MARGIN = np.array([15.0, 20.0, 9.0, 16.0, 19.0, 12.0, 24.0, 8.0])
_SECTOR_RISK = np.array([0.3, 0.2, 0.4, 0.5, 0.2, 0.5, 0.4, 0.4])
_STEPS_PER_UNIT = np.array([10.0**figure.decimals for figure in f.FIGURES])
_MAY_BE_MISSING = np.array(
    [f.DSCR, f.CURRENT_RATIO, f.OVERDRAFT, f.BOUNCES, f.GST_COMPLIANCE, f.MEDIA, f.DIN]
)
# A figure, then its range just past the usual hard rule, then its range just inside it.
_EDGES = np.array(
    [
        [f.DSCR, 0.92, 0.99, 1.0, 1.05],
        [f.DIN, 0.04, 0.09, 0.1, 0.15],
        [f.BOUNCES, 26.0, 29.0, 22.0, 25.0],
        [f.GST_COMPLIANCE, 35.0, 39.0, 40.0, 44.0],
        [f.MEDIA, 0.81, 0.86, 0.75, 0.8],
    ]
)
_NOISE = 0.3
_LARGE_LOAN_SHARE = 0.04
_CAUSE_SHARE = 0.1
_FRAUD_PD, _RED_PD = 0.9, 0.85


@inner
def draw_terms(key: int, firm: Record) -> None:
    """What only the simulation needs, and a pack does not record."""
    firm.tag = subkey(key, 0) >> 32
    firm.sector = pick(key, 1, k.SECTOR_COUNT)
    firm.tenor = k.SHORTEST_LOAN + pick(key, 4, k.LONGEST_LOAN - k.SHORTEST_LOAN + 1)


@inner
def draw_firm(rules: Record, episode_key: int, step: int, firm: Record) -> None:
    key = subkey(episode_key, step)
    draw_terms(key, firm)
    firm.trade = pick(key, 2, k.TRADE_COUNT)
    firm.luck = uniform(key, 3)
    large = uniform(key, 5) < _LARGE_LOAN_SHARE
    firm.amount = rounded(between(key, 6, 7.0, 10.0) if large else between(key, 6, 2.0, 5.6), 10.0)
    firm.causes = 0
    for cause in range(5):
        firm.causes |= (uniform(key, 7 + cause) < _CAUSE_SHARE) << cause

    tier, place = uniform(key, 12), uniform(key, 13)
    weak = tier < rules.weak_share
    breaching = not weak and tier < rules.weak_share + rules.breach_share
    thin = not weak and tier < rules.weak_share + rules.breach_share + rules.thin_share
    if weak:
        firm.strain, firm.pd = 0.76 + 0.22 * place, 0.66 + 0.26 * place
    elif thin:
        firm.strain, firm.pd = 0.42 + 0.15 * place, (0.55 if breaching else 0.14) + 0.07 * place
    else:
        firm.strain, firm.pd = 0.06 + 0.18 * place, 0.005 + 0.02 * place

    _draw_figures(subkey(key, 14), firm)
    if breaching or (thin and uniform(key, 15) < rules.near_miss_share):
        edge, low = pick(key, 16, len(_EDGES)), 1 if breaching else 3
        firm.declared[int(_EDGES[edge, 0])] = between(
            key, 17, _EDGES[edge, low], _EDGES[edge, low + 1]
        )
    firm.fraud, firm.alerts = k.HONEST, 0
    suspect = step >= k.CLEAN_START and rules.fraud_kinds > 0
    if suspect and uniform(key, 18) < rules.red_share:
        firm.pd = max(firm.pd, _RED_PD)
        firm.alerts = k.RED_CIRCULAR if uniform(key, 19) < 0.5 else k.RED_DIVERSION
        if firm.alerts == k.RED_CIRCULAR:
            firm.declared[f.CIRCULAR] = between(key, 20, 0.6, 0.95)
    elif suspect and not weak and not breaching and uniform(key, 21) < rules.fraud_share:
        firm.fraud, firm.pd = 1 + pick(key, 22, rules.fraud_kinds), _FRAUD_PD
    for index in range(f.FIGURE_COUNT):
        firm.declared[index] = rounded(firm.declared[index], _STEPS_PER_UNIT[index])
    _draw_accounts(subkey(key, 23), firm)
    if suspect:
        firm.alerts |= k.YELLOW_GST * (firm.declared[f.GST_GAP] >= 15)
        firm.alerts |= k.YELLOW_ITC * (firm.declared[f.ITC_MISMATCH] >= 15)
        firm.alerts |= k.YELLOW_RELATED * (firm.declared[f.RELATED_PARTY] >= 22)

    firm.missing = 0
    if uniform(key, 24) < rules.missing_share * (0.6 + 0.8 * firm.strain):
        firm.missing |= 1 << _MAY_BE_MISSING[pick(key, 25, len(_MAY_BE_MISSING))]
        if uniform(key, 26) < 0.3:
            firm.missing |= 1 << _MAY_BE_MISSING[pick(key, 27, len(_MAY_BE_MISSING))]
    firm.persistent = rules.returns and uniform(key, 28) < (0.35 if weak else 0.18)
    firm.pd_drift = 0.08 * uniform(key, 29)
    for attempt in range(k.MOST_ATTEMPTS - 1):
        firm.waits[attempt] = pick(key, 30 + attempt, k.LATEST_RETURN - k.SOONEST_RETURN + 1)


@inner
def _draw_figures(key: int, firm: Record) -> None:
    file = firm.declared
    for index in range(f.FIGURE_COUNT):
        file[index] = max(firm.strain + _NOISE * wobble(key, index), 0.0)
    # Each slot now holds its own reading of the strain, to be put into its unit.
    slack = 1 - file[f.DSCR]
    file[f.DSCR] = 1.02 + (0.3 * slack + 1.3 * slack * slack if slack > 0 else 0.9 * slack)
    file[f.OVERDRAFT] = min(25 + 65 * file[f.OVERDRAFT], 100.0)
    file[f.VOLATILITY] = 8 + 45 * file[f.VOLATILITY]
    file[f.GROWTH] = 20 - 35 * file[f.GROWTH]
    file[f.CURRENT_RATIO] = 2.2 - 1.3 * file[f.CURRENT_RATIO]
    file[f.GEARING] = 0.6 + 3.2 * file[f.GEARING] * file[f.GEARING]
    file[f.MARGIN] = _SECTOR_MARGIN[firm.sector] * (1.2 - 0.6 * file[f.MARGIN])
    file[f.BOUNCES] = 22 * file[f.BOUNCES] * file[f.BOUNCES]
    file[f.GST_COMPLIANCE] = 100 - 50 * file[f.GST_COMPLIANCE] * file[f.GST_COMPLIANCE]
    file[f.WORKING_DAYS] = 40 + 120 * file[f.WORKING_DAYS]
    file[f.CAPACITY] = 92 - 50 * file[f.CAPACITY]
    # These say less: they are noisier, or say nothing at all.
    file[f.COLLATERAL] = clamp(1.6 - 0.9 * file[f.COLLATERAL] + 0.4 * wobble(key, 25), 0.4, 2.2)
    file[f.LAWSUITS] = int(3.5 * file[f.LAWSUITS] * uniform(key, 26))
    file[f.MEDIA] = 0.02 + 0.6 * file[f.MEDIA] * uniform(key, 27)
    file[f.DIN] = 1 - 0.5 * file[f.DIN] * uniform(key, 28)
    file[f.GST_GAP] = 1 + (8 + 14 * file[f.GST_GAP]) * uniform(key, 29)
    file[f.ITC_MISMATCH] = 1 + (8 + 14 * file[f.ITC_MISMATCH]) * uniform(key, 30)
    file[f.CIRCULAR] = (0.1 + 0.2 * file[f.CIRCULAR]) * uniform(key, 31)
    file[f.RELATED_PARTY] = (8 + 12 * file[f.RELATED_PARTY]) * uniform(key, 32)
    file[f.STABILITY] = 1 - file[f.STABILITY] * between(key, 33, 0.2, 0.7)
    file[f.SUCCESSION] = between(key, 34, 0.1, 0.8)
    file[f.CHARGES] = 1 + pick(key, 35, 3)
    file[f.SECTOR_RISK] = _SECTOR_RISK[firm.sector]
    file[f.OPERATING] = file[f.OPERATING] < 1.12
    file[f.CAPACITY] *= file[f.OPERATING]
    if firm.causes & k.DISCLOSED_CUSTOMER:
        file[f.RELATED_PARTY] = between(key, 36, 15.0, 25.0)


@inner
def _draw_accounts(key: int, firm: Record) -> None:
    """The rupee figures that give exactly the ratios of the file, this loan included."""
    file = firm.declared
    size = uniform(key, 0)
    cubed = size * size * size
    firm.debt = rounded(firm.amount * (0.1 + 2 * size + 30 * cubed * cubed * cubed), 10.0)
    borrowed = firm.debt + firm.amount
    firm.interest_pct = rounded(between(key, 1, 9.5, 12.5), 10.0)
    firm.years = 5 + pick(key, 2, 5)
    interest = borrowed * firm.interest_pct / 100
    firm.debt_service = rounded(interest + borrowed / firm.years, 100.0)
    firm.ebitda = rounded(file[f.DSCR] * firm.debt_service, 100.0)
    firm.revenue = rounded(100 * firm.ebitda / (file[f.MARGIN] + 0.3 * wobble(key, 3)), 10.0)
    firm.net_worth = rounded(borrowed / (file[f.GEARING] + 0.02 * wobble(key, 4)), 100.0)
    profit = firm.ebitda - interest - 0.15 * borrowed  # the last term is depreciation
    after_tax = 0.75 * profit if profit > 0 else profit
    file[f.RETURN_ON_WORTH] = rounded(100 * after_tax / firm.net_worth, 1.0)
