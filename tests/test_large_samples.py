"""Samples too large for the oracle, against SciPy's k-d tree and across the kernel's own paths."""

import warnings
from contextlib import suppress
from functools import cache

import numpy as np
import oracle
import pytest
from samples import TIE_FREE, TIED
from scipy.spatial import cKDTree
from scipy.special import digamma

import ksgmi

pytestmark = pytest.mark.usefixtures("variant")

SHAPES = TIE_FREE | TIED


@cache
def sample(shape, n, d):
    return SHAPES[shape](np.random.default_rng(0), n, d)


@cache
def by_scipy(shape, n, widths, scale):
    table = oracle.scaled(sample(shape, n, sum(widths)), scale)
    x, y, z = np.split(table, np.cumsum(widths[:2]), axis=1)
    radius = np.nextafter(cKDTree(table).query(table, [4], p=np.inf)[0][:, 0], 0)

    def psi_of_count(*parts):
        points = np.hstack(parts)
        if not points.size:
            return digamma(n)
        counts = cKDTree(points).query_ball_point(points, radius, p=np.inf, return_length=True)
        return digamma(counts).mean()

    return digamma(3) + psi_of_count(z) - psi_of_count(x, z) - psi_of_count(y, z)


def assert_matches_scipy(shape, n, widths, scale):
    x, y, z = np.split(sample(shape, n, sum(widths)), np.cumsum(widths[:2]), axis=1)
    actual = ksgmi.mutual_info(x, y, given=z if z.size else None, scale=scale)
    assert actual == pytest.approx(by_scipy(shape, n, widths, scale), abs=1e-11)


@pytest.mark.parametrize("scale", ["normal", "standard", None])
@pytest.mark.parametrize("shape", TIE_FREE)
def test_pairs_equal_scipy(shape, scale):
    assert_matches_scipy(shape, 5000, (1, 1, 0), scale)


@pytest.mark.parametrize("widths", [(1, 1, 1), (2, 2, 0), (1, 2, 3)])
@pytest.mark.parametrize("shape", TIE_FREE)
def test_vectors_and_conditions_equal_scipy(shape, widths):
    assert_matches_scipy(shape, 1500, widths, None if shape == "unlike units" else "standard")


def test_pairs_equal_scipy_past_the_largest_integer_grid():
    n = 400_001
    x, y = sample("gaussian", n, 2).T
    assert ksgmi.mutual_info(x, y) == pytest.approx(pair_by_scipy(n), abs=1e-11)


@cache
def pair_by_scipy(n):
    """Much faster than `by_scipy`, as each count is two bisections."""
    table = oracle.scaled(sample("gaussian", n, 2), "normal")
    table = table[table[:, 0].argsort()]
    radius = cKDTree(table, balanced_tree=False).query(table, [4], p=np.inf)[0][:, 0]
    total = digamma(3) + digamma(n)
    for values in table.T:
        # Each end is a little too wide, and then drawn in by the exact difference.
        ascending = np.sort(values)
        low = ascending.searchsorted(values - radius - 1e-12)
        high = ascending.searchsorted(values + radius + 1e-12)
        low += values - ascending[low] >= radius
        high -= ascending[high - 1] - values >= radius
        total -= digamma(high - low).mean()
    return total


def assert_paths_agree(x, y, **options):
    """Local terms come from the general path, and a plain pair's mean from its own."""
    terms = ksgmi.local_mutual_info(x, y, duplicates="keep", **options)
    mean = ksgmi.mutual_info(x, y, duplicates="keep", **options)
    assert mean == pytest.approx(terms.mean(), abs=1e-13)


@pytest.mark.parametrize("scale", ["normal", "standard", None])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_pair_is_the_mean_of_its_local_terms(shape, scale):
    for n, k, algorithm in [(40, 3, 1), (700, 1, 2), (1100, 60, 1), (3000, 10, 2), (9000, 3, 1)]:
        assert_paths_agree(*sample(shape, n, 2).T, k=k, algorithm=algorithm, scale=scale)


@pytest.mark.parametrize(
    ("shape", "scale"),
    [
        ("gaussian", "normal"),
        ("nearly functional", "normal"),
        ("heavy tails", "standard"),
        ("unlike units", None),
        ("zero-inflated", "normal"),
        ("rounded to 0.01", "normal"),
    ],
)
def test_paths_agree_past_16_bit_row_numbers(shape, scale):
    assert_paths_agree(*sample(shape, 100_000, 2).T, scale=scale)


def sparse_or_not(rng, shared):
    """A column of any kind that the route for sparse pairs treats apart, or of none."""
    values = rng.choice([0, 1, 3]) * shared + rng.normal(size=len(shared))
    kinds = [values, np.exp(3 * values), np.ones_like(values), values.round(), values.round(2)]
    values = kinds[rng.integers(5)] * rng.choice([1, 1, 1e-9])
    if rng.random() < 0.7:
        values *= rng.choice([0, 2]) * shared + rng.normal(size=len(shared)) > rng.uniform(1, 4)
    return ksgmi.categorical(values) if rng.random() < 0.2 else values


@pytest.mark.parametrize("scale", ["normal", "standard", None])
def test_sparse_pairs_are_the_mean_of_their_local_terms(rng, scale):
    n_scored = 0
    for _ in range(300):
        shared = rng.normal(size=rng.choice([40, 300, 2500]))
        x, y = sparse_or_not(rng, shared), sparse_or_not(rng, shared)
        options = {"k": rng.choice([1, 3, 3, 8]), "scale": scale, "duplicates": "keep"}
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # for identifiers
            mean = np.nanmean(ksgmi.local_mutual_info(x, y, **options))
            assert ksgmi.mutual_info(x, y, **options) == pytest.approx(mean, abs=1e-12)
            n_scored += 1
    assert n_scored > 250


@pytest.mark.parametrize("k", [1, 2, 3])
@pytest.mark.parametrize("shape", ["gaussian", *TIED])
def test_a_column_against_itself_is_the_mean_of_its_local_terms(shape, k):
    x = sample(shape, 1001, 1)[:, 0]
    assert_paths_agree(x, 2 * x, k=k)


@pytest.mark.parametrize("n", [6, 41, 1000, 1200, 30_000])
@pytest.mark.parametrize("shape", ["gaussian", "nearly functional", "rounded to 0.01"])
def test_gaps_give_exactly_what_the_complete_rows_do(rng, shape, n):
    """Their grid comes from Taylor series, without the exact scores at hand."""
    x, y = sample(shape, n, 2).T
    kept = rng.permutation(n) >= n // 10 + 1
    gappy = ksgmi.mutual_info(np.where(kept, x, np.nan), y, duplicates="keep")
    assert gappy == ksgmi.mutual_info(x[kept], y[kept], duplicates="keep")
