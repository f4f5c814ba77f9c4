"""Significance, error bars, the choice of k, and time series, on top of the batch kernel."""

from .ranking import FeatureRanking
from .stability import KStability

__all__ = ["FeatureRanking", "KStability"]
