"""Error against the known mutual information of many distributions, in nats."""

import math
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import ennemi
import numpy as np
from scipy import stats
from scipy.special import digamma, ndtr
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

import ksgmi
from data import Array
from harness import Effort
from report import Result, Table, at_most

N_ROWS = 1000
Generator = np.random.Generator
Map = Callable[[Array], Array]


class Case(NamedTuple):
    truth: float
    draw: Callable[[Generator], tuple[Array, Array]]
    x_is_label: bool = False
    y_is_label: bool = False


def run(effort: Effort) -> Iterator[Table]:
    repeats = 3 if effort.quick else 20
    table = Table(
        f"RMSE (bias) over {repeats} samples of {N_ROWS:,} rows; the lowest RMSE is bold. "
        "Estimators that know of labels are told of them, and only scikit-learn clips at 0:"
    )
    rmses: dict[str, dict[str, float]] = {}
    for name, case in _cases().items():
        samples = [case.draw(np.random.default_rng(seed)) for seed in range(repeats)]
        errors = {
            estimator: np.array([estimate(x, y, case) for x, y in samples]) - case.truth
            for estimator, estimate in ESTIMATORS.items()
            if samples[0][0].ndim == 1 or estimator not in SCALAR_ONLY
        }
        rmses[name] = rmse = {key: math.sqrt(np.mean(error**2)) for key, error in errors.items()}
        cells = {key: f"{rmse[key]:.3f} ({error.mean():+.3f})" for key, error in errors.items()}
        best = min(rmse, key=lambda key: np.nan_to_num(rmse[key], nan=np.inf))
        cells[best] = f"**{cells[best]}**"
        table.add({"distribution": name, "truth": f"{case.truth:.3f}", **cells})
    yield table
    yield _summary(rmses)
    yield _gain(rmses)


def _gain(rmses: dict[str, dict[str, float]]) -> Table:
    pairs = [rmse for rmse in rmses.values() if SCALAR_ONLY[0] in rmse]
    plain, auto = np.transpose([(rmse["ksgmi"], rmse['k="auto"']) for rmse in pairs])
    table = Table(f'The RMSE of k="auto" against that of k = 3, on the {len(pairs)} pairs:')
    ratio, worst = stats.gmean(auto / plain), (auto - plain).max()
    table.add(
        {
            "geometric mean": at_most(0.67, float(ratio)),
            "most worse by": Result(f"{worst:.3f}", "≤ 0.01", worst <= 0.01),
        }
    )
    return table


def _summary(rmses: dict[str, dict[str, float]]) -> Table:
    table = Table("RMSE over the distributions that each estimator gives finite estimates for:")
    for estimator in ESTIMATORS:
        theirs, ours = np.transpose(
            [
                (rmse[estimator], rmse["ksgmi"])
                for rmse in rmses.values()
                if math.isfinite(rmse.get(estimator, math.nan))
            ]
        )
        table.add(
            {
                "estimator": estimator,
                "distributions": len(theirs),
                "mean": f"{theirs.mean():.3f}",
                "median": f"{np.median(theirs):.3f}",
                "worst": f"{theirs.max():.3f}",
                "ksgmi's mean on the same": f"{ours.mean():.3f}",
                "below ksgmi on": int((theirs < ours).sum()),
            }
        )
    return table


def _ksgmi(x: Array, y: Array, case: Case, k: int | str = 3) -> float:
    return ksgmi.mutual_info(
        ksgmi.categorical(x) if case.x_is_label else x,
        ksgmi.categorical(y) if case.y_is_label else y,
        k=k,
    )


def _sklearn(x: Array, y: Array, case: Case) -> float:
    score = mutual_info_classif if case.y_is_label else mutual_info_regression
    return score(x[:, None], y, discrete_features=case.x_is_label, random_state=0)[0]


def _ennemi(x: Array, y: Array, case: Case) -> float:
    with warnings.catch_warnings(action="ignore"):
        return ennemi.estimate_mi(
            y, x, discrete_x=case.x_is_label, discrete_y=case.y_is_label, max_threads=1
        ).item()


def _histogram(x: Array, y: Array, case: Case) -> float:
    """Equally filled bins, N^(1/(d+1)) to a side, with the correction of Miller and Madow."""
    n_bins = round(N_ROWS ** (1 / (np.column_stack([x, y]).shape[1] + 1)))

    def cells(values: Array, is_label: bool) -> Array:
        return values if is_label else (stats.rankdata(values, axis=0) - 0.5) * n_bins // N_ROWS

    def entropy(*codes: Array) -> float:
        counts = np.unique(np.column_stack(codes), axis=0, return_counts=True)[1]
        return stats.entropy(counts) + (len(counts) - 1) / (2 * N_ROWS)

    x, y = cells(x, case.x_is_label), cells(y, case.y_is_label)
    return entropy(x) + entropy(y) - entropy(x, y)


def _kde(x: Array, y: Array, case: Case) -> float:
    """Gaussian kernels with Scott's bandwidth, evaluated at the sample."""

    def entropy(*variables: Array) -> float:
        points = np.column_stack(variables).T.astype(np.float64)
        return -np.log(stats.gaussian_kde(points)(points)).mean()

    return entropy(x) + entropy(y) - entropy(x, y)


def _gaussian(x: Array, y: Array, case: Case) -> float:
    def entropy(*variables: Array) -> float:
        return np.linalg.slogdet(np.atleast_2d(np.cov(np.column_stack(variables).T)))[1] / 2

    return entropy(x) + entropy(y) - entropy(x, y)


ESTIMATORS = {
    "ksgmi": _ksgmi,
    'k="auto"': partial(_ksgmi, k="auto"),
    "scikit-learn": _sklearn,
    "ennemi": _ennemi,
    "histogram": _histogram,
    "KDE": _kde,
    "Gaussian": _gaussian,
}
SCALAR_ONLY = ("scikit-learn", "ennemi")


@cache
def _cases() -> dict[str, Case]:
    uniform, normal = stats.uniform(), stats.norm()
    return {
        **{f"Gaussian, r = {r}": _normal_pair(r) for r in (0, 0.3, 0.6, 0.9, 0.9999)},
        "uniform margins": _normal_pair(0.8, ndtr),
        "log-normal": _normal_pair(0.8, lambda values: np.exp(2 * values)),
        "cubed": _normal_pair(0.8, lambda values: values**3),
        "gamma and exponential": Case(digamma(1.5) - math.log(0.5), _draw_gamma_exponential),
        "Cauchy margins": _normal_pair(0.8, lambda values: stats.cauchy.ppf(ndtr(values))),
        "Student, 3 degrees": _student(3, 1),
        "Student, 1 degree": _student(1, 1),
        "quadratic": _noisy_function(normal, np.square, 0.5),
        "sine, 4 periods": _noisy_function(uniform, lambda x: np.sin(8 * np.pi * x), 0.2),
        "uniform band": Case(0.05 - math.log(0.1), lambda rng: _draw_band(rng, 1, np.inf)),
        "sawtooth, 10 teeth": Case(-math.log(0.1), lambda rng: _draw_band(rng, 10, 1)),
        "independent, rounded to 0.1": _coarsened(0, lambda values: values.round(1)),
        "rounded to 0.1": _coarsened(0.6, lambda values: values.round(1)),
        "rounded to 1": _coarsened(0.6, np.round),
        "half zeros": _coarsened(0.8, lambda values: np.maximum(values, 0)),
        "2 classes and a number": _noisy_function(stats.randint(0, 2), np.positive, 0.7, True),
        "10 classes and a number": _noisy_function(stats.randint(0, 10), np.positive, 1, True),
        "independent 50-level labels": Case(
            0, lambda rng: tuple(rng.integers(50, size=(2, N_ROWS))), True, True
        ),
        "Gaussian vectors, 2 + 2": _normal_pair(0.6, width=2),
        "Gaussian vectors, 5 + 5": _normal_pair(0.6, width=5),
        "log-normal vectors, 3 + 3": _normal_pair(0.6, np.exp, width=3),
        "Student vectors, 2 + 2": _student(3, 2),
        "1 + 1 among 8 noise columns": _normal_pair(np.array([0.9, 0, 0, 0, 0]), width=5),
    }


def _normal_pair(r: float | Array, transform: Map = np.positive, width: int = 1) -> Case:
    """Columns correlated in pairs; an increasing `transform` leaves the truth as it is."""

    def draw(rng: Generator) -> tuple[Array, Array]:
        x, noise = rng.normal(size=(2, N_ROWS, width)).squeeze()
        return transform(x), transform(r * x + np.sqrt(1 - r**2) * noise)

    return Case(np.log(np.ones(width) / (1 - r**2)).sum() / 2, draw)


def _student(degrees: int, width: int) -> Case:
    joint = stats.multivariate_t(shape=(np.eye(2 * width) + 1) / 2, df=degrees)
    margin = stats.multivariate_t(shape=(np.eye(width) + 1) / 2, df=degrees)
    return Case(
        float(2 * margin.entropy() - joint.entropy()),
        lambda rng: tuple(part.squeeze() for part in np.hsplit(joint.rvs(N_ROWS, rng), 2)),
    )


def _draw_gamma_exponential(rng: Generator) -> tuple[Array, Array]:
    rate = rng.gamma(0.5, size=N_ROWS)
    return rate, rng.exponential(1 / rate)


def _draw_band(rng: Generator, slope: int, period: float) -> tuple[Array, Array]:
    x, noise = rng.random((2, N_ROWS))
    return x, (slope * x + 0.1 * noise) % period


def _noisy_function(source, function: Map, noise: float, is_label: bool = False) -> Case:
    """y = function(x) + Gaussian noise, whose entropy is integrated on a grid."""
    means = function(source.ppf((np.arange(4000) + 0.5) / 4000))
    grid, step = np.linspace(means.min() - 6 * noise, means.max() + 6 * noise, 500, retstep=True)
    density = stats.norm.pdf(grid[:, None], means, noise).mean(axis=1)

    def draw(rng: Generator) -> tuple[Array, Array]:
        x = source.rvs(N_ROWS, random_state=rng)
        return x, function(x) + rng.normal(scale=noise, size=N_ROWS)

    truth = stats.entropy(density) + math.log(step) - stats.norm.entropy(scale=noise)
    return Case(truth, draw, x_is_label=is_label)


def _coarsened(r: float, coarsen: Map) -> Case:
    """A Gaussian pair after a map that makes ties. The truth is that of a fine grid's cells."""
    grid = np.arange(-600, 600) / 100 + 0.005
    x, y = np.meshgrid(grid, grid)
    starts = np.unique(coarsen(grid), return_index=True)[1]
    density = np.exp(-(x**2 - 2 * r * x * y + y**2) / (2 * (1 - r**2)))
    cells = np.add.reduceat(np.add.reduceat(density, starts, axis=0), starts, axis=1)
    truth = 2 * stats.entropy(cells.sum(axis=0)) - stats.entropy(cells.ravel())
    return Case(max(truth, 0), _normal_pair(r, coarsen).draw)
