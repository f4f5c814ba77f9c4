"""The plots draw the numbers they are given, legibly."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ksgmi
from ksgmi import plot

rng = np.random.default_rng(0)
NAMES = [f"a very long name of a measurement, in $ per $, number {i}" for i in range(100)]
WIDE = pd.DataFrame(rng.normal(size=(300, 100)), columns=NAMES)
TARGET = 2 * WIDE.iloc[:, 5] + WIDE.iloc[:, 9]

RESULTS = {
    plot.ranking: lambda: ksgmi.rank_features(WIDE, TARGET),
    plot.selection: lambda: ksgmi.select_features(WIDE, TARGET, 4),
    plot.matrix: lambda: ksgmi.mutual_info_matrix(WIDE),
    plot.k_stability: lambda: ksgmi.k_stability(WIDE, TARGET),
    plot.lags: lambda: ksgmi.lagged_mutual_info(TARGET, TARGET.shift(3), range(6)),
    plot.network: lambda: ksgmi.top_pairs(WIDE, 150),
}


@pytest.fixture(autouse=True)
def _without_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.parametrize("draw", RESULTS)
def test_draws_on_the_given_axes(draw):
    _, ax = plt.subplots()
    assert draw(RESULTS[draw](), ax=ax) is ax
    assert ax.has_data()
    assert len(plt.get_fignums()) == 1


@pytest.mark.parametrize("draw", RESULTS)
def test_many_long_names_fit_without_overlap(draw):
    ax = draw(RESULTS[draw]())
    ax.figure.draw_without_rendering()
    drawn = ax.get_tightbbox()
    assert ax.figure.bbox.padded(1).count_contains(drawn.corners()) == 4
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert not any(first.overlaps(second) for first, second in itertools.pairwise(boxes))


def test_ranking_shows_the_best_with_their_noise_level():
    result = RESULTS[plot.ranking]()
    ax = plot.ranking(result, top=5)
    *bars, noise = ax.patches
    assert_allclose([bar.get_width() for bar in bars], result.scores[:5])
    assert_allclose(noise.get_data().values, result.noise_levels[:5])
    assert row_names(ax)[0].endswith("number 5")
    assert "5 of 100" in ax.get_xlabel()


def test_ranking_sorts_plain_scores():
    assert row_names(plot.ranking(pd.Series({"a": 0.1, "b": np.nan, "c": 0.5}))) == ["c", "a", "b"]
    assert row_names(plot.ranking([0.1, 0.5])) == ["1", "0"]


def test_ranking_takes_dicts_and_frames():
    scores = {"a": 0.1, "b": 0.5}
    assert row_names(plot.ranking(scores)) == ["b", "a"]
    assert row_names(plot.ranking(pd.Series(scores).to_frame())) == ["b", "a"]
    frame = RESULTS[plot.ranking]().to_frame().iloc[1:4]
    *bars, noise = plot.ranking(frame).patches
    assert_allclose([bar.get_width() for bar in bars], frame["score"])
    assert_allclose(noise.get_data().values, frame["noise_level"])


def test_names_replace_positions():
    X, names = WIDE.to_numpy()[:, [0, 9, 5]], ["noise", "weak", "strong"]
    for result in (ksgmi.mutual_info_scores(X, TARGET), ksgmi.rank_features(X, TARGET)):
        assert row_names(plot.ranking(result, names=names)) == names[::-1]
    chosen = ksgmi.select_features(X, TARGET)
    assert row_names(plot.selection(chosen, names=names)) == ["strong", "weak"]
    legend = plot.k_stability(ksgmi.k_stability(X, TARGET), names=names).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == names[::-1]


def test_names_that_differ_in_the_middle_stay_distinct():
    scores = {f"customer_average_monthly_{i}_spend_over_the_trailing_year": i for i in range(30)}
    assert len(set(row_names(plot.ranking(scores)))) == 30


def test_matrix_puts_dependent_columns_together():
    groups = np.arange(9) % 3
    scores = ksgmi.mutual_info_matrix(rng.normal(size=(400, 3))[:, groups] + rng.random((400, 9)))
    before = scores.copy()
    ax = plot.matrix(scores, names=groups)
    assert len(list(itertools.groupby(row_names(ax)))) == 3
    assert ax.images[0].get_array().mask.diagonal().all()
    assert (scores == before).all()


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (3, 7), (7, 1)])
def test_matrix_of_any_shape_with_gaps(shape):
    scores = rng.random(shape)
    scores[0] = np.nan
    ax = plot.matrix(scores)
    ax.figure.draw_without_rendering()
    assert ax.images[0].get_array().shape == shape


def test_selection_shows_the_gains_or_that_there_are_none():
    result = RESULTS[plot.selection]()
    bars = sorted(plot.selection(result).patches, key=lambda bar: bar.get_y())
    assert_allclose([bar.get_width() for bar in bars], result.gains)
    empty = ksgmi.select_features(WIDE.iloc[:, :3], np.zeros(300))
    assert plot.selection(empty).texts[0].get_text() == "no features chosen"


def test_lags_marks_the_peak():
    ax = plot.lags([0.1, 0.7, 0.2], [4, -2, 0])
    assert ax.lines[0].get_xdata().tolist() == [-2, 0, 4]
    assert ax.get_legend().get_texts()[0].get_text() == "highest at lag -2"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot.selection([1, 2]), TypeError, "ksgmi.select_features, not be a list"),
        (lambda: plot.k_stability(None), TypeError, "ksgmi.k_stability"),
        (lambda: plot.ranking("scores"), TypeError, "result must hold scores"),
        (lambda: plot.ranking([1.0], top=0), ValueError, "top must be at least 1"),
        (lambda: plot.ranking([1.0, 2.0], names="a"), ValueError, "names has 1 entries"),
        (lambda: plot.matrix([1.0, 2.0]), ValueError, r"2-D and not empty, but has shape \(2,\)"),
        (lambda: plot.matrix(np.eye(3), names="ab"), ValueError, "names has 2 entries"),
        (lambda: plot.lags([0.1, 0.2]), TypeError, "lags must be given"),
        (lambda: plot.lags([0.1, 0.2], [1]), ValueError, "lags has 1 entries"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_network_has_an_arrow_for_each_direction_and_its_lags():
    links = {"source": [0, 0, 1], "target": [1, 1, 0], "lag": [3, 1, 2], "score": [0.4, 0.1, 0.2]}
    ax = plot.network(pd.DataFrame(links), names=["in $", "out"])
    assert sorted(text.get_text() for text in ax.texts) == ["1, 3", "2", r"in \$", "out"]
    strong, weak = (arrow.get_linewidth() for arrow in ax.patches)
    assert strong > weak
    assert plot.network(pd.DataFrame(links)[:0]).texts[0].get_text() == "no links"
    with pytest.raises(TypeError, match=r"must come from ksgmi\.rank_pairs"):
        plot.network(np.eye(3))


def test_a_pair_of_identifiers_does_not_wash_out_the_colours(rng):
    X = rng.normal(size=(500, 6)) + rng.normal(size=(500, 1))
    matrix = ksgmi.mutual_info_matrix(np.c_[X, np.arange(500), np.arange(500) + 1000])
    _, top = ksgmi.plot.matrix(matrix).images[0].get_clim()
    assert top == np.triu(matrix[:6], 1).max()


def test_interactions_get_a_scale_that_is_centred_on_zero(rng):
    X = rng.normal(size=(300, 4))
    matrix = ksgmi.interaction_matrix(X, X[:, 0] * X[:, 1])
    reach = np.nanmax(abs(matrix))
    assert ksgmi.plot.matrix(matrix).images[0].get_clim() == (-reach, reach)
    assert ksgmi.plot.matrix(matrix, diverging=False).images[0].get_clim()[0] == 0


def test_associations_are_labelled_and_run_from_zero_to_one(rng):
    X = pd.DataFrame(rng.normal(size=(100, 3)))
    for tables in [X], [X.to_numpy()], [X, X[[0]]]:
        (image,) = plot.matrix(ksgmi.association_matrix(*tables)).images
        assert (image.colorbar.ax.get_ylabel(), image.get_clim()) == ("association", (0, 1))
