import itertools
import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import oracle
import pandas as pd
import pytest
from samples import autoregressive, gaussian_information, with_gaps
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

import ksgmi

SLOW_SERIES = {
    "AR(1)": lambda rng: autoregressive(rng, 0.99),
    "alternating": lambda rng: autoregressive(rng, -0.99),
    "smooth": lambda rng: gaussian_filter1d(rng.normal(size=2000), 10),
    "rounded": lambda rng: autoregressive(rng, 0.99).round(1),
    "gaps": lambda rng: with_gaps(rng, autoregressive(rng, 0.99), 0.2),
    "vectors": lambda rng: autoregressive(rng, 0.99, (2000, 2)),
    "labels": lambda rng: ksgmi.categorical((2 * autoregressive(rng, 0.99)).round()),
}


@pytest.mark.parametrize("make", SLOW_SERIES.values(), ids=SLOW_SERIES)
def test_independent_slow_series_score_near_zero(make, rng):
    pairs = [(make(rng), make(rng)) for _ in range(20)]

    def mean(function, **options):
        return np.mean([function(*pair, duplicates="keep", **options) for pair in pairs])

    assert mean(ksgmi.lagged_mutual_info, lags=1, theiler=0, k=3) > 0.1
    assert abs(mean(ksgmi.lagged_mutual_info, lags=1)) < 0.05
    assert abs(mean(ksgmi.transfer_entropy)) < 0.025


def test_a_small_k_of_the_users_copes_with_slow_series_too(rng):
    pairs = (autoregressive(rng, 0.99, (2000, 2)).T for _ in range(20))
    assert abs(np.mean([ksgmi.lagged_mutual_info(*pair, 1, k=3) for pair in pairs])) < 0.05


@pytest.mark.parametrize("phi", [0, 0.9, 0.99])
def test_a_known_lag_is_found(phi, rng):
    x = autoregressive(rng, phi)
    y = np.roll(x, 7) + rng.normal(scale=0.1, size=2000)
    lags = np.arange(-10, 11)
    forward = ksgmi.lagged_mutual_info(x, y, lags)
    assert lags[forward.argmax()] == 7
    np.testing.assert_allclose(ksgmi.lagged_mutual_info(y, x, -lags), forward)


def test_dependent_slow_series_score_their_information(rng):
    pairs = (autoregressive(rng, 0.95, (4000, 2)).T for _ in range(15))
    scores = [ksgmi.lagged_mutual_info(x, 0.8 * np.roll(x, 3) + 0.6 * e, 3) for x, e in pairs]
    assert np.mean(scores) == pytest.approx(gaussian_information(0.8), abs=0.05)


def test_a_daily_cycle_shows_through_the_seasons(rng):
    hours = np.arange(10_000)
    weather = 3 * np.sin(hours / 800) + autoregressive(rng, 0.98, len(hours))
    temperature = (weather + np.sin(2 * np.pi * hours / 24)).round(1)
    half, whole = ksgmi.lagged_mutual_info(temperature, temperature, [12, 24])
    assert whole > half + 0.1


def test_white_noise_gets_the_plain_estimator_on_series_scaled_whole(rng):
    x, y, z = rng.exponential(size=(3, 300))
    a, b, c = (oracle.scaled(series, "normal").ravel() for series in (x, y, z))
    plain = partial(ksgmi.mutual_info, scale=None)
    assert ksgmi.lagged_mutual_info(x, y, [0, 5, -40], k=3) == pytest.approx(
        [ksgmi.mutual_info(x, y), plain(a[:-5], b[5:]), plain(a[40:], b[:-40])], abs=1e-3
    )
    assert ksgmi.lagged_mutual_info(x, y, -2, given=z, k=3) == pytest.approx(
        plain(a[2:], b[:-2], given=c[:-2]), abs=1e-3
    )
    source, past = np.column_stack([a[1:-3], a[:-4]]), np.column_stack([b[3:-1], b[2:-2]])
    assert ksgmi.transfer_entropy(x, y, history=2, lag=3, k=3) == pytest.approx(
        plain(source, b[4:], given=past), abs=1e-3
    )


@pytest.mark.parametrize(
    ("function", "name"), [(ksgmi.lagged_mutual_info, "lags"), (ksgmi.transfer_entropy, "lag")]
)
def test_a_lag_does_not_depend_on_the_other_lags_or_the_threads(function, name, rng):
    estimate = partial(function, *with_gaps(rng, autoregressive(rng, 0.99, (2000, 2))).T)
    alone = estimate(**{name: 2}, n_threads=1)
    assert type(alone) is float
    assert estimate(**{name: [900, 2]}, n_threads=3)[1] == alone
    with ThreadPoolExecutor(2) as executor:
        assert estimate(**{name: [2]}, executor=executor).tolist() == [alone]


def test_rows_keep_their_places_among_gaps(rng):
    x, y = with_gaps(rng, rng.normal(size=(2, 300)), 0.2)
    options = {"theiler": 5, "scale": None, "k": 3}
    assert ksgmi.transfer_entropy(x, y, lag=2, **options) == pytest.approx(
        ksgmi.mutual_info(x[:-2], y[2:], given=y[1:-1], **options)
    )


def test_copied_rows_count_once_and_shift_nothing(rng):
    x = rng.normal(size=1000)
    table = np.column_stack([x, np.roll(x, 5) + rng.normal(size=1000) / 3])
    table[3::4] = table[2::4]
    with pytest.warns(ksgmi.DataWarning, match="Dropped 250 of 1000"):
        scores = ksgmi.lagged_mutual_info(*table.T, range(8))
    assert scores.argmax() == 5
    assert abs(scores[0]) < 0.06


def test_a_window_does_not_bias_white_noise(rng):
    scores = [
        ksgmi.lagged_mutual_info(*rng.normal(size=(2, 400)), 1, theiler=60) for _ in range(30)
    ]
    assert abs(np.mean(scores)) < 0.02
    assert ksgmi.lagged_mutual_info(np.ones(400), rng.normal(size=400), 1, theiler=60) == 0


@pytest.mark.parametrize("phi", [0.5, 0.99])
@pytest.mark.parametrize(("scale", "unit"), [("normal", 1), (None, 1e200)])
def test_transfer_entropy_has_the_right_size_and_direction(phi, scale, unit, rng):
    source, noise = rng.normal(size=(2, 4000))
    target = lfilter([1], [1, -phi], np.roll(source, 2) + noise)
    source, target = unit * source, unit * target / target.std()
    scores = ksgmi.transfer_entropy(source, target, lag=[1, 2], scale=scale)
    assert scores == pytest.approx([0, math.log(2) / 2], abs=0.04)
    assert ksgmi.transfer_entropy(target, source, scale=scale) == pytest.approx(0, abs=0.03)


def test_transfer_entropy_of_labels_in_bits(rng):
    source = rng.choice(list("abcd"), size=2000)
    assert ksgmi.transfer_entropy(source, np.roll(source, 1), base=2) == pytest.approx(2, abs=0.02)


def test_a_common_driver_can_be_conditioned_away(rng):
    driver, first, second = rng.normal(size=(3, 2000))
    source, target = driver + first / 2, np.roll(driver, 1) + second / 2
    assert ksgmi.transfer_entropy(source, target) > 0.4
    assert ksgmi.transfer_entropy(source, target, given=driver) == pytest.approx(0, abs=0.04)


def test_pandas_input_gives_a_series_and_an_unusable_lag_gives_nan(rng):
    x = pd.Series(np.where(np.arange(200) % 2, rng.normal(size=200), np.nan))
    with pytest.warns(ksgmi.DataWarning, match="too few rows are left at lag 1"):
        scores = ksgmi.lagged_mutual_info(x, x, [2, 1])
    assert (scores.index.name, scores.isna().to_dict()) == ("lag", {2: False, 1: True})
    with pytest.raises(ValueError, match="too few rows are left"):
        ksgmi.lagged_mutual_info(x, x, 1)


@pytest.mark.parametrize(
    ("function", "options", "error", "message"),
    [
        (ksgmi.lagged_mutual_info, {"lags": 1.5}, TypeError, "lags must be an integer, not 1.5"),
        (ksgmi.lagged_mutual_info, {"lags": [1, -48]}, ValueError, "lag=-48 .* x has 50"),
        (ksgmi.transfer_entropy, {"lag": 0}, ValueError, "lag must be at least 1, not 0"),
        (ksgmi.transfer_entropy, {"history": 0}, ValueError, "history must be at least 1, not 0"),
        (ksgmi.transfer_entropy, {"history": 48}, ValueError, "history=48 .* source has 50"),
    ],
)
def test_refusals(function, options, error, message, rng):
    with pytest.raises(error, match=message):
        function(*rng.normal(size=(2, 50)), **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ksgmi.lagged_mutual_info(x, x, range(10**12)), "at most 100,000 lags"),
        (lambda x: ksgmi.lagged_scores(x, x, itertools.repeat(1)), "at most 100,000 lags"),
        (lambda x: ksgmi.transfer_entropy(x, x, lag=range(1, 10**12)), "at most 100,000 lags"),
        (lambda x: ksgmi.transfer_entropy(x, x, lag=10**30), "needs more than"),
        (lambda x: ksgmi.transfer_entropy(x, x, 101), "history can be at most 100"),
        (lambda x: ksgmi.transfer_entropy(x, x, source_history=10**9), "at most 100"),
        (lambda x: ksgmi.transfer_entropy(x, x, "long"), "integer or 'auto'"),
        (lambda x: ksgmi.transfer_entropy(*x.reshape(2, 10, 30)), r"\(10, 30\).*groups="),
        (lambda x: ksgmi.lagged_mutual_info(*x.reshape(2, 30, 10), 1), "groups="),
        (lambda x: ksgmi.transfer_entropy(x, x, lag=3, groups=np.arange(600) // 3), "trial .* 3$"),
        (lambda x: ksgmi.transfer_entropy_test(x, x, groups=np.arange(600) // 200), "4 or more"),
        (lambda x: ksgmi.transfer_entropy_test(x[:15], x[:15]), "more than 19 steps"),
    ],
)
def test_limits(call, message, rng):
    with pytest.raises(ValueError, match=message):
        call(rng.normal(size=600))


@pytest.mark.filterwarnings("ignore::ksgmi.DataWarning")
@pytest.mark.parametrize("k", [3, "auto"])
def test_a_huge_fill_value_overflows_nothing(rng, k):
    x, y = autoregressive(rng, 0.9, (400, 2)).T
    x[::50] = y[7::40] = -np.finfo(float).max
    assert abs(ksgmi.transfer_entropy(x, y, k=k)) < 0.15
    assert abs(ksgmi.lagged_mutual_info(x, y, 1, given=np.roll(y, 1), k=k)) < 0.15
    assert ksgmi.transfer_entropy_test(x, y, k=k, permutations=19).pvalue > 0
    assert len(ksgmi.transfer_entropy_network(np.c_[x, y], 1, k=k, alpha=1e-4)) == 0
