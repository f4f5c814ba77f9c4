"""`transfer_entropy_network` finds the direct links, and only those."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from samples import autoregressive, with_gaps
from scipy.signal import lfilter

import ksgmi


def links(X, lags=3, **options):
    network = ksgmi.transfer_entropy_network(X, lags, alpha=0.005, **options)
    return set(zip(network.source, network.target, network.lag, strict=True))


def test_chains_and_common_drivers_leave_no_link(rng):
    a, b, c, d = rng.normal(size=(4, 800))
    b += 2 * np.roll(a, 1)
    c += np.roll(b, 1)
    d += np.roll(a, 3) ** 2
    assert links(np.column_stack([a, b, c, d])) == {(0, 1, 1), (1, 2, 1), (0, 3, 3)}


def test_a_proxy_that_is_chosen_first_is_pruned(rng):
    a, b, noise, error = rng.normal(size=(4, 800))
    X = {"a": a, "b": b, "sum": a + b + noise / 2, "y": np.roll(a + b, 1) + error}
    assert links(X, 1) == {("a", "y", 1), ("b", "y", 1)}


def test_an_echo_of_the_targets_own_past_is_no_source(rng):
    y = lfilter([1], [1, 0, 0, -0.8], rng.normal(size=800))
    assert links({"y": y, "echo": np.roll(y, 1) + rng.normal(size=800)}) == {("y", "echo", 1)}


def test_slow_series_and_the_score_of_a_single_link(rng):
    X = autoregressive(rng, 0.99, (1500, 4))
    X[:, 1] = lfilter([1], [1, -0.99], rng.normal(size=1500) + np.roll(X[:, 0], 1))
    network = ksgmi.transfer_entropy_network(X, [1], alpha=0.005, base=2)
    assert (network.source.tolist(), network.target.tolist()) == ([0], [1])
    assert network.scores[0] == pytest.approx(ksgmi.transfer_entropy(*X.T[:2], base=2), abs=0.1)
    assert network.pvalues[0] < 1e-6


def test_a_stimulus_is_no_link_among_trials_or_when_given(rng):
    stimulus = 2 * np.tile(rng.normal(size=40), 20)
    X = np.column_stack([stimulus, np.roll(stimulus, 1)]) + rng.normal(size=(800, 2))
    assert (0, 1, 1) in links(X, 1, history=1)
    assert not links(X, 1, groups=np.arange(800) // 40)
    assert not links(X, 1, given=np.column_stack([stimulus, np.roll(stimulus, -1)]))


def test_labels_vectors_gaps_and_a_bad_series(rng):
    place = rng.normal(size=(800, 2))
    state = np.where(np.roll(place.sum(axis=1), 1) > rng.normal(size=800), "on", "off")
    level = pd.Series(with_gaps(rng, rng.normal(2 * (np.roll(state, 2) == "on"))))
    X = {
        "place": place,
        "state": state,
        "level": level,
        "flat": np.ones(800),
        "dead": level * np.nan,
    }
    with pytest.warns(ksgmi.DataWarning, match="Left out .*'dead' of X is all missing"):
        assert links(X, 2) == {("place", "state", 1), ("state", "level", 2)}


def test_an_executor_gives_the_same_network(rng):
    X = rng.normal(size=(300, 3))
    X[1:, 1] += X[:-1, 0]
    with ThreadPoolExecutor(2) as executor:
        there = ksgmi.transfer_entropy_network(X, 2, executor=executor).to_frame()
    assert len(there)
    assert there.equals(ksgmi.transfer_entropy_network(X, 2).to_frame())


@pytest.mark.parametrize(
    ("columns", "lags", "message"),
    [
        (1, 1, "at least 2 series"),
        (2, [0, 1], "at least 1"),
        (2, [], "1 to 1,000 lags"),
        (2, 10**9, "1 to 1,000 lags"),
        (2, 49, "lag=49 .* X has 50"),
    ],
)
def test_refusals(columns, lags, message, rng):
    with pytest.raises(ValueError, match=message):
        ksgmi.transfer_entropy_network(rng.normal(size=(50, columns)), lags)
