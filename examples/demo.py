"""Rank the features of the Wisconsin breast cancer table, then find the ones that overlap."""

from time import perf_counter

import numpy as np
from sklearn.datasets import load_breast_cancer

import ksgmi

SHOWN = 8

ksgmi.show_config()

table = load_breast_cancer()
features, names, diagnosis = table.data, table.feature_names, table.target
print(f"\nBreast cancer table: {len(features)} tumours, {len(names)} features")

start = perf_counter()
scores = ksgmi.mutual_info_scores(features, diagnosis)
elapsed = perf_counter() - start

print(f"\nMost informative about the diagnosis ({len(scores)} features in {elapsed * 1e3:.1f} ms)")
print("   nats")
for feature in np.argsort(-scores)[:SHOWN]:
    print(f"  {scores[feature]:.3f}  {names[feature]:<25}{'#' * round(60 * scores[feature])}")

start = perf_counter()
matrix = ksgmi.mutual_info_matrix(features)
elapsed = perf_counter() - start

first, second = np.triu_indices_from(matrix, k=1)
pair_scores = matrix[first, second]
correlations = ksgmi.to_correlation(pair_scores)

print(f"\nMost dependent on each other ({len(pair_scores)} pairs in {elapsed * 1e3:.1f} ms)")
print("   nats  as a correlation")
for pair in np.argsort(-pair_scores)[:SHOWN]:
    label = f"{names[first[pair]]} ~ {names[second[pair]]}"
    print(f"  {pair_scores[pair]:.3f}  {correlations[pair]:.4f}  {label}")
