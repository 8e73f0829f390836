import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from khata.evaluation.compare import judge
from khata.evaluation.statistics import estimate, estimate_score, holm, pass_k

SCORES = {
    "bell": lambda rng, shape: rng.normal(size=shape),
    "right or wrong": lambda rng, shape: 1.0 * (rng.random(shape) < 0.5),
    "rare success": lambda rng, shape: 1.0 * (rng.random(shape) < 0.1),
    "rare ruin": lambda rng, shape: rng.normal(1, 0.1, shape) - 3 * (rng.random(shape) < 0.05),
}


def declared(verdict):
    return verdict.kind in ("a", "b")


@pytest.mark.parametrize("scores", SCORES)
@pytest.mark.parametrize(("tasks", "episodes"), [(1, 2), (1, 5), (1, 30), (5, 20)])
def test_equal_agents_are_seldom_called_different(scores, tasks, episodes):
    a, b = SCORES[scores](np.random.default_rng(0), (2, 1000, tasks, episodes))
    verdicts = [judge(gaps) for gaps in (b - a).tolist()]
    most = stats.binom.ppf(0.99, 1000, 0.05)
    assert sum(declared(overall) for _, overall in verdicts) <= most
    assert sum(any(map(declared, each)) for each, _ in verdicts) <= most


def test_the_number_of_episodes_that_is_said_to_tell_does_tell():
    rng = np.random.default_rng(0)
    pilot = 0.3 + stats.zscore(rng.normal(size=10), ddof=1)
    _, verdict = judge([pilot.tolist()])
    assert verdict.kind == "undecided"
    repeats = rng.normal(0.3, 1, (1000, 1, verdict.needed)).tolist()
    assert 750 <= sum(judge(gaps)[1].kind == "b" for gaps in repeats) <= 850


def test_level_needs_a_narrow_interval_from_enough_seeds():
    assert judge([[0.0] * 30])[1].kind == "level"
    assert judge([[0.0] * 3])[1] == ("undecided", 30)
    assert judge([[0.5, -0.5] * 15])[1].kind == "undecided"
    assert judge([[-0.5] * 6])[1].kind == "a"


def test_intervals_agree_with_scipy():
    one, other = [0.1, 0.9, -0.3, 0.4, 0.45], [0.2, 0.25, 0.1]
    test = stats.ttest_1samp(one, 0)
    assert estimate(one)[1:] == pytest.approx((*test.confidence_interval(), 5, test.pvalue))
    welch = stats.ttest_ind(one, np.negative(other), equal_var=False).confidence_interval()
    assert estimate(one, other)[1:3] == pytest.approx((welch.low / 2, welch.high / 2))
    for right in 3, 10:
        wilson = stats.binomtest(right, 10).proportion_ci(method="wilson")
        assert estimate_score([1.0] * right + [0.0] * (10 - right))[1:3] == pytest.approx(wilson)
    assert estimate([0.3])[:3] == (0.3, None, None)


@given(st.lists(st.floats(-5, 5), min_size=2, max_size=30), st.randoms())
def test_an_interval_holds_its_mean_in_any_order(values, random):
    result = estimate_score(values)
    assert result.low <= result.mean <= result.high
    assert estimate_score(random.sample(values, len(values))) == result


def test_holm_and_pass_k_on_known_values():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    assert [pass_k([1, 0.5, 0.6, 0.2], k, 0.5) for k in (1, 2, 4)] == [0.75, 0.5, 0]
