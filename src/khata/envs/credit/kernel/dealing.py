"""Putting a step's new applicant in place: generated, or taken from a pack."""

from khata.envs.credit.kernel.chance import subkey, uniform
from khata.envs.credit.kernel.firms import draw_firm, draw_terms
from khata.envs.credit.kernel.jit import inner
from khata.envs.credit.kernel.layout import Record, Records
from khata.envs.credit.kernel.records import draw_records

_PACK_DEFAULT_SHARE = 0.5
"""Whatever the share in the lender's own book, so that the average loan loses money."""
_POOL_STREAM = 1003


@inner
def deal_firm(
    rules: Record,
    repaid: Records,
    defaulted: Records,
    firms: Records,
    key: int,
    step: int,
    with_records: bool,
) -> None:
    """`repaid` and `defaulted` are a pack's firms. If they are empty, the firm is generated."""
    slot = step % len(firms)
    if len(repaid):
        pool = defaulted if uniform(subkey(key, step), 0) < _PACK_DEFAULT_SHARE else repaid
        # Read on from a random place, so that no firm comes twice while the pool lasts.
        firms[slot] = pool[(subkey(key, _POOL_STREAM) % len(pool) + step) % len(pool)]
        draw_terms(subkey(key, step), firms[slot])
    else:
        draw_firm(rules, key, step, firms[slot])
        if with_records:
            draw_records(key, step, firms[slot])
