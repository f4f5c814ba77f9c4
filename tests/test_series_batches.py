"""Many series at once: `lagged_scores`, and `theiler="auto"` in every measure."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from samples import autoregressive, with_gaps

import ksgmi


@pytest.fixture
def table(rng):
    return {
        "white": rng.normal(size=600),
        "slow": autoregressive(rng, 0.98, 600),
        "gaps": with_gaps(rng, autoregressive(rng, 0.9, 600)),
        "state": autoregressive(rng, 0.95, 600) > 0,
        "place": autoregressive(rng, 0.95, (600, 3)),
    }


@pytest.mark.parametrize("extra", [None, "given", "groups"])
def test_lagged_scores_are_those_of_each_column(table, extra, rng):
    y, lags = autoregressive(rng, 0.95, 600), [-3, 0, 7]
    options = {
        "given": {"given": rng.normal(y, 0.3)},
        "groups": {"groups": np.arange(600) % 3},
    }.get(extra, {})
    expected = [ksgmi.lagged_mutual_info(x, y, lags, **options) for x in table.values()]
    assert_allclose(ksgmi.lagged_scores(table, y, lags, **options).T, expected)
    with ThreadPoolExecutor(2) as executor:
        one_lag = ksgmi.lagged_scores(table, y, 7, executor=executor, **options)
    assert_allclose(one_lag, np.array(expected)[:, 2])


def test_a_frame_gives_lags_by_columns_and_names_a_bad_one(rng):
    frame = pd.DataFrame({"rain": rng.normal(size=300), "broken": np.nan})
    with pytest.warns(ksgmi.DataWarning, match="'broken' of X is all missing"):
        scores = ksgmi.lagged_scores(frame, frame["rain"].shift(2), range(1, 5))
    assert (scores.index.name, scores["rain"].idxmax()) == ("lag", 2)
    assert scores["broken"].isna().all()


def test_a_field_gives_a_map_with_nan_over_land(rng):
    coordinates = {"lat": [10, 20], "time": pd.date_range("2000", periods=300), "lon": [1, 2, 3]}
    field = xr.DataArray(rng.normal(size=(2, 300, 3)), coordinates, attrs={"units": "K"})
    field[0, :, 1] = np.nan
    index = field.sel(lat=20, lon=1, drop=True).shift(time=2)
    maps = ksgmi.lagged_scores(field, index[::-1], range(4))
    assert maps.dims == ("lag", "lat", "lon")
    assert not maps.attrs
    assert maps.sel(lag=2, lat=20, lon=1) == maps.max()
    assert_array_equal(maps.isnull().all("lag"), field.isnull().all("time"))
    xr.testing.assert_identical(ksgmi.lagged_scores(field, index, 2), maps.sel(lag=2))


@pytest.mark.parametrize("has_condition", [False, True])
def test_an_automatic_window_is_the_same_in_every_measure(table, has_condition, rng):
    options = {
        "theiler": "auto",
        "given": rng.normal(table["slow"], 0.3) if has_condition else None,
    }
    y = table["place"]
    single = [ksgmi.mutual_info(x, y, **options) for x in table.values()]
    assert_allclose(ksgmi.mutual_info_scores(table, y, **options), single)
    assert_allclose(ksgmi.mutual_info_matrix(table, **options)[:, -1], single)
    with ThreadPoolExecutor(2) as executor:
        assert_allclose(ksgmi.mutual_info_scores(table, y, executor=executor, **options), single)
    for x, value in zip(table.values(), single, strict=True):
        assert np.nanmean(ksgmi.local_mutual_info(x, y, **options)) == pytest.approx(value)
        assert ksgmi.lagged_mutual_info(x, y, 0, k=3, **options) == pytest.approx(value, abs=1e-3)


def test_white_noise_gets_no_window(rng):
    X = rng.normal(size=(500, 3))
    for measure in (ksgmi.mutual_info_matrix, ksgmi.entropy, ksgmi.total_correlation):
        assert_array_equal(measure(X, theiler="auto"), measure(X))


def test_unrelated_slow_vectors_score_near_zero(rng):
    X = autoregressive(rng, 0.99, (2000, 5, 3))
    with pytest.warns(ksgmi.DataWarning, match="theiler='auto'"):
        assert ksgmi.top_pairs(X, 10).scores.mean() > 1
    assert ksgmi.top_pairs(X, 10, theiler="auto").scores.mean() == pytest.approx(0, abs=0.05)


def test_entropy_and_total_correlation_of_slow_series(rng):
    samples = autoregressive(rng, 0.97, (3000, 6, 3)).transpose(1, 0, 2)
    truths = {ksgmi.entropy: 1.5 * np.log(2 * np.pi * np.e), ksgmi.total_correlation: 0}
    for measure, truth in truths.items():
        assert abs(np.mean([*map(measure, samples)]) - truth) > 0.15
        windowed = map(partial(measure, theiler="auto"), samples)
        assert np.mean([*windowed]) == pytest.approx(truth, abs=0.1)


def test_rotations_share_the_window_of_the_statistic(rng):
    x, y = autoregressive(rng, 0.98, (1000, 2)).T
    test = ksgmi.independence_test(x, y, null="shift", permutations=39, k=3, theiler="auto")
    assert test.statistic == ksgmi.mutual_info(x, y, theiler="auto")
    assert abs(test.null_distribution.mean()) < 0.05
