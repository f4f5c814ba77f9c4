"""The defaults find nothing in data that only looks dependent, and still find a real link there."""

import numpy as np
import pandas as pd
import pytest
from samples import autoregressive, most_rejections
from scipy.signal import butter, filtfilt, lfilter
from sklearn.datasets import load_wine

import ksgmi
from ksgmi.sklearn import MutualInfoSelector

STEPS = np.arange(600)[:, None]
SERIES = {
    "trends": lambda rng, noise: STEPS / 600 * rng.uniform(3, 8, 4) + noise,
    "seasons": lambda rng, noise: 2 * np.sin(STEPS * np.pi / 12 + rng.uniform(0, 7, 4)) + noise,
    "walks": lambda rng, noise: noise.cumsum(axis=0),
    "noisy": lambda rng, noise: autoregressive(rng, 0.98, noise.shape) + noise,
    "band": lambda rng, noise: filtfilt(*butter(4, [0.08, 0.3], "bandpass"), noise, axis=0),
    "counts": lambda rng, noise: 1.0 * rng.poisson(1 + STEPS / 200, noise.shape),
    "people": lambda rng, noise: 2 * rng.normal(size=20)[STEPS // 30] + noise,
}


def links(X, kind):
    groups = STEPS.ravel() // 30 if kind == "people" else None
    network = ksgmi.transfer_entropy_network(X, 2, groups=groups, alpha=0.01)
    return list(zip(network.source, network.target, network.lag, strict=True))


@pytest.mark.parametrize("kind", SERIES)
def test_a_network_has_the_real_link_and_hardly_another(rng, kind):
    X = SERIES[kind](rng, rng.normal(size=(600, 4)))
    assert len(links(X, kind)) <= most_rejections(4, 0.01)
    shock = rng.integers(4, size=600)
    X[:, 0] += shock
    X[2:, 1] += shock[:-2]
    assert (0, 1, 2) in links(X, kind)


def test_no_link_runs_backward_from_a_target_of_two_steps(rng):
    def backward(**options):
        x = lfilter([1], [1, -1.34, 0.9], rng.normal(size=700))[100:]
        y = np.roll(x, 1) / 2 + rng.normal(size=600)
        return ksgmi.transfer_entropy_test(y, x, permutations=19, **options).pvalue <= 0.05

    assert backward(history=1)
    assert sum(backward() for _ in range(12)) <= most_rejections(12)


def test_spike_trains_whose_rates_rise_together_are_not_linked(rng):
    trains = 1.0 * (rng.random((40, 2, 600)) < np.arange(600) / 1200)
    tests = (ksgmi.transfer_entropy_test(*pair, permutations=19) for pair in trains)
    assert sum(test.pvalue <= 0.05 for test in tests) <= most_rejections(40)


def dated(rng, n_columns):
    values = autoregressive(rng, 0.95, (500, n_columns))
    return pd.DataFrame(values, index=pd.date_range("1980", periods=500, freq="MS"))


@pytest.mark.filterwarnings("ignore:Left out only because")
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_every_decision_allows_for_dates(rng, is_shuffled):
    table = dated(rng, 16).sample(frac=1, random_state=0) if is_shuffled else dated(rng, 16)
    X, y = table.iloc[:, 1:], table[0]
    decisions = [
        chosen := ksgmi.select_features(X, y),
        MutualInfoSelector().fit(X, y).selection_,
        stability := ksgmi.k_stability(X, y),
        interval := ksgmi.confidence_interval(X[1], y),
        ksgmi.independence_test(X[1], y, permutations=19),
        ksgmi.rank_features(X, y),
        ksgmi.rank_pairs(X),
    ]
    assert {each.null for each in decisions} == {"shift"}
    assert max(len(chosen), stability.above_noise.sum()) <= 1
    assert interval.low < 0.05
    assert len(ksgmi.select_features(X, y, null="permute")) > 2
    assert ksgmi.select_features(X, y + 2 * X[5]).features[0] == 5
    assert ksgmi.k_stability(X, y + 2 * X[5]).above_noise[4]


def test_a_column_that_only_drift_keeps_out_is_named(rng):
    walks = dated(rng, 12).cumsum()
    with pytest.warns(ksgmi.DataWarning, match="Left out only because.*column"):
        ksgmi.select_features(walks.iloc[:, 1:], walks[0])


def test_a_trajectory_is_told_and_a_sorted_table_is_not(rng):
    positions = autoregressive(rng, 0.99, (2000, 4, 3))
    with pytest.warns(ksgmi.DataWarning, match="theiler='auto'"):
        ksgmi.mutual_info_matrix(positions)
    ksgmi.mutual_info_matrix(positions, theiler="auto")
    key = np.sort(rng.normal(size=2000))
    for table in (
        np.c_[key, np.sin(3 * key), key**2],
        key[:, None] + rng.normal(scale=0.3, size=(2000, 3)),
    ):
        ksgmi.mutual_info_matrix(table)


def test_a_table_that_is_sorted_by_class_is_no_time_series():
    X, y = load_wine(return_X_y=True)
    assert ksgmi.select_features(X, y).null == "permute"  # a warning would be an error
    assert (ksgmi.rank_features(X, ksgmi.categorical(y)).qvalues < 0.05).all()


CAUSES = {
    "sum of 3": (3, lambda z: z.sum(axis=1)),
    "sum of 8": (8, lambda z: z.sum(axis=1)),
    "curve": (3, lambda z: np.tanh(z.sum(axis=1))),
    "length": (2, lambda z: np.hypot(*z.T)),
    "largest": (3, lambda z: z.max(axis=1)),
}


def fork(rng, cause, noise, form, link=0):
    width, function = CAUSES[cause]
    z, (a, b) = rng.normal(size=(500, width)), rng.normal(size=(2, 500))
    x, y = function(z) / 2 + noise * a, 0.8 * function(z) + noise * (b + link * a)
    return ksgmi.independence_test(form(x), form(y), given=form(z), permutations=19).pvalue <= 0.05


@pytest.mark.parametrize("cause", CAUSES)
@pytest.mark.parametrize("form", [np.asarray, np.exp], ids=["raw", "skewed"])
def test_a_common_cause_is_no_link_at_any_noise(rng, cause, form):
    noises = [0, 0.001, 0.01, 0.05, 0.3] * 2
    assert sum(fork(rng, cause, noise, form) for noise in noises) <= most_rejections(len(noises))
    assert fork(rng, cause, 0.001 if cause.startswith("sum") else 0.3, form, link=0.5)
