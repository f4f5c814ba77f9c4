"""Under k="auto" one question gets one answer, and no answer is impossible."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from samples import classes, gaussian, gaussian_information, with_gaps
from scipy import stats

import ksgmi

N = 1000
# Of the difference of two estimates on the same rows: at most that of independent ones at k = 3.
NOISE = 1 / np.sqrt(N)

KINDS = {
    "smooth": lambda a, rng: a,
    "skewed": lambda a, rng: np.exp(2 * a),
    "rounded": lambda a, rng: a.round(1),
    "rating": lambda a, rng: a.round(),
    "zero-inflated": lambda a, rng: np.maximum(a, 0),
    "gappy": lambda a, rng: with_gaps(rng, a),
    "label": lambda a, rng: classes(a, 4),
    "rare flag": lambda a, rng: a > 1.8,
    "vector": lambda a, rng: np.c_[a, rng.normal(size=len(a))],
}
PAIRS = list(combinations_with_replacement(KINDS, 2))


def auto(x, y, **options):
    return ksgmi.mutual_info(x, y, k="auto", duplicates="keep", **options)


def related(rng, kinds, correlation=0.7):
    columns = gaussian(rng, N, len(kinds), correlation).T
    return [KINDS[kind](a, rng) for kind, a in zip(kinds, columns, strict=True)]


def side_by_side(x, y):
    return dict(enumerate([*np.atleast_2d(x.T), *np.atleast_2d(y.T)]))


@pytest.mark.parametrize("kind", KINDS)
def test_every_route_gives_the_same_score(rng, kind):
    x, y, z = related(rng, [kind, "smooth", "smooth"])
    options = {"k": "auto", "duplicates": "keep", "nan_policy": "omit"}
    for given in None, z:
        routes = [
            auto(y, x, given=given),
            auto(x, y, given=given, theiler="auto"),
            ksgmi.lagged_mutual_info(x, y, 0, given=given, **options),
            ksgmi.mutual_info_scores({"x": x}, y, given=given, **options)[0],
            ksgmi.rank_features({"x": x}, y, given=given, permutations=19, **options).scores[0],
            ksgmi.independence_test(x, y, given=given, permutations=19, **options).statistic,
            ksgmi.select_features({"x": x}, y, 1, given=given, **options).gains[0],
        ]
        assert routes == pytest.approx([auto(x, y, given=given)] * len(routes), abs=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_transfer_entropy_is_a_conditional_score(rng, kind):
    x, y = related(rng, [kind, "smooth"], 0.3)
    y = np.roll(y, 1)
    assert ksgmi.transfer_entropy(x, y) == pytest.approx(
        auto(x[:-1], y[1:], given=y[:-1]), abs=1e-6
    )


@pytest.mark.parametrize("kinds", PAIRS, ids=" and ".join)
def test_a_constant_or_unrelated_condition_changes_little(rng, kinds):
    x, y = related(rng, kinds)
    alone = auto(x, y)
    assert auto(x, y, given=np.ones(N)) == alone
    other = rng.normal(size=N) if len(kinds[0]) % 2 else rng.choice(["a", "b", "c"], N)
    assert auto(x, y, given=other) == pytest.approx(alone, abs=2 * NOISE)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("target", ["smooth", "label"])
def test_the_chain_rule_holds(rng, kind, target):
    a, b, noise = rng.normal(size=(3, N))
    x, z, y = KINDS[kind](a + b / 2, rng), b, KINDS[target](a + b + noise, rng)
    present = ~np.isnan(x) if kind == "gappy" else slice(None)
    x, z, y = x[present], z[present], y[present]
    parts = auto(z, y) + auto(x, y, given=z)
    assert parts == pytest.approx(auto(side_by_side(x, z), y), abs=3 * NOISE)


@pytest.mark.parametrize("kind", ["rounded", "rating", "label", "rare flag"])
@pytest.mark.parametrize("width", [1, 2])
def test_no_score_exceeds_the_entropy_of_a_discrete_side(rng, kind, width):
    a, z = gaussian(rng, N, 2).T
    x = np.column_stack([KINDS[kind](each, rng) for each in [a, a[::-1]][:width]])
    counts = np.unique(x, axis=0, return_counts=True)[1]
    # Frequencies miss about half a nat for each class in a row, and more if most are seen once.
    bound = stats.entropy(counts) + 1.5 * len(counts) / N
    for other in x, np.c_[a, a[::-1]]:
        for given in None, z, z > 0:
            assert auto(x, other, given=given) <= bound


@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize("has_condition", [False, True])
def test_one_more_row_changes_little(rng, width, has_condition):
    (x, noise), z = rng.normal(size=(2, 105, width)), rng.normal(size=105)
    for first in 27, 58, 97:  # around the sizes from which models count in part, and in full
        scores = [
            auto(x[:n], (x + noise / 100)[:n], given=z[:n] if has_condition else None)
            for n in range(first, first + 5)
        ]
        assert np.median(np.abs(np.diff(scores))) < 0.4 * width
        assert np.ptp(scores) < 0.3 * width * gaussian_information(0.99995) + 0.2


def test_a_weak_pair_is_not_overstated(rng):
    scores = [auto(*gaussian(rng, N, correlation=0.3).T) for _ in range(100)]
    assert np.mean(scores) == pytest.approx(gaussian_information(0.3), abs=5 * stats.sem(scores))


def test_gains_are_conditional_scores(rng):
    X = rng.normal(size=(N, 8))
    X[:, 1] = X[:, 1].round()
    y = X[:, 0] ** 2 + X[:, 1] + 2 * X[:, 2] * X[:, 3] + rng.normal(size=N)
    chosen = ksgmi.select_features(X, y, 5)
    assert set(chosen.features[:4]) == {0, 1, 2, 3}
    for step, feature in enumerate(chosen.features):
        expected = auto(X[:, feature], y, given=X[:, chosen.features[:step]])
        assert chosen.gains[step] == pytest.approx(expected, abs=1e-5)
