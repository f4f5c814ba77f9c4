"""Associations and `explained` run from 0 for noise to 1 for a copy, whatever the column holds."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ksgmi

N = 2000
KINDS = {
    "numbers": lambda u: np.tan(u),
    "rounded": lambda u: (100 * u).round() / 7,
    "rare flag": lambda u: u < 0.01,
    "labels": lambda u: (7 * u).astype(int).astype(str),
    "mostly zeros": lambda u: u * (u < 0.05),
    "gaps": lambda u: np.where(u < 0.3, np.nan, u),
}


@pytest.mark.parametrize("k", [3, "auto"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_reaches_one(rng, kind, k):
    column = KINDS[kind](rng.random(N))
    assert ksgmi.association_matrix({"a": column, "b": column}, k=k)[0, 1] == pytest.approx(1)
    assert ksgmi.rank_features({"copy": column}, column, k=k).explained == pytest.approx([1])


def test_a_copy_of_a_vector_target_explains_it(rng):
    y = rng.normal(size=(300, 2)) * (rng.random((300, 1)) < 0.1)
    assert ksgmi.rank_features({"copy": y}, y).explained == pytest.approx([1])


def test_gaussians_get_their_correlation(rng):
    x, noise = rng.normal(size=(2, N, 1))
    correlations = np.array([0, 0.3, -0.6, 0.9])
    found = ksgmi.association_matrix(x, correlations * x + np.sqrt(1 - correlations**2) * noise)
    assert_allclose(found, [abs(correlations)], atol=5 / np.sqrt(N))


def test_a_table_as_loaded(rng):
    count = rng.integers(3, size=N)
    table = pd.DataFrame(
        {
            "fireplaces": count,
            "quality": pd.Series(rng.choice(["good", "poor"], N)).where(count > 0),
            "town": rng.integers(50, size=N).astype(str),
            "constant": 1,
            "empty": np.nan,
            "id": [f"house {row}" for row in range(N)],
        }
    )
    with pytest.warns(ksgmi.DataWarning, match="'empty' of X is all missing.*'id' of X is an id"):
        found = ksgmi.association_matrix(table)
    assert found.equals(found.T)
    assert_array_equal(np.diag(found), [1, 1, 1, 1, np.nan, np.nan])
    assert_array_equal(found["constant"], [0, 0, 0, 1, np.nan, np.nan])
    assert found.loc["fireplaces", "quality"] > 0.8
    assert found.loc["fireplaces", "town"] < 0.2
    block = ksgmi.association_matrix(table[["quality", "town"]], table[["fireplaces"]])
    assert_allclose(block, found.loc[["quality", "town"], ["fireplaces"]])
