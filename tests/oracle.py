"""The estimators straight from their definitions, on matrices of all distances."""

import numpy as np
from scipy.special import digamma, gammaln, ndtri
from scipy.stats import rankdata


def scaled(values, scale):
    values = np.asarray(values, dtype=float).reshape(len(values), -1)
    n = len(values)
    if scale == "normal":
        ranks = rankdata(values, axis=0)
        lower = ndtri((np.minimum(ranks, n + 1 - ranks) - 0.5) / n)
        return np.where(ranks > (n + 1) / 2, -lower, lower)
    if scale == "standard":
        return (values - values.mean(axis=0)) / values.std(axis=0)
    return values


def distances(values, scale="normal", norm="max", theiler=0, labels=None):
    """Between all rows; infinite within the window, which includes a row itself."""
    n = len(labels if values is None else values)
    result = np.zeros((n, n))
    if values is not None:
        values = scaled(values, scale)
        gaps = np.abs(values[:, None] - values[None])
        result = gaps.max(axis=2) if norm == "max" else np.sqrt((gaps**2).sum(axis=2))
    if labels is not None:
        result[np.not_equal.outer(labels, labels)] = np.inf
    result[np.abs(np.subtract.outer(np.arange(n), np.arange(n))) <= theiler] = np.inf
    return result


def radii(joint, k):
    """Each row's distance to its k-th neighbour, with k capped by the size of its class."""
    k = np.minimum(k, np.isfinite(joint).sum(axis=1))
    return np.take_along_axis(np.sort(joint, axis=1), k[:, None] - 1, axis=1), k


def terms(variables, given=None, k=3, algorithm=1):
    """One term per row, from the distance matrices of the variables and of the condition."""
    n, m = len(variables[0]), len(variables)
    if given is not None:
        variables = [np.maximum(variable, given) for variable in variables]
    joint = np.max(variables, axis=0)
    radius, k = radii(joint, k)
    n_given = n if given is None else (given < radius).sum(axis=1) + 1
    total = digamma(k) + (m - 1) * digamma(n_given)
    for variable in variables:
        if algorithm == 1:
            total -= digamma((variable < radius).sum(axis=1) + 1)
        else:
            extent = np.where(joint <= radius, variable, 0).max(axis=1, keepdims=True)
            total -= digamma((variable <= extent).sum(axis=1))
    return total - (m - 1) / k if algorithm == 2 else total


def local_mutual_info(x, y, given=None, k=3, algorithm=1, **metric):
    condition = None if given is None else distances(given, **metric)
    return terms([distances(x, **metric), distances(y, **metric)], condition, k, algorithm)


def mutual_info(x, y, **options):
    return local_mutual_info(x, y, **options).mean()


def total_correlation(X, k=3, algorithm=1, **metric):
    return terms([distances(column, **metric) for column in X.T], None, k, algorithm).mean()


def entropy(x, k=3, norm="max", scale="standard", theiler=0):
    x = np.reshape(x, (len(x), -1))
    n, d = x.shape
    radius, _ = radii(distances(x, scale, norm, theiler), k)
    log_ball = d * np.log(2) if norm == "max" else d / 2 * np.log(np.pi) - gammaln(d / 2 + 1)
    log_units = np.log(x.std(axis=0)).sum() if scale else 0
    return digamma(n) - digamma(k) + log_ball + d * np.log(radius).mean() + log_units
