"""From a job to its estimates. Every question is I(x; y | z) on some rows of a table.

    estimate
      |
      +-- an integer k: the kernel, under theiler="auto" with a window for each task (windows)
      |
      +-- k="auto": the best of several views, by the kernel's rule in `evidence.pxi`
            |
            +-- two columns (pairs): the kernel computes their views in one pass, for a whole batch
            |
            +-- vectors or a condition (general): the condition's residuals of x and y are compared
                  by correlations of their terms, profiles and a table of counts (moments),
                  and by nearest neighbours (neighbours)

Where either finds much, the model views look for more: curves for two columns (curves), and
held-out mixtures for more (vectors). Rearrangements go without those, which would take too long.

A *view* is an estimate that can miss dependence but not invent it. Its *evidence* is on the scale
of a chi-squared of one degree.
"""

from .dispatch import estimate, estimate_series

__all__ = ["estimate", "estimate_series"]
