import math

import numpy as np
import pytest
from samples import gaussian, gaussian_information, with_gaps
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
