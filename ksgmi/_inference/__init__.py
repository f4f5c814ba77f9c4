"""Significance, error bars and the choice of k, on top of the batch kernel."""

from .independence import IndependenceTest, independence_test
from .intervals import ConfidenceInterval, confidence_interval
from .pairs import PairRanking, rank_pairs
from .ranking import FeatureRanking, rank_features
from .stability import KStability, k_stability

__all__ = [
    "ConfidenceInterval",
    "FeatureRanking",
    "IndependenceTest",
    "KStability",
    "PairRanking",
    "confidence_interval",
    "independence_test",
    "k_stability",
    "rank_features",
    "rank_pairs",
]
