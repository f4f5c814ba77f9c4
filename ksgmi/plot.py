"""Pictures of ksgmi's results.

Each function draws on `ax`, or on a new figure sized to fit, and returns the axes.
"""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list, linkage

try:
    from matplotlib.ticker import MaxNLocator, NullLocator
except ModuleNotFoundError as error:
    raise ImportError("ksgmi.plot needs matplotlib: pip install matplotlib") from error

from ._base.options import check_fraction, check_integer
from ._data.results import TableReport
from ._drawing.heat import draw_associations, draw_interactions, draw_scores
from ._drawing.layout import (
    ROW_INCHES,
    SCORE_LABEL,
    axes_for_rows,
    legend_above,
    margin,
    name_ticks,
    new_axes,
    short_names,
)
from ._drawing.maps import draw_map
from ._drawing.network import draw_network
from ._inference.maps import InformationMap
from ._inference.ranking import FeatureRanking
from ._inference.stability import KStability
from ._selection import FeatureSelection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["k_stability", "lags", "map", "matrix", "network", "ranking", "selection"]

MUTED = "0.72"
FALSE_DISCOVERY_RATE = 0.05
# Ordering the leaves of a cluster tree at their best takes cubic time.
MOST_OPTIMALLY_ORDERED = 500


def ranking(
    result: Any, *, names: Sequence[Any] | None = None, top: int | None = 30, ax: Axes | None = None
) -> Axes:
    """Draw scores as bars, best first, each with the level that noise reaches.

    Parameters
    ----------
    result : FeatureRanking, DataFrame, Series, dict or array
        From `rank_features` or its `to_frame()`, or plain scores, which have no noise levels.
    names : sequence, optional
        The names of X's columns, if `result` holds only their positions.
    top : int or None, default 30
        How many features to show; None shows all.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> X = np.random.default_rng(0).normal(size=(500, 6)).cumsum(axis=1)
    >>> ax = ksgmi.plot.ranking(ksgmi.rank_features(X[:, 1:], X[:, 0]))
    """
    if isinstance(result, FeatureRanking) and result.scores.ndim > 1:  # of a field's cells
        result = result.to_frame()
    if set(FeatureRanking.HEADINGS.values()) <= set(getattr(result, "columns", ())):
        fields = FeatureRanking.HEADINGS.items()
        columns: dict[str, Any] = {field: np.asarray(result[title]) for field, title in fields}
        result = FeatureRanking(**columns)
    is_report = isinstance(result, FeatureRanking)
    features, scores = (result.features, result.scores) if is_report else _named_scores(result)
    shown = _best(scores, top)
    rows = np.arange(len(shown))
    ax = axes_for_rows(ax, _renamed(features, names)[shown])
    if is_report:
        is_found = result.qvalues[shown] <= FALSE_DISCOVERY_RATE
        for bars, color, label in [
            (is_found, "C0", f"significant (q ≤ {FALSE_DISCOVERY_RATE:g})"),
            (~is_found, MUTED, "not significant"),
        ]:
            if bars.any():
                ax.barh(rows[bars], scores[shown][bars], color=color, label=label)
        edges = np.arange(len(shown) + 1) - 0.5
        ax.stairs(
            result.noise_levels[shown],
            edges,
            orientation="horizontal",
            baseline=None,
            color="C3",
            linewidth=1.5,
            label="noise level (95%)",
        )
        legend_above(ax)
    else:
        ax.barh(rows, scores[shown])
    for row in rows[np.isnan(scores[shown])]:
        ax.text(0, row, " not scored", va="center", color="0.4", fontsize="small")
    ax.set_xlabel(SCORE_LABEL + _share_shown(len(shown), len(scores)))
    return ax


def selection(
    result: FeatureSelection, *, names: Sequence[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each chosen feature's gain, in the order of choice, beside its score on its own.

    Parameters
    ----------
    result : FeatureSelection
        From `select_features`.
    names : sequence, optional
        The names of X's columns, if `result` holds only their positions.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> X = np.random.default_rng(0).normal(size=(500, 6)).cumsum(axis=1)
    >>> ax = ksgmi.plot.selection(ksgmi.select_features(X[:, 1:], X[:, 0]))
    """
    _require(result, FeatureSelection, "select_features")
    ax = axes_for_rows(ax, _renamed(result.features, names))
    rows = np.arange(len(result))
    for criterion in dict.fromkeys(result.criteria):
        steps = result.criteria == criterion
        ax.barh(rows[steps], result.gains[steps], label=f"gain ({criterion})")
    if len(result):
        ax.plot(result.scores, rows, "o", color="0.2", markersize=4, label="score alone")
        legend_above(ax)
    else:
        ax.text(0.5, 0.5, "no features chosen", ha="center", va="center", transform=ax.transAxes)
    ax.set_xlabel(f"{SCORE_LABEL}\nstopped: {result.stop_reason}")
    return ax


def matrix(
    scores: Any,
    *,
    names: Sequence[Any] | None = None,
    cluster: bool = True,
    diverging: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a matrix of scores as a heat map, with dependent columns side by side.

    The diagonal of a symmetric matrix would drown the rest, so it is left blank, as NaN is. For the
    same reason, the colours end below a few scores that are far above all the others.

    Parameters
    ----------
    scores : DataFrame or array of shape (p, p) or (p, q)
        From `mutual_info_matrix`, `association_matrix` or `interaction_matrix`.
    names : sequence, optional
        The names of a square matrix's columns, if `scores` does not hold them.
    cluster : bool, default True
        Order rows and columns by average-linkage clustering.
    diverging : bool, optional
        Red above 0 and blue below. By default if the diagonal is NaN, as that of interactions is.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> X = np.random.default_rng(0).normal(size=(500, 6)).cumsum(axis=1)
    >>> ax = ksgmi.plot.matrix(ksgmi.mutual_info_matrix(X), names="abcdef")
    """
    values = _numbers("scores", scores, 2)
    n_rows, n_columns = values.shape
    row_names = _index_of(scores, "index", n_rows)
    column_names = _index_of(scores, "columns", n_columns)
    if names is not None:
        if values.shape != (len(names), len(names)):
            raise ValueError(f"names has {len(names)} entries, but scores has shape {values.shape}")
        row_names = column_names = np.fromiter(names, dtype=object)
    is_symmetric = np.array_equal(values, values.T, equal_nan=True)
    if diverging is None:
        diverging = is_symmetric and bool(np.isnan(values.diagonal()).all())
    # An array carries no mark, but only associations have a diagonal of ones.
    is_association = getattr(scores, "attrs", {}).get("measure") == "association" or (
        is_symmetric and set(values.diagonal()[np.isfinite(values.diagonal())]) == {1}
    )
    draw = draw_interactions if diverging else draw_associations if is_association else draw_scores
    if is_symmetric:
        np.fill_diagonal(values, np.nan)

    rows, columns = np.arange(n_rows), np.arange(n_columns)
    strengths = np.fmax(abs(values) if diverging else values, 0)
    if cluster and is_symmetric:
        rows = columns = _leaf_order(np.exp(-strengths[np.triu_indices(n_rows, 1)]), n_rows)
    elif cluster:
        rows, columns = _leaf_order(strengths, n_rows), _leaf_order(strengths.T, n_columns)

    if ax is None:
        height, width = np.clip(ROW_INCHES * np.array(values.shape), 3, 10)
        ax = new_axes(width + margin(row_names) + 1.2, height + margin(column_names) + 0.3)
    draw(ax, values[np.ix_(rows, columns)])
    name_ticks(ax, "y", row_names[rows])
    name_ticks(ax, "x", column_names[columns])
    ax.tick_params(axis="x", labelrotation=90)
    return ax


def map(result: InformationMap, *, alpha: float = 0.05, ax: Axes | None = None) -> Axes:
    """Draw a map's scores, and outline the clusters with a p-value of `alpha` or less.

    Parameters
    ----------
    result : InformationMap
        From `mutual_info_map`, in one or two dimensions. Of more, pass a slice: `result[0]`.
    alpha : float, default 0.05
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> data = np.random.default_rng(0).normal(size=(100, 8, 30)).cumsum(axis=2)
    >>> ax = ksgmi.plot.map(ksgmi.mutual_info_map(data, data[:, 3, 10]))
    """
    _require(result, InformationMap, "mutual_info_map")
    return draw_map(ax, result, check_fraction("alpha", alpha))


def k_stability(
    result: KStability,
    *,
    names: Sequence[Any] | None = None,
    top: int | None = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw each feature's score against k. Lines that cross mean that the ranking depends on k.

    Parameters
    ----------
    result : KStability
        From `ksgmi.k_stability`.
    names : sequence, optional
        The names of X's columns, if `result` holds only their positions.
    top : int or None, default 10
        How many of the best features get a name, a colour and error bars. The rest are grey.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> X = np.random.default_rng(0).normal(size=(500, 6)).cumsum(axis=1)
    >>> ax = ksgmi.plot.k_stability(ksgmi.k_stability(X[:, 1:], X[:, 0]))
    """
    _require(result, KStability, "k_stability")
    shown = _best(result.scores.mean(axis=1), top)
    features = _renamed(result.features, names)[shown]
    if ax is None:
        ax = new_axes(6 + margin(features), max(4, ROW_INCHES * len(shown)))
    ax.plot(result.ks, np.delete(result.scores, shown, axis=0).T, color=MUTED, linewidth=0.6)
    lines = [
        ax.errorbar(result.ks, result.scores[each], result.spread[each], marker="o", markersize=4)
        for each in shown
    ]
    ax.legend(lines, short_names(features), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.set(xscale="log", xlabel="k (neighbours)", ylabel=SCORE_LABEL)
    ax.set_xticks(result.ks, [str(k) for k in result.ks])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.set_title(f"verdict: {result.verdict}")
    return ax


def lags(scores: Any, lags: Iterable[int] | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw scores against lag, and mark the highest.

    Parameters
    ----------
    scores : Series or array
        From `lagged_mutual_info`.
    lags : iterable of int, optional
        The lags that were scored. A Series holds them already.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> x = np.random.default_rng(0).normal(size=500)
    >>> ax = ksgmi.plot.lags(ksgmi.lagged_mutual_info(x, np.roll(x, 3), range(8)), range(8))
    """
    values = _numbers("scores", scores, 1)
    if lags is None and not hasattr(scores, "iloc"):
        raise TypeError("lags must be given unless scores is a pandas Series indexed by lag")
    steps = np.asarray(scores.index if lags is None else list(lags))
    if steps.shape != values.shape:
        raise ValueError(f"lags has {len(steps)} entries, but scores has {len(values)}")
    ax = new_axes(6.4, 3.6) if ax is None else ax
    order = np.argsort(steps)
    (line,) = ax.plot(steps[order], values[order], marker="." if len(steps) <= 100 else "")
    if not np.isnan(values).all():
        peak = np.nanargmax(values)
        label = f"highest at lag {steps[peak]}"
        ax.plot(steps[peak], values[peak], "o", color=line.get_color(), label=label)
        legend_above(ax)
    ax.axhline(0, color=MUTED, linewidth=0.8, zorder=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="lag", ylabel=SCORE_LABEL)
    return ax


def network(
    result: Any,
    *,
    names: Sequence[Any] | None = None,
    top: int | None = 100,
    ax: Axes | None = None,
) -> Axes:
    """Draw links between variables on a circle, wider where they are stronger.

    Parameters
    ----------
    result : report or DataFrame
        From `rank_pairs` or `top_pairs`, or from `transfer_entropy_network`, whose links are
        arrows marked with their lags. Or the `to_frame()` of one.
    names : sequence, optional
        The names of X's columns, if `result` holds only their positions.
    top : int or None, default 100
        How many of the strongest links to show; None shows all.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi.plot
    >>> X = np.random.default_rng(0).normal(size=(500, 5)).cumsum(axis=1)
    >>> ax = ksgmi.plot.network(ksgmi.top_pairs(X, 4), names=list("abcde"))
    """
    if isinstance(result, TableReport):
        links = {title: getattr(result, field) for field, title in result.HEADINGS.items()}
    else:
        links = {title: np.asarray(result[title]) for title in getattr(result, "columns", ())}
    ends = ("source", "target") if "lag" in links else ("first", "second")
    if not {*ends, "score"} <= links.keys():
        raise TypeError(
            "result must come from ksgmi.rank_pairs, top_pairs or transfer_entropy_network, "
            f"not be a {type(result).__name__}"
        )
    shown = _best(links["score"], top)
    starts, stops = (_renamed(links[end], names)[shown].tolist() for end in ends)
    delays = links["lag"][shown].tolist() if "lag" in links else None
    ax = draw_network(ax, starts, stops, links["score"][shown], delays)
    if len(shown) < len(links["score"]):
        ax.set_title(f"strongest {len(shown)} of {len(links['score']):,} links", fontsize="medium")
    return ax


def _require(result: object, report: type, source: str) -> None:
    if not isinstance(result, report):
        raise TypeError(f"result must come from ksgmi.{source}, not be a {type(result).__name__}")


def _numbers(name: str, data: Any, ndim: int) -> NDArray[np.float64]:
    try:
        values = np.array(data, dtype=np.float64)
    except TypeError, ValueError:
        raise TypeError(f"{name} must hold scores, not be a {type(data).__name__}") from None
    if values.ndim != ndim or not values.size:
        raise ValueError(f"{name} must be {ndim}-D and not empty, but has shape {values.shape}")
    return values


def _index_of(data: Any, axis: str, length: int) -> NDArray[Any]:
    """A pandas object's labels along an axis, or else positions."""
    return np.fromiter(getattr(data, axis) if hasattr(data, "iloc") else range(length), object)


def _named_scores(data: Any) -> tuple[NDArray[Any], NDArray[np.float64]]:
    if isinstance(data, Mapping):
        return np.fromiter(data, object), _numbers("result", list(data.values()), 1)
    if hasattr(data, "iloc") and data.shape[1:] == (1,):
        data = data.iloc[:, 0]
    scores = _numbers("result", data, 1)
    return _index_of(data, "index", len(scores)), scores


def _renamed(features: NDArray[Any], names: Sequence[Any] | None) -> NDArray[Any]:
    """Replace the positions of columns by their names."""
    if names is None:
        return features
    if not all(isinstance(each, Integral) and 0 <= int(each) < len(names) for each in features):
        raise ValueError(
            f"names has {len(names)} entries, but not every feature is a position among them"
        )
    return np.asarray(np.fromiter(names, object)[features.astype(np.intp)])


def _best(scores: NDArray[np.float64], top: int | None) -> NDArray[np.intp]:
    count = None if top is None else check_integer("top", top, 1)
    return np.argsort(-scores, kind="stable")[:count]


def _share_shown(n_shown: int, total: int) -> str:
    return f" (best {n_shown} of {total:,} features)" if n_shown < total else ""


def _leaf_order(data: NDArray[np.float64], count: int) -> NDArray[Any]:
    """Cluster `count` items, given as condensed distances or as rows of coordinates."""
    if count < 3:
        return np.arange(count)
    return leaves_list(linkage(data, "average", optimal_ordering=count <= MOST_OPTIMALLY_ORDERED))
