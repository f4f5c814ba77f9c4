"""Entropy against known values, whatever the units and the rounding."""

import numpy as np
import pandas as pd
import pytest
from samples import classes, gaussian, with_gaps
from scipy import stats

import ksgmi

N = 10_000
GAUSSIAN = stats.norm.entropy()


def near(truth):
    return pytest.approx(truth, abs=0.05)


@pytest.mark.parametrize("norm", ["max", "euclidean"])
@pytest.mark.parametrize("d", [1, 2, 4])
def test_correlated_gaussians(rng, d, norm):
    truth = stats.multivariate_normal(cov=(np.eye(d) + 1) / 2).entropy()
    assert ksgmi.entropy(gaussian(rng, N, d), norm=norm) == near(truth)


@pytest.mark.parametrize("law", [stats.uniform(2, 5), stats.expon(), stats.cauchy()])
def test_other_distributions(rng, law):
    assert ksgmi.entropy(law.rvs(N, random_state=rng)) == near(law.entropy())


@pytest.mark.parametrize("decimals", [2, 20])
@pytest.mark.parametrize("units", [(1e-9, 1e9), (1e300, 1e300), (1e-300, 3)])
def test_units_add_their_logarithm(rng, units, decimals):
    x = gaussian(rng, 500).round(decimals)
    expected = ksgmi.entropy(x) + np.log(units).sum()
    assert ksgmi.entropy(x * units) == pytest.approx(expected, abs=1e-8)


def test_an_outlier_does_not_set_the_scale_of_its_column(rng):
    x = rng.normal(size=(2000, 2))
    x[0, 0] = 999_999
    assert ksgmi.entropy(x) == pytest.approx(2 * GAUSSIAN, abs=0.08)


ROUNDINGS = {
    "to 0.1": lambda x, rng: x.round(1),
    "to 0.01": lambda x, rng: x.round(2),
    "to 0.0001": lambda x, rng: x.round(4),
    "float32": lambda x, rng: x.astype(np.float32),
    "float16": lambda x, rng: x.astype(np.float16),
    "by a large offset": lambda x, rng: x + 1e14,
    "a few with more digits": lambda x, rng: np.where(rng.random(N) < 0.02, x.round(3), x.round(1)),
    "half not at all": lambda x, rng: np.where(rng.random(N) < 0.5, x, x.round(1)),
    "then subtracted": lambda x, rng: np.diff(x.cumsum().round(2)),
    "then subtracted in float32": lambda x, rng: np.diff(x.cumsum().round(1).astype(np.float32)),
    "with two sentinels": lambda x, rng: np.append(x.round(1), [-999_999, 999_999]),
}


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_rounding_is_undone(rng, rounding):
    assert ksgmi.entropy(ROUNDINGS[rounding](rng.normal(size=N), rng)) == near(GAUSSIAN)


def test_columns_are_unrounded_independently(rng):
    assert ksgmi.entropy(rng.normal(size=(N, 2)).round(1)) == near(2 * GAUSSIAN)


@pytest.mark.parametrize(
    "law", [stats.bernoulli(0.3), stats.poisson(3), stats.poisson(300), stats.geom(0.05)]
)
def test_counts_get_their_shannon_entropy(rng, law):
    assert ksgmi.entropy(law.rvs(N, random_state=rng)) == near(law.entropy())


def test_integer_codes_in_far_apart_groups_stay_distinct(rng):
    codes = 10_000 * rng.integers(0, 6, N) + rng.integers(0, 5, N)
    assert ksgmi.entropy(codes) == near(np.log(30))


def test_labels_get_the_entropy_of_their_frequencies(rng):
    frame = pd.DataFrame(rng.geometric(0.4, (300, 3)).astype(str))
    for labels in (frame[0], frame):
        expected = stats.entropy(labels.value_counts(), base=2)
        assert ksgmi.entropy(labels, base=2) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("decimals", [1, 20])
def test_labels_and_numbers_add_up(rng, decimals):
    label = rng.integers(0, 2, N)
    frame = {"number": (rng.normal(size=N) * 4**label).round(decimals), "label": label == 1}
    assert ksgmi.entropy(frame) == near(np.log(2) + GAUSSIAN + np.log(4) / 2)


def test_incomplete_rows_are_left_out(rng):
    x = with_gaps(rng, gaussian(rng, 300))
    assert ksgmi.entropy(x) == ksgmi.entropy(x[~np.isnan(x).any(axis=1)])


def test_copied_records_count_once(rng):
    x = gaussian(rng, 300)
    with pytest.warns(ksgmi.DataWarning, match="Dropped 100 of 400"):
        assert ksgmi.entropy(np.vstack([x, x[:100]])) == ksgmi.entropy(x)


DEGENERATE = [
    (lambda a, b: np.ones_like(a), "x is constant"),
    (lambda a, b: {"a": a, "c": 0 * b}, "column 'c' of x is constant"),
    (
        lambda a, b: np.maximum(a, 0.5),
        r"continuous, yet [\d,]+ of its 10,000 values are exactly 0.5",
    ),
    (lambda a, b: np.c_[a, a], "column 1 of x is a linear function"),
    (lambda a, b: np.c_[a, 3 * a + 7].astype(np.float32), "column 1 of x is a linear function"),
    (lambda a, b: np.c_[a.round(1), 2 * a.round(1)], "column 1 of x is a linear function"),
    (lambda a, b: np.c_[1e6 * a + b, a, b], "column 2 of x is a linear function"),
    (lambda a, b: {"a": a, "2a": 2 * a, "b": b, "c": classes(b, 2)}, "'2a' of x is a linear"),
]


@pytest.mark.parametrize(("make", "cause"), DEGENERATE)
def test_minus_infinity_is_explained(rng, make, cause):
    with pytest.raises(ValueError, match=f"{cause}.*minus infinity"):
        ksgmi.entropy(make(*rng.normal(size=(2, N))))


def test_nearly_dependent_columns_have_an_entropy(rng):
    a, b = rng.normal(size=(2, N))
    assert ksgmi.entropy(np.c_[a, a + 0.05 * b]) == near(2 * GAUSSIAN + np.log(0.05))
    coarse = (1e5 + np.c_[a, b] / 10).astype(np.float32)
    assert ksgmi.entropy(coarse) == near(2 * (GAUSSIAN - np.log(10)))


def test_regular_grids_have_the_entropy_of_the_range_they_fill(rng):
    mesh = np.reshape(np.meshgrid(np.arange(60) / 10, np.arange(50)), (2, -1)).T
    for values, volume in [
        (np.arange(2000), 2000),
        (np.linspace(0, 10, 500, dtype=np.float32), 10),
        (rng.permutation(4000)[:2000], 4000),
        (np.flatnonzero(np.arange(7000) % 700 < 500), 5000),
        (mesh, 6 * 50),
        ({"day": np.arange(2000), "label": rng.choice(["a", "b"], 2000)}, 2 * 2000),
    ]:
        assert ksgmi.entropy(values) == pytest.approx(np.log(volume), abs=0.05)


def test_entropy_given_a_condition(rng):
    z, noise = rng.normal(size=(2, 4000))
    truth = np.log(2 * np.pi * np.e) / 2
    assert ksgmi.entropy(2 * z + noise, given=np.exp(z)) == pytest.approx(truth, abs=0.05)
    assert ksgmi.entropy(z > 0, given=z) == pytest.approx(0, abs=0.01)
    assert ksgmi.entropy(list("abcd") * 9, given=list("xxyy") * 9, base=2) == pytest.approx(1)


def test_the_entropy_of_labels_needs_no_neighbours():
    assert ksgmi.entropy(["a", "b", "c"]) == pytest.approx(np.log(3))
    with pytest.raises(ValueError, match="k=3 needs more than 3 rows"):
        ksgmi.entropy([0.1, 0.5, 0.7])
