"""Drawing what third parties hold on a firm. Here alone does a fraud differ from a good firm."""

from khata.envs.credit import figures as f
from khata.envs.credit.kernel import layout as k
from khata.envs.credit.kernel.chance import between, clamp, rounded, subkey, uniform, wobble
from khata.envs.credit.kernel.jit import inner
from khata.envs.credit.kernel.layout import Record

_RECORDS_STREAM = 100


@inner
def draw_records(episode_key: int, step: int, firm: Record) -> None:
    key = subkey(subkey(episode_key, step), _RECORDS_STREAM)
    file, verified = firm.declared, firm.verified
    for index in range(f.FIGURE_COUNT):
        verified[index] = file[index]

    revenue, margin = float(firm.revenue), firm.ebitda / firm.revenue
    for year in range(2):
        revenue /= 1 + (file[f.GROWTH] + (2 + 5 * year) * wobble(key, year)) / 100
        margin *= 1 + 0.25 * (firm.strain - 0.35) + 0.05 * wobble(key, 2 + year)
        firm.past_revenue[year] = revenue
        firm.past_ebitda[year] = revenue * margin
    firm.cibil = rounded(clamp(820 - 230 * (firm.strain + 0.3 * wobble(key, 4)), 300.0, 900.0), 1.0)
    firm.past_defaults = uniform(key, 5) < firm.strain - 0.6
    firm.nclt_cases = uniform(key, 6) < firm.strain - 0.8

    real = between(key, 7, 0.3, 0.6) if firm.fraud == k.INFLATED_REVENUE else 1.0
    banked = firm.revenue * real * (1.02 + 0.1 * wobble(key, 8))
    elsewhere = between(key, 9, 0.35, 0.6) if firm.causes & k.SECOND_BANK else 0.0
    firm.bank_credits, firm.other_bank_credits = banked * (1 - elsewhere), banked * elsewhere
    filed = firm.revenue * real * (0.98 + 0.08 * wobble(key, 10))
    exempt = between(key, 11, 0.35, 0.6) if firm.causes & k.EXEMPT_SALES else 0.0
    firm.gst_turnover, firm.exempt_sales = filed * (1 - exempt), filed * exempt
    if firm.fraud == k.INFLATED_REVENUE:
        verified[f.DSCR] *= real
        verified[f.GROWTH] = (100 + file[f.GROWTH]) * real - 100

    borrowed = firm.debt + firm.amount
    hidden = borrowed * between(key, 12, 1.5, 3.0) if firm.fraud == k.HIDDEN_DEBT else 0.0
    repaid = borrowed * between(key, 13, 1.5, 3.0) if firm.causes & k.REPAID_CHARGE else 0.0
    firm.repaid_charge = repaid
    firm.charged_debt = firm.debt * (1.05 + 0.1 * wobble(key, 14)) + hidden + repaid
    if hidden:
        verified[f.GEARING] = (borrowed + hidden) / firm.net_worth
        verified[f.CHARGES] += 2

    disclosed = firm.causes & k.DISCLOSED_CUSTOMER
    shares = firm.customer_pct
    shares[0] = rounded(between(key, 15, 28.0, 45.0), 1.0)
    shares[1] = file[f.RELATED_PARTY] if disclosed else rounded(between(key, 16, 15.0, 25.0), 1.0)
    shares[2] = rounded(between(key, 17, 6.0, 14.0), 1.0)
    if firm.fraud == k.ROUND_TRIPPING:
        verified[f.RELATED_PARTY] = shares[0] + shares[1]
        verified[f.CIRCULAR] = (shares[0] + shares[1]) / 100
    if firm.fraud == k.BARRED_DIRECTOR:
        verified[f.DIN] = 0.0
