"""The estimators straight from their definitions, on matrices of all distances.

A variable is an array, or a dict of columns. Text is labels. There is no dither, so tied numbers
give the right terms only for rows with k or more exact copies.
"""

import numpy as np
from scipy.special import digamma, gammaln, ndtri
from scipy.stats import hypergeom, rankdata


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


def columns_of(variable):
    if isinstance(variable, dict):
        return list(variable.values())
    return list(np.reshape(variable, (len(variable), -1)).T)


def is_label(column):
    return column.dtype.kind == "U"


def has_labels(variable):
    return any(map(is_label, columns_of(variable)))


def distances(variable, scale="normal", norm="max", theiler=0, times=None):
    """Between all rows; infinite across labels and within the window, a row itself included."""
    columns = columns_of(variable)
    times = np.arange(len(columns[0])) if times is None else times
    result = np.where(np.abs(np.subtract.outer(times, times)) <= theiler, np.inf, 0)
    for column in columns:
        if is_label(column):
            codes = np.unique(column, return_inverse=True)[1]
            result[np.not_equal.outer(codes, codes)] = np.inf
        else:
            values = scaled(column, scale)
            gaps = np.abs(values - values.T)
            result = np.maximum(result, gaps) if norm == "max" else result + gaps**2
    return result if norm == "max" else np.sqrt(result)


def class_sizes(space):
    return np.isfinite(space).sum(axis=1) + 1


def radii(joint, k, halve=False):
    """Each row's distance to its k-th neighbour, with k capped by the size of its class."""
    n_others = class_sizes(joint) - 1
    k = np.clip(np.where(halve & (n_others <= k), n_others // 2, n_others), 1, k)
    return np.take_along_axis(np.sort(joint, axis=1), k[:, None] - 1, axis=1), k


def terms(variables, given=None, k=3, algorithm=1, halve=False):
    """One term per row, from the distance matrices of the variables and of the condition."""
    n, m = len(variables[0]), len(variables)
    condition = [] if given is None else [given]
    joint = np.max(variables + condition, axis=0)
    radius, k = radii(joint, k, halve)
    is_copied = radius[:, 0] == 0

    def in_ball(*parts):
        space = np.max(parts, axis=0)
        return digamma(((space < radius) | (space == 0)).sum(axis=1) + 1)

    def n_sides(*parts):
        """Labels give no distance but 0 and infinity."""
        return sum(part[np.isfinite(part)].any() for part in parts)

    def in_rectangle(*parts):
        if not n_sides(*parts):
            return in_ball(*parts)
        extents = [np.where(joint <= radius, part, 0).max(axis=1, keepdims=True) for part in parts]
        count = np.all(np.less_equal(parts, extents), axis=0).sum(axis=1)
        return digamma(count) - (n_sides(*parts) - 1) / count

    def marginals(psi):
        of_condition = psi(given) if condition else digamma(n)
        return (m - 1) * of_condition - sum(psi(each, *condition) for each in variables)

    total = np.where(is_copied, in_ball(joint), digamma(k)) + marginals(in_ball)
    if algorithm == 2 and (sides := n_sides(*variables, *condition)) > 1:
        second = digamma(k) - (sides - 1) / k + marginals(in_rectangle)
        total = np.where(is_copied, total, second)

    variables = [np.max([each, *condition], axis=0) for each in variables]
    for row in np.flatnonzero(class_sizes(joint) == 1):
        sizes = [np.isfinite(variable[row]).sum() + 1 for variable in variables]
        total[row] = lone_term(*sizes, n if given is None else np.isfinite(given[row]).sum() + 1)
    return total


def lone_term(mx, my, mz):
    """For a row alone in its cell: what makes its expected term zero under independence."""
    m = np.arange(1, min(mx, my) + 1)
    chance = hypergeom.pmf(m - 1, mz - 1, mx - 1, my - 1)
    term = digamma(m) + digamma(mz) - digamma(mx) - digamma(my)
    return -(chance[1:] @ term[1:]) / chance[0]


def local_mutual_info(x, y, given=None, k=3, algorithm=1, **metric):
    condition = None if given is None else distances(given, **metric)
    halve = given is not None and has_labels(given) and not (has_labels(x) or has_labels(y))
    return terms([distances(x, **metric), distances(y, **metric)], condition, k, algorithm, halve)


def mutual_info(x, y, **options):
    return local_mutual_info(x, y, **options).mean()


def total_correlation(X, k=3, algorithm=1, **metric):
    variables = [distances(column, **metric) for column in columns_of(X)]
    return terms(variables, None, k, algorithm).mean()


def o_information(X, k=3, **metric):
    """(m - 2) H(all) + the sum of H(column) - H(the others), all at the joint radius."""
    columns = [distances(column, **metric) for column in columns_of(X)]
    radius, _ = radii(np.max(columns, axis=0), k)
    total = (len(columns) - 2) * (digamma(len(radius)) - digamma(k))
    for place, column in enumerate(columns):
        others = np.delete(columns, place, axis=0).max(axis=0)
        total += digamma((others < radius).sum(axis=1) + 1)
        total -= digamma((column < radius).sum(axis=1) + 1)
    return total.mean()


def entropy(x, k=3, norm="max", scale="standard", theiler=0):
    x = np.reshape(x, (len(x), -1))
    n, d = x.shape
    radius, _ = radii(distances(x, scale, norm, theiler), k)
    log_ball = d * np.log(2) if norm == "max" else d / 2 * np.log(np.pi) - gammaln(d / 2 + 1)
    log_units = np.log(x.std(axis=0)).sum() if scale else 0
    return digamma(n) - digamma(k) + log_ball + d * np.log(radius).mean() + log_units
