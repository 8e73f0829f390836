"""A counter-based generator: each draw is a hash of a key and the draw's number (SplitMix64)."""

import numpy as np

from khata.envs.credit.kernel.jit import inner

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIX_1 = np.uint64(0xBF58476D1CE4E5B9)
_MIX_2 = np.uint64(0x94D049BB133111EB)
_LOW_24 = 2**24 - 1


@inner
def subkey(key: int, number: int) -> int:
    """63 random bits."""
    bits = np.uint64(key) + np.uint64(number + 1) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _MIX_1
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX_2
    return int(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1)))


@inner
def uniform(key: int, number: int) -> float:
    """From 0 up to, but not including, 1."""
    return (subkey(key, number) >> 10) * 2.0**-53


@inner
def between(key: int, number: int, low: float, high: float) -> float:
    return low + (high - low) * uniform(key, number)


@inner
def pick(key: int, number: int, count: int) -> int:
    """One of 0 to `count` - 1."""
    return int(uniform(key, number) * count)


@inner
def wobble(key: int, number: int) -> float:
    """From -1 to 1, most often near 0."""
    bits = subkey(key, number)
    return ((bits & _LOW_24) - (bits >> 24 & _LOW_24)) * 2.0**-24


@inner
def clamp(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


@inner
def rounded(value: float, steps_per_unit: float) -> float:
    return float(np.rint(value * steps_per_unit)) / steps_per_unit + 0.0  # + 0.0 turns -0 into 0
