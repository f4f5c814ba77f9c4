"""Spaced histories, active information storage, and the local terms of series."""

import numpy as np
import oracle
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from samples import autoregressive, gaussian_information
from scipy import stats

import ksgmi

PLAIN = {"k": 4, "scale": None, "theiler": 0}
both_algorithms = pytest.mark.parametrize("algorithm", [1, 2])
MEASURES = {
    "transfer": (ksgmi.transfer_entropy, ksgmi.local_transfer_entropy),
    "storage": (
        lambda _, x, **options: ksgmi.active_information_storage(x, **options),
        lambda _, x, **options: ksgmi.local_active_information_storage(x, **options),
    ),
}
both_measures = pytest.mark.parametrize(("measure", "local"), MEASURES.values(), ids=MEASURES)


def coupled(rng, n):
    source = autoregressive(rng, 0.5, n)
    return source, autoregressive(rng, 0.6, n) + np.roll(source, 1)


def past(series, rows, nearest, count, delay):
    return series[rows[:, None] - nearest - delay * np.arange(count)]


def assert_terms(found, rows, expected):
    assert_array_equal(np.flatnonzero(~np.isnan(found)), rows)
    assert_allclose(found[rows], expected, rtol=0, atol=1e-12)


def assert_mean_is(truth, estimates, bias=0.01):
    assert abs(np.mean(estimates) - truth) < 5 * stats.sem(estimates) + bias


@both_algorithms
@pytest.mark.parametrize(("history", "delay"), [(1, 1), (1, 4), (2, 1), (3, 2)])
def test_storage_equals_the_oracle(rng, history, delay, algorithm):
    x, rows = autoregressive(rng, 0.7, 150), np.arange(1 + (history - 1) * delay, 150)
    options = {"history": history, "delay": delay, "algorithm": algorithm, **PLAIN}
    expected = oracle.local_mutual_info(
        past(x, rows, 1, history, delay), x[rows], algorithm=algorithm, **PLAIN
    )
    assert_terms(ksgmi.local_active_information_storage(x, **options), rows, expected)
    assert ksgmi.active_information_storage(x, **options) == pytest.approx(expected.mean())


@both_algorithms
@pytest.mark.parametrize(
    ("history", "delay", "source_history", "source_delay", "lag"),
    [(1, 1, 1, 1, 1), (2, 3, 1, 1, 1), (1, 1, 3, 2, 2), (3, 2, 2, 3, 4)],
)
def test_transfer_equals_the_oracle(
    rng, history, delay, source_history, source_delay, lag, algorithm
):
    (x, y), z = coupled(rng, 150), rng.normal(size=150)
    rows = np.arange(max(1 + (history - 1) * delay, lag + (source_history - 1) * source_delay), 150)
    options = {"delay": delay, "source_history": source_history, "source_delay": source_delay}
    options |= {"given": z, "algorithm": algorithm, **PLAIN}
    known = np.hstack([past(each, rows, 1, history, delay) for each in (y, z)])
    expected = oracle.local_mutual_info(
        past(x, rows, lag, source_history, source_delay),
        y[rows],
        known,
        algorithm=algorithm,
        **PLAIN,
    )
    assert_terms(ksgmi.local_transfer_entropy(x, y, history, lag, **options), rows, expected)
    assert ksgmi.transfer_entropy(x, y, history, lag, **options) == pytest.approx(expected.mean())


@pytest.mark.parametrize("history", [1, 2, "auto"])
def test_storage_of_an_autoregression(rng, history):
    series = autoregressive(rng, 0.7, (1000, 12)).T
    found = [ksgmi.active_information_storage(x, history) for x in series]
    assert_mean_is(gaussian_information(0.7), found, bias=0.02)


def test_a_delay_or_an_automatic_history_reaches_a_distant_step(rng):
    # Four interleaved series, so that only x[t - 4] tells of x[t].
    series = autoregressive(rng, 0.7, (250, 4, 12)).reshape(1000, 12).T
    for options, truth in [
        ({"history": 2}, 0),
        ({"history": 2, "delay": 3}, gaussian_information(0.7)),
        ({"history": "auto"}, gaussian_information(0.7)),
    ]:
        found = [ksgmi.active_information_storage(x, **options) for x in series]
        assert_mean_is(truth, found, bias=0.02)


def test_storage_of_labels_that_alternate():
    x = np.tile(["on", "off"], 200)
    assert ksgmi.active_information_storage(x, base=2) == pytest.approx(1, abs=0.02)


def test_local_transfer_shows_when_the_link_is_on(rng):
    x, noise = rng.normal(size=(2, 2000))
    terms = ksgmi.local_transfer_entropy(x, noise + 2 * np.roll(x, 1) * (np.arange(2000) >= 1000))
    assert stats.ttest_ind(terms[1000:], terms[1:1000]).statistic > 5


@both_measures
@pytest.mark.parametrize(
    "options", [{}, {"history": "auto"}, {"k": 3, "base": 2}, {"algorithm": 2, "theiler": 5}]
)
def test_the_terms_average_to_the_estimate(rng, measure, local, options):
    x, y = coupled(rng, 400)
    assert np.nanmean(local(x, y, **options)) == pytest.approx(measure(x, y, **options))


@both_measures
def test_a_gap_costs_the_terms_that_reach_it(rng, measure, local):
    x, y = coupled(rng, 200)
    y[100] = np.nan
    terms = local(x, y, history=2, delay=3)
    assert np.flatnonzero(np.isnan(terms)).tolist() == [0, 1, 2, 3, 100, 101, 104]
    assert np.nanmean(terms) == pytest.approx(measure(x, y, history=2, delay=3))


@both_measures
def test_no_past_reaches_into_another_trial(rng, measure, local):
    (x, y), rows = coupled(rng, 300), np.arange(300)
    terms = local(x, y, history=2, delay=2, groups=rows // 30, **PLAIN)
    assert_array_equal(np.isnan(terms), rows % 30 < 3)
    woven = rows.reshape(10, 30).T.ravel()
    options = {"history": 2, "delay": 2, "groups": woven // 30, **PLAIN}
    assert_allclose(local(x[woven], y[woven], **options), terms[woven])
    assert measure(x[woven], y[woven], **options) == pytest.approx(np.nanmean(terms))


@pytest.mark.parametrize("local", [each[1] for each in MEASURES.values()], ids=MEASURES)
def test_terms_keep_the_rows_labels(rng, local):
    (x, y), days = coupled(rng, 100), pd.date_range("2020", periods=100, name="time")
    expected = pd.Series(local(x, y), days)
    pd.testing.assert_series_equal(local(pd.Series(x, days), pd.Series(y, days)), expected)
    found = local(xr.DataArray(x, [days]), xr.DataArray(y, [days]))
    xr.testing.assert_equal(found, xr.DataArray(expected))


@both_measures
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"delay": 0}, ValueError, "delay must be at least 1"),
        ({"delay": 1.5}, TypeError, "delay must be an integer"),
        ({"history": 0}, ValueError, "history must be at least 1"),
        ({"history": "long"}, ValueError, "history must be an integer or 'auto'"),
        ({"history": 3, "delay": 30}, ValueError, "needs more than 64 rows"),
    ],
)
def test_bad_histories_are_named(rng, measure, local, options, error, message):
    for function in measure, local:
        with pytest.raises(error, match=message):
            function(*coupled(rng, 60), **options)


def test_local_transfer_takes_one_lag_and_a_positive_source_delay(rng):
    x, y = coupled(rng, 60)
    with pytest.raises(TypeError, match="lag must be an integer"):
        ksgmi.local_transfer_entropy(x, y, lag=[1, 2])
    with pytest.raises(ValueError, match="source_delay must be at least 1"):
        ksgmi.local_transfer_entropy(x, y, source_delay=0)
