"""A quick, coarse test of dependence, for noticing things about the data."""

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Levels

N_BINS = 8
# How far a chi-squared must exceed twice its degrees of freedom to be one in a million, or less.
BEYOND_CHANCE = 2 * N_BINS + 24


def bins_of(levels: Levels) -> NDArray[np.int8]:
    """Cut a column into bins of about equal size. Ties stay together, and gaps stay -1."""
    counts = np.bincount(levels + 1)[1:]
    middles = (2 * counts.cumsum() - counts) * N_BINS // max(2 * int(counts.sum()), 1)
    return np.append(middles, -1).astype(np.int8)[levels]


def chi_squared(flags: NDArray[np.bool_], bins: NDArray[np.int8]) -> NDArray[np.float32]:
    """Pearson's statistic of each row of `flags` against each row of `bins`, where that has one.

    A rare flag that meets a rare class would pass for certain. So small bins count as of the usual
    size, and a flag's variance is that of one more row in each bin.
    """
    members = _as_words(bins == np.arange(N_BINS, dtype=np.int8)[:, None, None])[..., None]
    sizes = np.bitwise_count(members).sum(axis=0, dtype=np.float32)
    counts = np.zeros((N_BINS, len(bins), len(flags)), dtype=np.float32)
    # No matrix product, as OpenBLAS ends the process when it is short of memory.
    for of_members, of_flags in zip(members, _as_words(flags), strict=True):
        counts += np.bitwise_count(of_members & of_flags)
    n_rows = sizes.sum(axis=0).clip(min=1)
    shares = counts.sum(axis=0) / n_rows
    counts -= sizes * shares
    weights = 1 / np.maximum(sizes, n_rows / N_BINS)[..., 0]
    squares = np.einsum("ijk,ijk,ij->jk", counts, counts, weights)
    return np.asarray(squares / (shares * (1 - shares) + N_BINS / n_rows)).T


def _as_words(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """Pack the last axis into words of 64 bits, and make it the first."""
    packed = np.zeros((*bits.shape[:-1], -(-bits.shape[-1] // 64) * 8), dtype=np.uint8)
    packed[..., : -(-bits.shape[-1] // 8)] = np.packbits(bits, axis=-1)
    return np.moveaxis(packed.view(np.uint64), -1, 0).copy()
