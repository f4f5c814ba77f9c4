"""Random tables of shape (n, d) whose columns depend on each other."""

import math

import numpy as np
from scipy.signal import lfilter
from scipy.stats import binom


def gaussian(rng, n, d=2, correlation=0.5):
    shared = rng.normal(size=(n, 1))
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.normal(size=(n, d))


def gaussian_information(correlation):
    return -np.log(1 - correlation**2) / 2


def classes(values, count):
    """Text labels for equally frequent ranges of the values."""
    edges = np.quantile(values, np.arange(1, count) / count)
    return np.digitize(values, edges).astype(str)


def with_gaps(rng, table, share=0.1):
    return np.where(rng.random(table.shape) < share, np.nan, table)


def mixed(rng, n):
    """A dict with one column of each kind that takes its own path through the kernel."""
    a, b, c, d, e, f, g, h = gaussian(rng, n, 8).T
    return {
        "smooth": a,
        "skewed": np.exp(3 * b),
        "rounded": c.round(1),
        "rating": d.round(),
        "zero_inflated": np.maximum(e, 0),
        "gappy": with_gaps(rng, f),
        "label": classes(g, 4),
        "flag": h > 0,
    }


def _ring(rng, n, d):
    angles = rng.uniform(0, 2 * np.pi, (n, 1)) + np.linspace(0, np.pi, d, endpoint=False)
    return np.cos(angles) + rng.normal(scale=0.01, size=(n, d))


def _clusters(rng, n, d):
    return 1e3 * rng.normal(size=(5, d))[rng.integers(0, 5, n)] + gaussian(rng, n, d)


TIE_FREE = {
    "gaussian": gaussian,
    "heavy tails": lambda rng, n, d: gaussian(rng, n, d) / np.abs(rng.normal(size=(n, d))),
    "unlike units": lambda rng, n, d: gaussian(rng, n, d) * np.geomspace(1e-3, 1e3, d),
    "nearly functional": lambda rng, n, d: gaussian(rng, n, d, 1 - 1e-6),
    "ring": _ring,
    "clusters": _clusters,
    "sorted": lambda rng, n, d: (table := gaussian(rng, n, d))[table[:, 0].argsort()],
}

TIED = {
    "rounded to 0.01": lambda rng, n, d: gaussian(rng, n, d).round(2),
    "rounded to 0.1": lambda rng, n, d: gaussian(rng, n, d).round(1),
    "rounded and close": lambda rng, n, d: gaussian(rng, n, d, 0.9999).round(2),
    "first rounded": lambda rng, n, d: np.where(np.arange(d), t := gaussian(rng, n, d), t.round()),
    "binary": lambda rng, n, d: 1.0 * (gaussian(rng, n, d) > 0),
    "counts": lambda rng, n, d: 1.0 * rng.poisson(np.exp(2 + gaussian(rng, n, d))),
    "zero-inflated": lambda rng, n, d: np.maximum(gaussian(rng, n, d) - 0.5, 0),
    "sparse": lambda rng, n, d: np.maximum(gaussian(rng, n, d) - 2, 0),
    "clipped": lambda rng, n, d: gaussian(rng, n, d).clip(-1, 1),
}


def autoregressive(rng, phi, shape=2000):
    """Stationary AR(1) series of unit variance, along the first axis."""
    steps = rng.normal(size=shape)
    steps[1:] *= math.sqrt(1 - phi**2)
    return lfilter([1], [1, -phi], steps, axis=0)


def most_rejections(count, level=0.05):
    """So many of some true nulls are rejected, or fewer, in all but one of 10,000 samples."""
    return binom.isf(1e-4, count, level)
