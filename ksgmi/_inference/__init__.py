"""Significance, error bars, the choice of k, and time series, on top of the batch kernel."""

from .independence import IndependenceTest, independence_test
from .intervals import ConfidenceInterval, confidence_interval
from .ranking import FeatureRanking, rank_features
from .stability import KStability, k_stability
from .time_series import lagged_mutual_info, transfer_entropy

__all__ = [
    "ConfidenceInterval",
    "FeatureRanking",
    "IndependenceTest",
    "KStability",
    "confidence_interval",
    "independence_test",
    "k_stability",
    "lagged_mutual_info",
    "rank_features",
    "transfer_entropy",
]
