"""A table's variables can be vectors, and each scores as it does alone."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from samples import gaussian, with_gaps

import ksgmi


@pytest.fixture
def blocks(rng):
    X = gaussian(rng, 200, 9)
    return {
        "place": X[:, :3],
        "age": with_gaps(rng, X[:, 3]),
        "home": pd.DataFrame({"size": X[:, 4], "kind": np.where(X[:, 5] > 0, "flat", "house")}),
        "speed": X[:, 6:],
    }


def one_by_one(first, second, **options):
    return np.array([[ksgmi.mutual_info(x, y, **options) for y in second] for x in first])


@pytest.mark.parametrize("container", [np.asarray, np.ma.array, np.asfortranarray, xr.DataArray])
def test_an_array_of_three_dimensions(container, rng):
    X = gaussian(rng, 200, 12).reshape(200, 4, 3)
    variables = X.transpose(1, 0, 2)
    assert_allclose(ksgmi.mutual_info_matrix(container(X)), one_by_one(variables, variables))


@pytest.mark.parametrize("options", [{}, {"groups": np.arange(200) // 2}, {"scale": "standard"}])
def test_blocks_of_any_width_in_every_batch(blocks, options, rng):
    options = options | {"given": rng.normal(size=200)}
    expected = one_by_one(blocks.values(), blocks.values(), **options)
    matrix = ksgmi.mutual_info_matrix(blocks, **options)
    assert list(matrix.index) == list(matrix.columns) == list(blocks)
    assert_allclose(matrix, expected)
    assert_allclose(ksgmi.mutual_info_scores(blocks, blocks["speed"], **options), expected[:, 3])
    others = {name: blocks[name] for name in ("home", "speed")}
    assert_allclose(ksgmi.mutual_info_matrix(blocks, others, **options), expected[:, 2:])
    pairs = ksgmi.mutual_info_pairs(blocks, [("speed", "age"), (0, -2)], **options)
    assert_allclose(pairs, expected[[3, 0], [1, 2]])
    top = ksgmi.top_pairs(blocks, 1, **options)
    assert matrix.loc[top.first[0], top.second[0]] == np.triu(matrix, 1).max() == top.scores[0]
    with ThreadPoolExecutor(2) as executor:
        assert_array_equal(ksgmi.mutual_info_matrix(blocks, executor=executor, **options), matrix)


def test_marking_a_variable_marks_all_its_columns(rng):
    X, y = rng.integers(4, size=(300, 2, 2)), rng.normal(size=300)
    expected = [ksgmi.mutual_info(x, y) for x in (X[:, 0], ksgmi.categorical(X[:, 1]))]
    assert_allclose(ksgmi.mutual_info_scores(ksgmi.categorical(X, -1), y), expected)


def test_a_bad_component_spoils_only_its_variable(blocks, rng):
    blocks["place"][:, 2] = np.nan
    with pytest.warns(ksgmi.DataWarning, match=r"NaN: variable 'place' of X is all missing.$"):
        scores = ksgmi.mutual_info_scores(blocks, rng.normal(size=200))
    assert scores.isna().tolist() == [True, False, False, False]


def test_the_generalized_correlation_of_gaussian_vectors_is_that_of_their_components(rng):
    x, noise = rng.normal(size=(2, 4000, 3))
    mi = ksgmi.mutual_info_pairs(np.stack([x, 0.6 * x + 0.8 * noise], axis=1), [(0, 1)])
    assert ksgmi.to_correlation(mi, dims=3) == pytest.approx(0.6, abs=0.02)
    with pytest.raises(ValueError, match="dims must be at least 1"):
        ksgmi.to_correlation(mi, dims=0)
