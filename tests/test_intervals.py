import math

import numpy as np
import pytest
from samples import gaussian, gaussian_information, with_gaps
from scipy import stats
from scipy.signal import lfilter

import ksgmi


@pytest.mark.parametrize("correlation", [0, 0.6])
def test_intervals_cover_the_truth(correlation, rng):
    intervals = [
        ksgmi.confidence_interval(*gaussian(rng, 1000, correlation=correlation).T, rng=rng)
        for _ in range(500)
    ]
    truth = gaussian_information(correlation)
    assert 0.92 <= np.mean([each.low <= truth <= each.high for each in intervals]) <= 0.98


def error_ratio(intervals):
    """The reported standard error against the true scatter of the estimates."""
    estimates, errors = np.transpose([(each.estimate, each.standard_error) for each in intervals])
    return errors.mean() / estimates.std()


def test_the_error_is_right_with_a_large_k_and_few_rows(rng):
    intervals = [ksgmi.confidence_interval(*rng.normal(size=(2, 100)), k=15) for _ in range(200)]
    assert 0.85 < error_ratio(intervals) < 1.25


def test_a_window_keeps_the_subsamples_of_a_series_together(rng):
    series = (lfilter([1], [1, -0.9], gaussian(rng, 2000, correlation=0.8).T) for _ in range(100))
    intervals = [ksgmi.confidence_interval(*pair, theiler=20) for pair in series]
    assert 0.85 < error_ratio(intervals) < 1.5


def test_the_interval_is_centred_on_the_estimate(rng):
    x, y, z = with_gaps(rng, gaussian(rng, 600, 3)).T
    given = {"z": z, "class": rng.random(600) < 0.5}
    interval = ksgmi.confidence_interval(x, y, given=given, k=4)
    assert interval.estimate == ksgmi.mutual_info(x, y, given=given, k=4)
    assert interval.high - interval.estimate == pytest.approx(interval.estimate - interval.low)
    assert interval.high - interval.low == pytest.approx(4 * interval.standard_error, rel=0.02)


def test_level_base_seed_and_threads(rng):
    x, y = gaussian(rng, 500).T
    usual = ksgmi.confidence_interval(x, y)
    assert ksgmi.confidence_interval(x, y, n_threads=3) == usual
    assert ksgmi.confidence_interval(x, y, rng=1) != usual
    assert usual.low < ksgmi.confidence_interval(x, y, confidence_level=0.5).low < usual.estimate
    assert ksgmi.confidence_interval(x, y, base=2).high == pytest.approx(usual.high / math.log(2))


def test_copied_rows_do_not_move_the_interval_away_from_zero(rng):
    x, y = rng.normal(size=(2, 1000))[:, rng.integers(1000, size=1000)]
    with pytest.warns(ksgmi.DataWarning, match="duplicates"):
        interval = ksgmi.confidence_interval(x, y)
    assert interval.low < 0 < interval.high


def rare(rng, count, n=1000):
    return rng.permutation(n) < count


SPARSE_NOISE = {
    "numbers": lambda rng: (rng.normal(size=1000) * rare(rng, 10), rng.normal(size=1000)),
    "a rare class": lambda rng: (rng.normal(size=1000), rare(rng, 10)),
    "two flags": lambda rng: (rare(rng, 20), rare(rng, 20)),
}


@pytest.mark.parametrize("kind", SPARSE_NOISE)
def test_intervals_cover_sparse_noise(rng, kind):
    intervals = [ksgmi.confidence_interval(*SPARSE_NOISE[kind](rng)) for _ in range(60)]
    assert np.mean([each.low <= 0 <= each.high for each in intervals]) >= 0.88
    assert error_ratio(intervals) < 2


def test_a_rare_class_that_matters_is_told_from_zero(rng):
    y = rare(rng, 15)
    assert ksgmi.confidence_interval(rng.normal(size=1000) + 5 * y, y).low > 0


@pytest.mark.parametrize("k", [3, "auto"])
def test_the_interval_is_open_at_the_ceiling_only(rng, k):
    x, noise = rng.normal(size=(2, 300))
    for pair in [(x, x), (np.maximum(x, 0), np.maximum(x, 0) ** 2), (x, x + noise / 500)]:
        interval = ksgmi.confidence_interval(*pair, k=k)
        assert 0 < interval.low <= interval.estimate < interval.high == math.inf
    for pair in [(x, x + noise / 3), (x.round(), x.round())]:
        assert ksgmi.confidence_interval(*pair, k=k).high < 2


def test_intervals_cover_the_truth_just_below_the_ceiling(rng):
    correlation = math.sqrt(1 - math.exp(-2 * 4))
    pairs = (gaussian(rng, 1000, correlation=correlation).T for _ in range(30))
    assert np.mean([ksgmi.confidence_interval(*pair).high > 4 for pair in pairs]) > 0.9


@pytest.mark.parametrize("amplitude", [0, 0.3, 1])
def test_automatic_intervals_cover_a_wave(rng, amplitude):
    grid = np.linspace(-8, 8, 801)
    means = amplitude * np.sin(np.linspace(0, 2 * np.pi, 200, endpoint=False))
    density = stats.norm.pdf(grid[:, None], means).mean(axis=1)
    truth = max(-np.trapezoid(density * np.log(density), grid) - stats.norm.entropy(), 0)
    intervals = [
        ksgmi.confidence_interval(x, amplitude * np.sin(x) + rng.normal(size=500), k="auto")
        for x in rng.uniform(0, 8 * np.pi, (40, 500))
    ]
    assert np.mean([each.low <= truth <= each.high for each in intervals]) >= 0.85


def test_the_parts_are_made_of_whole_units(rng):
    subject = np.arange(1500) // 3
    pairs = (
        rng.normal(size=(2, 500))[:, subject] + rng.normal(size=(2, 1500)) / 2 for _ in range(30)
    )
    intervals = [ksgmi.confidence_interval(*pair, groups=subject) for pair in pairs]
    assert 0.7 < error_ratio(intervals) < 1.4


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "at least 26 complete rows.*there are 25"),
        ({"confidence_level": 95}, ValueError, "between 0 and 1, not 95"),
        ({"confidence_level": math.nan}, ValueError, "between 0 and 1, not nan"),
        ({"confidence_level": "high"}, TypeError, "must be a number, not 'high'"),
    ],
)
def test_refusals(options, error, message, rng):
    with pytest.raises(error, match=message):
        ksgmi.confidence_interval(*rng.normal(size=(2, 25)), **options)
