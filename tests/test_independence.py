from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from samples import classes, gaussian, with_gaps
from scipy.signal import lfilter

import ksgmi
from ksgmi._base.backend import core
from ksgmi._data.jobs import Job
from ksgmi._inference import rearrangements
from ksgmi._inference.rearrangements import LocalPermutation

N = 200


def continuous(rng, correlation):
    x, y = gaussian(rng, N, correlation=correlation).T
    return {"x": x, "y": y}


def tied(rng, correlation):
    x, y = gaussian(rng, N, correlation=correlation).T
    return {"x": x.round(1), "y": np.maximum(y, 0)}


def labelled(rng, correlation):
    x, y = gaussian(rng, N, correlation=correlation).T
    return {"x": ksgmi.categorical(x.round()), "y": y}


def confounded(rng, correlation):
    x, y = gaussian(rng, N, correlation=correlation).T
    z = rng.normal(size=N)
    return {"x": np.sin(2 * z) + x / 2, "y": z**2 + y / 2, "given": z}


def confounded_by_four_columns(rng, correlation):
    """Exchanging values between neighbours, and not residuals, rejects half of these."""
    x, y = gaussian(rng, N, correlation=correlation).T
    z = rng.normal(size=(N, 4))
    return {"x": z.sum(axis=1) + x, "y": z.sum(axis=1) + y, "given": z}


def confounded_vectors(rng, correlation):
    """Neighbourhoods that ignore the trends reject 15% of these."""
    x, y = np.stack([gaussian(rng, N, correlation=correlation).T for _ in range(2)], axis=2)
    z = rng.normal(size=(N, 4))
    cause = z.sum(axis=1, keepdims=True)
    return {"x": cause + 1.5 * x, "y": cause + 1.5 * y, "given": z}


def stratified(rng, correlation):
    x, y = gaussian(rng, N, correlation=correlation).T
    z = rng.integers(4, size=N)
    return {"x": x + z, "y": y + z % 2, "given": ksgmi.categorical(z)}


def autocorrelated(rng, correlation):
    x, y = lfilter([1], [1, -0.95], gaussian(rng, 3 * N, correlation=correlation).T)
    return {"x": x, "y": y, "null": "shift"}


CASES = [
    continuous,
    tied,
    labelled,
    confounded,
    confounded_by_four_columns,
    confounded_vectors,
    stratified,
    autocorrelated,
]


def pvalues(case, rng, correlation, count, k):
    tests = (
        ksgmi.independence_test(**case(rng, correlation), permutations=19, rng=rng, k=k)
        for _ in range(count)
    )
    return np.array([test.pvalue for test in tests])


@pytest.mark.parametrize("k", [3, "auto"])
@pytest.mark.parametrize("case", CASES)
def test_pvalues_are_uniform_under_independence(case, k, rng):
    found = pvalues(case, rng, 0, 150, k)
    assert np.mean(found <= 0.05) <= 0.1
    assert found.mean() == pytest.approx(0.525, abs=0.08)


@pytest.mark.parametrize(("k", "correlation"), [(3, 0.85), ("auto", 0.6)])
@pytest.mark.parametrize("case", CASES)
def test_dependence_is_found(case, k, correlation, rng):
    assert np.mean(pvalues(case, rng, correlation, 20, k) <= 0.05) >= 0.8


@pytest.mark.parametrize("case", CASES)
def test_the_statistic_is_the_estimate_and_the_pvalue_counts_the_null(case, rng):
    arguments = case(rng, 0.2)
    arguments["y"] = with_gaps(rng, arguments["y"])
    test = ksgmi.independence_test(**arguments, permutations=49, k=4, base=2)
    arguments.pop("null", None)
    assert test.statistic == ksgmi.mutual_info(**arguments, k=4, base=2)
    assert test.null_distribution.shape == (49,)
    assert test.pvalue == (np.sum(test.null_distribution >= test.statistic) + 1) / 50


def test_equal_statistics_are_counted(rng):
    assert ksgmi.independence_test(np.ones(50), rng.normal(size=50)).pvalue == 1
    x, y = np.arange(40) % 2, np.arange(40) // 20
    assert ksgmi.independence_test(x, y).pvalue == 1


def test_statistics_that_differ_by_rounding_are_equal(rng):
    for x, y in rng.normal(size=(20, 2, 7)):
        test = ksgmi.independence_test(x, y)
        count = np.sum(test.null_distribution > test.statistic - 1e-9)
        assert test.pvalue == (count + 1) / (len(test.null_distribution) + 1)


@pytest.mark.parametrize("case", [continuous, confounded, autocorrelated])
def test_the_null_depends_on_the_seed_alone(case, rng, monkeypatch):
    arguments = case(rng, 0) | {"permutations": 30}

    def null(**options):
        return ksgmi.independence_test(**arguments, **options).null_distribution

    expected = null(n_threads=1)
    assert not np.array_equal(null(rng=1), expected)
    monkeypatch.setattr(rearrangements, "MAPPED_ROWS_PER_JOB", 1)
    np.testing.assert_array_equal(null(n_threads=3), expected)
    np.testing.assert_array_equal(null(rng=np.random.default_rng(0)), expected)
    with ThreadPoolExecutor(2) as executor:
        np.testing.assert_array_equal(null(executor=executor), expected)


def test_renaming_labels_changes_nothing(rng):
    y, z = rng.normal(size=N), rng.normal(size=(2, N))
    x, stratum = rng.integers(3, size=(2, N))
    first, second = (
        ksgmi.independence_test(names[x], y, given={"a": z[0], "b": z[1], "c": names[stratum]})
        for names in np.array([["a", "b", "c"], ["c", "a", "b"]])
    )
    np.testing.assert_array_equal(first.null_distribution, second.null_distribution)


def test_a_short_series_uses_each_rotation_once(rng):
    x, y = rng.normal(size=(2, 40))
    test = ksgmi.independence_test(x, y, null="shift")
    expected = [ksgmi.mutual_info(np.roll(x, shift), y, k="auto") for shift in range(1, 40)]
    np.testing.assert_allclose(np.sort(test.null_distribution), np.sort(expected))


def local_permutations(table, x, y, given, count):
    permutation = LocalPermutation(table, *map(np.array, (x, y, given)))
    return permutation.apply(Job.of(x, y, given), range(count)).source_rows


def test_local_permutations_stay_in_their_stratum_and_near_their_place(rng):
    place, label = with_gaps(rng, rng.random(1000)), rng.integers(3, size=1000)
    table = core.Table([np.column_stack([place, label, label, label])], [1, 2, 3], "normal", 1)
    sources, missing = local_permutations(table, [2], [3], [0, 1], 20), np.isnan(place)
    assert (np.sort(sources) == np.arange(1000)).all()
    assert (label[sources] == label).all()
    assert (sources[:, missing] == np.flatnonzero(missing)).all()
    assert np.nanmax(np.abs(place[sources] - place)) < 0.05
    assert np.mean(sources != np.arange(1000)) > 0.45


def test_rows_with_equal_conditions_are_permuted_freely(rng):
    z = rng.integers(2, size=(200, 2)).astype(float)
    table = core.Table([z, rng.normal(size=(200, 1)) + z[:, :1]], [], "normal", 1)
    sources = local_permutations(table, [2], [2], [0, 1], 1000)
    assert (z[sources] == z).all()
    assert len(np.unique(sources[:, 0])) == np.sum((z == z[0]).all(axis=1))


def test_residual_permutations_keep_the_dependence_on_the_condition(rng):
    z, label = rng.normal(size=(3000, 4)), rng.integers(2, size=3000)
    trend = z.sum(axis=1) * (2 * label - 1)
    x = trend + rng.normal(scale=0.2, size=3000)
    table = core.Table([np.column_stack([x, z, label])], [5], "normal", 1)
    sources = local_permutations(table, [0], [0], range(1, 6), 5)
    assert (np.sort(sources) == np.arange(3000)).all()
    assert (label[sources] == label).all()
    assert np.std(x[sources] - trend) == pytest.approx(0.2, rel=0.15)
    assert np.corrcoef(x[sources[0]] - trend, x - trend)[0, 1] < 0.5


def test_vectors_and_labels_can_be_tested_given_numbers(rng):
    x, y, z = rng.normal(size=(3, N, 2))
    label = ksgmi.categorical(classes(x[:, 0] + y[:, 0] / 3, 3))
    assert ksgmi.independence_test(x, label, given=z, permutations=99).pvalue == 0.01


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"permutations": 18}, ValueError, "at least 19, not 18.*0.05"),
        ({"permutations": 99.0}, TypeError, "permutations must be an integer"),
        ({"null": "bootstrap"}, ValueError, "'permute' or 'shift', not 'bootstrap'"),
        ({"null": "shift"}, ValueError, "more than 19 steps.*have 15"),
        ({"rng": -1}, ValueError, "rng must be .* not -1"),
        ({"rng": "seed"}, TypeError, "rng must be .* not 'seed'"),
        ({"k": 15}, ValueError, "more than 15 rows"),
    ],
)
def test_refusals(options, error, message, rng):
    with pytest.raises(error, match=message):
        ksgmi.independence_test(*rng.normal(size=(2, 15)), **options)
