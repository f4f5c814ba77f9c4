"""Maps with p-values by cluster mass."""

from concurrent.futures import ThreadPoolExecutor

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from samples import autoregressive, classes, with_gaps
from scipy import ndimage, sparse, stats

import ksgmi
from ksgmi._inference import subjects
from ksgmi._inference.clusters import cluster_test, neighbours

QUICK = {"permutations": 39, "k": 3}
RESPONDING = np.s_[1, 3:9]


def recording(rng, response):
    data = rng.normal(size=(len(response), 3, 12))
    data[:, *RESPONDING] += response[:, None]
    return data


def dated(data):
    days = pd.date_range("2000", periods=len(data))
    return xr.DataArray(data, {"time": days}, ("time", "lat", "lon"))


def named(data):
    return xr.DataArray(data, {"channel": list("abc")}, ("trial", "channel", "time"))


def is_found(result):
    return np.median(result.pvalues[RESPONDING]) <= 0.05


def assert_same(first, second):
    for name in "scores", "pvalues", "clusters":
        assert_array_equal(getattr(first, name), getattr(second, name))


def test_clusters_and_pvalues_equal_those_of_image_labelling(rng):
    excess = rng.exponential(size=(50, 4, 5, 6)) * (rng.random((50, 4, 5, 6)) < 0.2)
    labelled = [ndimage.label(each) for each in excess]
    masses = [
        ndimage.sum_labels(each, labels, np.arange(count + 1))
        for each, (labels, count) in zip(excess, labelled, strict=True)
    ]
    own, largest = masses[0][labelled[0][0]].ravel(), np.array([m.max() for m in masses[1:]])
    graph = neighbours((4, 5, 6), [False] * 3, None)
    clusters, pvalues = cluster_test(sparse.csr_array(excess.reshape(50, -1).T), graph)
    assert_allclose(pvalues, (1 + (largest >= own[:, None]).sum(axis=1)) / 50)
    assert_array_equal(clusters, np.where(own, stats.rankdata(-own, "dense"), 0))


def unrelated(rng, kind):
    z, y = rng.normal(size=(2, 80))
    data, unit = rng.normal(size=(80, 2, 3)), np.arange(80) // 4
    match kind:
        case "gaps that follow y":
            data[abs(y) < 0.7] = np.nan
        case "given":
            return data + 2 * z[:, None, None], y + 2 * z, {"given": z}
        case "given labels":
            return data + 2 * (z > 0)[:, None, None], y + 2 * (z > 0), {"given": z > 0}
        case "groups":
            return data[unit] + data / 4, y[unit], {"groups": unit}
        case "weights":  # which undo a selection that relates y to the first cell
            data, y = rng.normal(size=(400, 2, 3)), rng.normal(size=400)
            chances = np.where(data[:, 0, 0] * y > 0, 1, 0.3)
            kept = rng.random(400) < chances
            return data[kept], y[kept], {"weights": 1 / chances[kept]}
        case "subjects":
            return data + unit[:, None, None] // 5, y + unit // 5, {"subjects": unit // 5}
        case "dated":
            return dated(autoregressive(rng, 0.8, data.shape)), autoregressive(rng, 0.8, 80), {}
    return data, y, {}


@pytest.mark.filterwarnings("ignore::ksgmi.DataWarning")
@pytest.mark.parametrize(
    "kind",
    [
        "plain",
        "gaps that follow y",
        "given",
        "given labels",
        "groups",
        "weights",
        "subjects",
        "dated",
    ],
)
def test_the_level_holds_over_the_whole_map(rng, kind):
    count = 0
    for data, y, options in (unrelated(rng, kind) for _ in range(30)):
        count += ksgmi.mutual_info_map(data, y, rng=rng, **options, **QUICK).pvalues.min() <= 0.05
    assert count <= stats.binom.isf(1e-5, 30, 0.05)


def test_rearrangements_that_equal_the_data_count_against_them(rng):
    y = np.arange(6) % 2  # a tenth of all orders split the rows as this one does
    found = ksgmi.mutual_info_map(recording(rng, 100.0 * y), y, k=1, permutations=1999)
    assert found.pvalues.min() > 0.05


@pytest.mark.parametrize(
    "kind", ["linear", "U-shaped", "wave", "spread", "classes", "vector", "gaps", "given"]
)
def test_responses_are_found(rng, kind):
    y, other = rng.normal(size=(2, 300))
    data = recording(rng, {"U-shaped": y**2, "wave": np.sin(3 * y), "spread": 0 * y}.get(kind, y))
    options = {}
    match kind:
        case "spread":
            data[:, *RESPONDING] *= np.exp(y / 2)[:, None]
        case "classes":
            y = classes(y, 4)
        case "vector":
            y = np.c_[other, y]
        case "gaps":
            data, y = with_gaps(rng, data), with_gaps(rng, y)
        case "given":
            data, y, options = data + 3 * other[:, None, None], y + other, {"given": other}
    found = ksgmi.mutual_info_map(data, y, **options, **QUICK)
    assert is_found(found)
    assert (found.clusters[RESPONDING] == 1).all()


@pytest.mark.parametrize("options", [{"k": "auto"}, {"k": 5, "base": 2}, {"k": 3, "theiler": 2}])
def test_scores_are_those_of_mutual_info_scores(rng, options):
    y, z = rng.normal(size=(2, 120))
    data = named(with_gaps(rng, recording(rng, y)[..., :4]))
    for more in {}, {"given": z}, {"groups": np.arange(120) // 2}, {"weights": 1.0 + (z > 0)}:
        found = ksgmi.mutual_info_map(data, y, permutations=19, **options, **more)
        xr.testing.assert_identical(
            found.scores, ksgmi.mutual_info_scores(data, y, **options, **more)
        )


def test_subjects_with_opposite_signs_are_an_effect_and_one_alone_is_not(rng):
    subject, y = np.arange(600) % 10, rng.normal(size=600)
    data = recording(rng, y * (-1) ** subject)
    found = ksgmi.mutual_info_map(data, y, subjects=subject, **QUICK)
    assert is_found(found)
    own = [ksgmi.mutual_info_scores(named(data[each::10]), y[each::10]) for each in range(10)]
    assert_allclose(found.scores, np.mean(own, axis=0))
    data = recording(rng, 10 * y * (subject == 0))
    assert not is_found(ksgmi.mutual_info_map(data, y, subjects=subject, **QUICK))


def test_subjects_can_lack_channels(rng):
    subject, y = np.arange(600) // 60, autoregressive(rng, 0.8, 600)
    data = recording(rng, y)
    data[subject < 2, 1] = data[subject > 0, 2] = np.nan
    with pytest.warns(ksgmi.DataWarning, match="all missing"):
        found = ksgmi.mutual_info_map(data, y, subjects=subject, **QUICK)
    assert is_found(found)
    assert (found.pvalues[2] == 1).all()


def test_slow_series_are_rotated_if_dated_or_asked_and_else_draw_a_warning(rng):
    y = autoregressive(rng, 0.95, 400)
    data = autoregressive(rng, 0.95, (400, 3, 12))
    data[:, *RESPONDING] += y[:, None] / 2
    found = ksgmi.mutual_info_map(dated(data), y, **QUICK)
    assert found.null == "shift"
    assert is_found(found)
    assert_same(found, ksgmi.mutual_info_map(data, y, null="shift", **QUICK))
    assert ksgmi.mutual_info_map(dated(data), y, null="permute", **QUICK).null == "permute"
    with pytest.warns(ksgmi.DataWarning, match="null='shift'"):
        assert ksgmi.mutual_info_map(data, y, **QUICK).null == "permute"


def test_text_coordinates_and_adjacency_say_who_is_a_neighbour(rng):
    y = rng.normal(size=100)
    data = rng.normal(size=(100, 3, 4)) + 2 * y[:, None, None]

    def count(data, **options):
        return len(ksgmi.mutual_info_map(data, y, **options, **QUICK))

    ends = sparse.coo_matrix(([1], ([2], [0])), shape=(3, 3))
    assert (count(data), count(named(data))) == (1, 3)
    assert count(data, adjacency=ends) == count(named(data), adjacency=ends.toarray()) == 2
    assert count(data, adjacency=sparse.eye_array(12)) == 12
    assert count(data, adjacency=np.eye(4)) == 4
    assert (count(pd.DataFrame(data[:, 0])), count(pd.DataFrame(data[:, 0]).add_prefix("t"))) == (
        1,
        4,
    )


def test_empty_cells_are_nan_and_part_clusters(rng):
    y = rng.normal(size=100)
    data = rng.normal(size=(100, 2, 5)) + 2 * y[:, None, None]
    data[..., 2], data[:, 0, 0] = np.nan, 7
    found = ksgmi.mutual_info_map(data, y, **QUICK)
    assert_array_equal(np.isnan(found.scores), np.isnan(data[0]))
    assert_array_equal(np.isnan(found.pvalues), np.isnan(data[0]))
    assert (len(found), found.pvalues[0, 0], found.clusters[0, 2]) == (2, 1, 0)
    masked = np.ma.array(np.nan_to_num(data), mask=np.isnan(data))
    for other in masked, named(data[:, [0, 1, 1]])[:, :2].drop_vars("channel"):
        assert_same(found, ksgmi.mutual_info_map(other, y, **QUICK))


def test_arguments_can_name_coordinates_or_columns(rng):
    y, subject = rng.normal(size=200), np.repeat(list("pqrs"), 50)
    data = recording(rng, y)
    field = named(data).assign_coords(cue=("trial", y), who=("trial", subject))
    found = ksgmi.mutual_info_map(field.transpose(..., "trial"), "cue", subjects="who", **QUICK)
    assert_same(found, ksgmi.mutual_info_map(named(data), y, subjects=subject, **QUICK))
    assert found.pvalues.dims == ("channel", "time")
    assert found.to_frame().peak_channel[0] == "b"
    assert "null: permute" in repr(found)
    table = pd.DataFrame(data[:, 1]).assign(cue=y, who=subject)
    found = ksgmi.mutual_info_map(table, "cue", subjects="who", **QUICK)
    assert list(found.pvalues.index) == list(range(12))
    assert_same(found, ksgmi.mutual_info_map(data[:, 1], y, subjects=subject, **QUICK))


def test_threads_executors_and_memory_limits_change_nothing(rng, monkeypatch):
    data, y = rng.normal(size=(60, 10, 15)), rng.normal(size=60)
    expected = ksgmi.mutual_info_map(data, y, permutations=199, n_threads=1)
    monkeypatch.setattr(subjects, "KEPT_NUMBERS", 0)
    with ThreadPoolExecutor(2) as pool:
        found = ksgmi.mutual_info_map(data, y, permutations=199, n_threads=3, executor=pool)
    assert_same(found, expected)


def test_a_constant_target_has_no_clusters(rng):
    found = ksgmi.mutual_info_map(rng.normal(size=(50, 2, 3)), np.ones(50))
    assert (found.pvalues == 1).all()
    assert found.to_frame().empty


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"data": np.arange(40.0)}, ValueError, "one or more dimensions"),
        ({"data": np.full((40, 2, 2), "a")}, TypeError, "real numbers"),
        ({"data": np.full((40, 2, 2), np.nan)}, ValueError, "no cell with a value"),
        ({"data": {"a": np.eye(40)}}, ValueError, "vector variables"),
        ({"data": named(np.ones((40, 3, 2))), "y": "cue"}, ValueError, "y names 'cue'"),
        ({"y": np.arange(39.0)}, ValueError, "40 rows but y has 39"),
        ({"subjects": np.zeros(39)}, ValueError, "subjects has 39"),
        ({"subjects": np.zeros(40)}, ValueError, "two or more"),
        ({"subjects": np.arange(40) < 2}, ValueError, "of row 0, k=3 .* has 2"),
        ({"subjects": np.arange(40) // 10, "y": np.arange(40) // 10}, ValueError, "as groups"),
        ({"adjacency": np.eye(5)}, ValueError, "none of the dimensions"),
        ({"adjacency": np.eye(3)}, ValueError, "2 of the dimensions"),
        ({"adjacency": np.ones((3, 4))}, ValueError, "must be square"),
        ({"adjacency": "grid"}, TypeError, "sparse or dense matrix"),
        ({"permutations": 5}, ValueError, "at least 19"),
        ({"null": "rotate"}, ValueError, "null must be"),
    ],
)
def test_bad_input_is_named(rng, arguments, error, message):
    usual = {"data": rng.normal(size=(40, 3, 3)), "y": rng.normal(size=40)}
    with pytest.raises(error, match=message):
        ksgmi.mutual_info_map(**usual | arguments)


def test_the_plot_outlines_the_significant_clusters():
    plt.switch_backend("agg")
    pvalues = np.ones((2, 3, 12))
    pvalues[0, *RESPONDING], pvalues[0, 0, 0] = 0.01, 0.2
    result = ksgmi.InformationMap(1 - pvalues, pvalues, (pvalues < 1) * 1, "permute")
    with pytest.raises(ValueError, match="slice"):
        ksgmi.plot.map(result)
    _, outline = ksgmi.plot.map(result[0]).collections
    corners = np.concatenate(outline.get_segments())
    assert_array_equal([corners.min(axis=0), corners.max(axis=0)], [[2.5, 0.5], [8.5, 1.5]])
    assert len(outline.get_segments()) == 14
    assert len(ksgmi.plot.map(result[0], alpha=0.5).collections[1].get_segments()) == 18
    assert len(ksgmi.plot.map(result[0, 1]).patches) == 2
    plt.close("all")
