"""Transfer entropy on slow, deterministic and repeated series, and its test."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import autoregressive
from scipy.signal import lfilter

import ksgmi
from ksgmi._inference.rearrangements import TrialExchange


def granger(source, target):
    """Transfer entropy of linear Gaussian series, from the errors of two regressions."""
    past = np.column_stack([np.ones(len(target)), target, source])[:-1]
    without, with_source = (np.linalg.lstsq(past[:, :n], target[1:])[1][0] for n in (2, 3))
    return np.log(without / with_source) / 2


@pytest.mark.parametrize(("phi", "coupling"), [(0.9, 1), (0.99, 1.5), (0.997, 1)])
def test_slow_coupled_series_score_what_regression_finds(phi, coupling, rng):
    source = autoregressive(rng, phi, 6000)
    target = lfilter([1], [1, -phi], rng.normal(size=6000) + coupling * np.roll(source, 1))
    x, y = source[2000:], target[2000:]
    assert ksgmi.transfer_entropy(x, y) == pytest.approx(granger(x, y), abs=0.05)
    assert ksgmi.transfer_entropy(y, x) == pytest.approx(0, abs=0.04)


def test_dynamics_that_are_linear_only_in_normal_scores(rng):
    x = rng.normal(size=3000)
    y = lfilter([1], [1, -0.95], rng.normal(size=3000) + np.roll(x, 1))
    assert ksgmi.transfer_entropy(x, np.exp(y)) == pytest.approx(np.log(2) / 2, abs=0.05)


@pytest.mark.parametrize(
    "step", [lambda y: 3.99 * y * (1 - y), lambda y: 1.97 * min(y, 1 - y), lambda y: (y + np.e) % 1]
)
def test_nothing_flows_into_a_target_that_its_past_determines(step, rng):
    target = np.array([*accumulate(range(1999), lambda y, _: step(y), initial=0.3)])
    assert ksgmi.transfer_entropy(rng.normal(target), target) == pytest.approx(0, abs=0.025)


def test_the_two_histories_and_the_past_of_the_condition(rng):
    x, y, z = rng.normal(size=(3, 300))
    plain = {"theiler": 0, "scale": None, "k": 3}
    past = np.column_stack([y[3:-1], y[2:-2], z[3:-1], z[2:-2]])
    expected = ksgmi.mutual_info(np.c_[x[2:-2], x[1:-3], x[:-4]], y[4:], given=past, **plain)
    result = ksgmi.transfer_entropy(x, y, 2, 2, source_history=3, given=z, **plain)
    assert result == pytest.approx(expected)


@pytest.mark.parametrize("form", [lambda y: y, np.sign, lambda y: y > 0])
@pytest.mark.parametrize("delay", [2, 4])
def test_an_automatic_history_covers_what_the_source_merely_repeats(delay, form, rng):
    feedback = np.r_[1, np.zeros(delay - 1), -0.9]
    target = form(lfilter([1], feedback, rng.normal(size=3000)))
    echo = np.roll(target, delay - 1) + rng.normal(size=3000) / 10
    assert ksgmi.transfer_entropy(echo, target) > 0.2
    assert ksgmi.transfer_entropy(echo, target, "auto") == pytest.approx(0, abs=0.04)


def test_an_automatic_history_is_no_longer_than_needed(rng):
    x, y = autoregressive(rng, 0.9, (2000, 2)).T
    assert ksgmi.transfer_entropy(x, y, "auto") == ksgmi.transfer_entropy(x, y, 1)


def test_no_history_crosses_a_trial_however_the_rows_are_ordered(rng):
    x, y = rng.normal(size=(2, 30, 8))
    plain, trial = {"theiler": 0, "scale": None, "k": 3}, np.indices(x.shape)[0]
    expected = ksgmi.mutual_info(
        x[:, :-2].ravel(), y[:, 2:].ravel(), given=y[:, 1:-1].ravel(), **plain
    )
    for order in "CF":
        flat = [each.ravel(order) for each in (x, y)]
        names = (-trial).astype(str).ravel(order)
        assert ksgmi.transfer_entropy(*flat, lag=2, groups=names, **plain) == pytest.approx(
            expected
        )
        assert ksgmi.lagged_mutual_info(*flat, -3, groups=names, **plain) == pytest.approx(
            ksgmi.mutual_info(x[:, 3:].ravel(), y[:, :-3].ravel(), **plain)
        )


@pytest.mark.parametrize(
    "options", [{}, {"history": 2, "base": 2}, {"groups": np.arange(400) // 40}]
)
def test_the_test_is_of_the_reported_statistic(options, rng):
    x = autoregressive(rng, 0.9, 400)
    y = lfilter([1], [1, -0.9], rng.normal(size=400) + np.roll(x, 1))
    test = partial(ksgmi.transfer_entropy_test, x, y, permutations=19, **options)
    result = test()
    assert result.statistic == ksgmi.transfer_entropy(x, y, **{"history": "auto"} | options)
    assert result.pvalue == 0.05
    with ThreadPoolExecutor(2) as executor:
        assert_array_equal(test(executor=executor).null_distribution, result.null_distribution)


def test_an_evoked_response_is_no_transfer_among_trials(rng):
    pulse, trial = 3 * (np.arange(20) % 7 == 3), np.arange(300) // 20
    pairs = [
        [(np.roll(pulse, d) + rng.normal(size=(15, 20))).ravel() for d in (0, 1)] for _ in range(15)
    ]

    def share_rejected(**options):
        test = partial(ksgmi.transfer_entropy_test, permutations=19, **options)
        return np.mean([test(*pair).pvalue <= 0.05 for pair in pairs])

    assert share_rejected(groups=trial) <= 0.2 < share_rejected(history=1)


def test_trials_of_unequal_length_exchange_steps_of_equal_age(rng):
    lengths = rng.integers(1, 9, 12)
    trials, ages = np.arange(12).repeat(lengths), np.concatenate([*map(np.arange, lengths)])
    partners = rng.permutation(12)
    sources = TrialExchange(trials, ages).sources(partners)
    assert_array_equal(np.sort(sources), np.arange(len(ages)))
    assert_array_equal(ages[sources], ages)
    lasts = ages < lengths[partners[trials]]
    assert_array_equal(trials[sources][lasts], partners[trials][lasts])
