"""Means with 95% intervals. The unit is a seed: repeats of one seed are averaged first."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import ndtri, stdtr, stdtrit

ALPHA = 0.05
POWER = 0.8


class Estimate(NamedTuple):
    mean: float
    low: float | None
    """None, like `high`, if there are too few values to say."""
    high: float | None
    n: int
    p_value: float = 1.0
    """For a true mean of zero."""


def mean(values: Sequence[float]) -> float:
    """The same in any order, so that a resumed or parallel run has the same summary."""
    return math.fsum(values) / len(values)


def variance(values: Sequence[float]) -> float:
    centre = mean(values)
    return math.fsum((value - centre) ** 2 for value in values) / (len(values) - 1)


def estimate(*groups: Sequence[float]) -> Estimate:
    """Student's interval for a mean. Of several independent groups, such as tasks, it is the mean
    of their means, with Welch's degrees of freedom."""
    centre, n = mean([mean(group) for group in groups]), sum(map(len, groups))
    if min(map(len, groups)) < 2:
        return Estimate(centre, None, None, n)
    parts = [variance(group) / len(group) / len(groups) ** 2 for group in groups]
    error = math.sqrt(total := math.fsum(parts))
    if error < 1e-12:
        return Estimate(centre, centre, centre, n, float(abs(centre) < 1e-12))
    shares = ((part / total) ** 2 / (len(g) - 1) for part, g in zip(parts, groups, strict=True))
    freedom = 1 / math.fsum(shares)
    half = float(stdtrit(freedom, 1 - ALPHA / 2)) * error
    p_value = 2 * float(stdtr(freedom, -abs(centre) / error))
    return Estimate(centre, centre - half, centre + half, n, p_value)


def estimate_score(values: Sequence[float]) -> Estimate:
    """As `estimate`, but with Wilson's interval for right-or-wrong scores: ten out of ten must
    not read as certainty."""
    if 1.0 not in values or not set(values) <= {0.0, 1.0}:
        return estimate(values)
    share, n = mean(values), len(values)
    pull = float(ndtri(1 - ALPHA / 2)) ** 2 / n
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Estimate(share, centre - half, 1.0 if share == 1 else centre + half, n)


def episodes_to_tell(difference: float, variance: float) -> int:
    """How many seeds find a true `difference` four times in five, given one seed's `variance`."""
    z_alpha, z_power = float(ndtri(1 - ALPHA / 2)), float(ndtri(POWER))
    return math.ceil((z_alpha + z_power) ** 2 * variance / difference**2 + z_alpha**2 / 2)


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values raised so that the chance of any false finding among them stays at `ALPHA`."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = floor = min(1.0, max(floor, (len(p_values) - rank) * p_values[index]))
    return adjusted


def pass_k(scores: Sequence[float], k: int, pass_score: float) -> float:
    """From `k` or more tries at one seed, the chance that `k` tries all pass."""
    passed = sum(score >= pass_score for score in scores)
    return math.comb(passed, k) / math.comb(len(scores), k)
