"""Results as tables and as maps."""

from dataclasses import replace
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import ksgmi
import ksgmi.plot


@pytest.fixture
def table(rng):
    a, b, noise = rng.normal(size=(3, 300))
    return {"<b>a & b</b>": a, "b": b, "y": a + noise}


@pytest.mark.parametrize(
    "call",
    [
        lambda X: ksgmi.rank_features(X, "y"),
        lambda X: ksgmi.select_features(X, "y"),
        lambda X: ksgmi.k_stability(X, "y"),
        lambda X: ksgmi.top_pairs(X, 2),
        ksgmi.rank_pairs,
    ],
)
def test_a_notebook_shows_what_is_printed(table, call):
    report = call(table)
    page = ElementTree.fromstring(f"<div>{report._repr_html_()}</div>")
    assert " ".join(page.itertext()).split() == repr(report).split()
    assert len(page.findall(".//tr")) == len(report) + 1


def test_a_small_pvalue_keeps_its_size(table):
    ranking = replace(ksgmi.rank_features(table, "y"), pvalues=np.array([0, 3e-7]))
    assert "<1e-300" in repr(ranking)
    assert "3.0e-07" in repr(ranking)


@pytest.fixture
def field(rng):
    values = rng.normal(size=(2, 200, 3))
    values[0, :, 1] = np.nan
    return xr.DataArray(values, {"lat": [10, 20], "lon": [0, 5, 9]}, ("lat", "time", "lon"))


def test_a_field_scores_as_a_map(rng, field):
    y = field[1, :, 2] + rng.normal(size=200)
    scores = ksgmi.mutual_info_scores(field, y)
    assert scores.dims == ("lat", "lon")
    assert np.isnan(scores.sel(lat=10, lon=5))
    assert scores.sel(lat=20, lon=9) == ksgmi.mutual_info(field[1, :, 2], y)


def test_a_ranking_of_a_field_holds_maps_and_lists_the_best_cells(rng, field):
    y = field[1, :, 2] + rng.normal(size=200)
    ranking = ksgmi.rank_features(field, y)
    flat = ksgmi.rank_features(np.delete(field.stack(cell=["lat", "lon"]).to_numpy(), 1, axis=1), y)
    assert ranking.qvalues.sel(lat=20, lon=9) == flat.qvalues[0] < 0.05
    assert np.isnan(ranking.pvalues.sel(lat=10, lon=5))
    frame = ranking.to_frame()
    assert len(ranking) == len(frame) == 6
    assert list(frame["feature"].iloc[[0, -1]]) == [(20, 9), (10, 5)]
    assert_array_equal(frame["pvalue"][:5], flat.pvalues)
    assert "(20, 9)" in repr(ranking).splitlines()[1]
    plt.switch_backend("agg")
    assert ksgmi.plot.ranking(ranking).get_yticklabels()[0].get_text() == "(20, 9)"
    plt.close("all")
