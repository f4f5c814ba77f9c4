from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import with_gaps
from scipy import sparse, stats

import ksgmi


def planted(rng, n_columns, n_related, n_rows=300):
    features, target = rng.normal(size=(n_rows, n_columns)), rng.normal(size=n_rows)
    features[:, :n_related] += target[:, None]
    return features, target


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_the_report_is_sorted_and_named(frame, rng):
    y, noise, other = rng.normal(size=(3, 300))
    columns = {
        "noise": other,
        "id": np.arange(300).astype(str),
        "sign": np.where(y > 0, "up", "down"),
        "close": np.where(np.arange(300) < 50, np.nan, y + noise / 10),
    }
    with pytest.warns(ksgmi.DataWarning, match="'id' of X is an identifier") as caught:
        ranking = ksgmi.rank_features(frame(columns), y, k=3, nan_policy="omit")
    assert len(caught) == 1
    assert ranking.features.tolist() == ["close", "sign", "noise", "id"]
    assert ranking.n_samples[:3].tolist() == [250, 300, 300]
    assert ranking.scores[0] == ksgmi.mutual_info(columns["close"], y)
    assert np.isnan([ranking.scores[3], ranking.pvalues[3], ranking.qvalues[3]]).all()
    np.testing.assert_allclose(
        ranking.qvalues[:3], stats.false_discovery_control(ranking.pvalues[:3])
    )
    assert repr(ranking).splitlines()[1].startswith("close")
    assert ranking.to_frame().shape == (4, 7)


KINDS = {
    "continuous": lambda rng, table: table,
    "rounded": lambda rng, table: table.round(1),
    "rare": lambda rng, table: table > 1.5,
    "mostly missing": lambda rng, table: with_gaps(rng, table, 0.8),
    "labels": lambda rng, table: np.array(list("abcdefghijklmnop"))[(3 * table).astype(int)],
}


@pytest.mark.parametrize("label_target", [False, True])
@pytest.mark.parametrize("options", [{}, {"k": 3, "nan_policy": "omit"}])
def test_every_kind_of_column_gets_its_own_null(label_target, options, rng):
    tables = [pd.DataFrame(make(rng, rng.normal(size=(150, 200)))) for make in KINDS.values()]
    y = rng.normal(size=150)
    ranking = ksgmi.rank_features(
        pd.concat(tables, axis=1, ignore_index=True),
        y > 0 if label_target else y,
        permutations=99,
        **options,
    )
    for number, kind in enumerate(KINDS):
        chosen = ranking.features // 200 == number
        assert np.mean(ranking.pvalues[chosen] <= 0.05) <= 0.1, kind
        assert np.mean(ranking.pvalues[chosen]) == pytest.approx(0.53, abs=0.12), kind
        assert np.mean(ranking.scores[chosen] > ranking.noise_levels[chosen]) <= 0.1, kind


def test_columns_share_a_null_only_if_it_is_the_same(rng):
    x, y = rng.normal(size=(2, 200))
    gaps = np.where(np.arange(200) < 100, np.nan, x)
    table = np.column_stack([x, x[::-1], x.round(), x.round()[::-1], gaps, gaps[::-1]])

    ranking = ksgmi.rank_features(table, y, k=3, nan_policy="omit")
    levels = ranking.noise_levels[ranking.features.argsort()]
    assert (levels[0::2] == levels[1::2]).all()
    assert len(set(levels)) == 3


def test_a_few_chance_ties_need_no_null_of_their_own(rng):
    features, target = planted(rng, 20, 0)
    features[:, 1:] = features[:, 1:].round(4)
    assert len({len(np.unique(column)) for column in features.T}) > 2
    assert len(set(ksgmi.rank_features(features, target, k=3).noise_levels)) == 1
    # They are many if they fill the rows that the target has.
    features[:12, 1], target[12:] = 0, np.nan
    ranking = ksgmi.rank_features(features, target, k=3)
    assert ranking.features[ranking.noise_levels == 0].tolist() == [1]


@pytest.mark.parametrize("permutations", [19, 999])
@pytest.mark.parametrize(("n_columns", "decimals"), [(200, 15), (5000, 15), (60, 1)])
def test_a_single_signal_is_discovered_among_many(n_columns, decimals, permutations, rng):
    features, target = planted(rng, n_columns, 1)
    ranking = ksgmi.rank_features(features.round(decimals), target, permutations=permutations)
    assert ranking.features[0] == 0
    assert 0 < ranking.qvalues[0] <= 0.02
    assert np.sum(ranking.qvalues <= 0.02) == 1


def test_the_false_discovery_rate_holds(rng):
    false_shares, n_found = [], []
    for _ in range(40):
        ranking = ksgmi.rank_features(*planted(rng, 500, 25), rng=rng)
        found = ranking.features[ranking.qvalues <= 0.1]
        false_shares.append(np.mean(found >= 25))
        n_found.append(np.sum(found < 25))
    assert 0.06 < np.mean(false_shares) < 0.125
    assert min(n_found) == 25


def test_pure_noise_rarely_gives_a_discovery(rng):
    best = [ksgmi.rank_features(*planted(rng, 500, 0, 100)).qvalues.min() for _ in range(100)]
    assert np.mean(np.less_equal(best, 0.05)) <= 0.08


def test_results_do_not_depend_on_where_the_work_runs(rng):
    features, target = planted(rng, 30, 2)
    features = np.where(features > 0.5, features, 0)
    expected = ksgmi.rank_features(features, target, n_threads=1).to_frame()
    with ThreadPoolExecutor(2) as executor:
        for table, options in [
            (features, {"n_threads": 3}),
            (features, {"executor": executor}),
            (sparse.csr_array(features), {}),
        ]:
            assert ksgmi.rank_features(table, target, **options).to_frame().equals(expected)


def test_the_base_scales_scores_and_noise_alike(rng):
    features, target = planted(rng, 5, 1)
    nats, bits = (ksgmi.rank_features(features, target, base=base) for base in (np.e, 2))
    np.testing.assert_allclose(bits.noise_levels * np.log(2), nats.noise_levels)
    np.testing.assert_array_equal(bits.pvalues, nats.pvalues)


def test_too_few_permutations_are_refused(rng):
    with pytest.raises(ValueError, match="permutations must be at least 19, not 10"):
        ksgmi.rank_features(*planted(rng, 3, 1), permutations=10)
