"""Rows that belong together count as one, and rows that are equal by chance all stay."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from samples import TIED, gaussian, with_gaps
from scipy import sparse
from scipy.special import expit

import ksgmi

LOGISTIC = 0.231  # a standard normal x against a coin of chance expit(2x)


def coin(rng, x):
    return rng.random(len(x)) < expit(2 * x)


def _orders(rng, n, d):
    quantity, price = rng.integers(1, 80, (2, n))
    return np.c_[quantity, price, quantity * price, quantity + price, quantity - price][:, :d]


def _prices(rng, n, d):
    price, heap = np.exp(3.5 + 0.7 * gaussian(rng, n, d)), rng.random((n, d))
    return np.select([heap < 0.4, heap < 0.6], [price // 1 + 0.99, price // 5 * 5], price.round(2))


def _ratios(rng, n, d):
    trials = 1 + rng.poisson(20, (n, d))
    hits = rng.binomial(trials, expit(gaussian(rng, n, d)))
    return np.c_[hits[:, :-1] / trials[:, :-1], trials[:, 0]]


def _per_depth(rng, n, d):
    size = np.exp(0.4 * rng.normal(size=(n, 1)))
    return np.log1p(1e4 * rng.poisson(size / 2, (n, d)) / (1 + rng.poisson(300 * size)))


def _per_total(rng, n, d):
    counts = rng.poisson(np.exp(rng.normal(size=(n, 1)) / 2 + rng.normal(size=3 * d)) / 2)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _circle(rng, n, d):
    angle = rng.integers(40 * d * d, size=n) / 20
    return np.c_[np.sin(angle), np.cos(angle)]


def _waves(rng, n, d):
    x = (2 * rng.normal(size=n)).round(2)
    return np.c_[np.sin(x), x, np.cos(x), np.exp(x), x**3][:, :d]


def _calendar(rng, n, d):
    day = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 1000, n), "D")
    return np.c_[day.asi8, day.day_of_week, day.month, day.day, day.day_of_year][:, :d].astype(
        float
    )


NATURAL = TIED | {
    "heaped prices": _prices,
    "ratios of counts": _ratios,
    "counts per depth": _per_depth,
    "counts per their own total": _per_total,
    "sine and cosine": _circle,
    "price and its band": lambda rng, n, d: np.c_[price := _prices(rng, n, 1), price > 20],
    "related answers": lambda rng, n, d: (
        (3 + 1.3 * gaussian(rng, n, 4 * d, 0.8)).round().clip(1, 5)
    ),
    "functions of a rounded column": _waves,
    "calendar": _calendar,
    "orders": _orders,
    "differences of decimals": lambda rng, n, d: np.diff(
        (20 + gaussian(rng, n, d + 1)).round(1).astype(np.float32)
    ),
    "quantity and total": lambda rng, n, d: _orders(rng, n, 3)[:, ::2],
    "log counts": lambda rng, n, d: np.log1p(rng.poisson(np.exp(4 + gaussian(rng, n, d, 0.95)))),
    "single precision": lambda rng, n, d: (1000 + gaussian(rng, n, d)).astype(np.float32),
    "one-hot": lambda rng, n, d: np.hstack(np.eye(9)[rng.integers(0, 9, (d, n))]),
    "rounded and correlated": lambda rng, n, d: gaussian(rng, n, d, 0.999).round(1),
    "rounded and all but equal": lambda rng, n, d: gaussian(rng, n, d, 0.99999).round(2),
    "skewed and correlated": lambda rng, n, d: np.exp(3 + gaussian(rng, n, d, 0.99)).round(),
    "powers of a rounded column": lambda rng, n, d: (
        gaussian(rng, n, 1).round(2) ** np.r_[1 : d + 1]
    ),
    "zero-inflated counts": lambda rng, n, d: rng.poisson(99, (n, d)) * (rng.random((n, 1)) < 0.3),
    "sparse counts": lambda rng, n, d: rng.geometric(0.02, (n, d)) * (rng.random((n, d)) < 0.1),
    "survey": lambda rng, n, d: rng.integers(1, 6, (n, 3 * d)),
    "half rounded": lambda rng, n, d: np.where(
        rng.random((n, 1)) < 0.5, t := gaussian(rng, n, d), t.round(1)
    ),
    "half missing": lambda rng, n, d: with_gaps(rng, gaussian(rng, n, d).round(2), 0.5),
}


def assert_nothing_is_dropped(X):
    pair = [(0, 1)]
    assert ksgmi.mutual_info_pairs(X, pair) == ksgmi.mutual_info_pairs(X, pair, duplicates="keep")


@pytest.mark.parametrize("kind", NATURAL)
def test_natural_ties_stay(rng, kind):
    for n in (60, 200, 500, 3000, 20_000):
        for d in (2, 3, 5):
            assert_nothing_is_dropped(NATURAL[kind](rng, n, d))


def _weighted(rng, X):
    return X @ rng.uniform(0.2, 1, X.shape[1])


DERIVED = {
    "weighted sum": _weighted,
    "product of powers": lambda rng, X: (X ** rng.uniform(0.3, 2, X.shape[1])).prod(axis=1),
    "any function": lambda rng, X: np.sin(1000 * _weighted(rng, X)),
    "two rounded sums": lambda rng, X: np.c_[_weighted(rng, X), _weighted(rng, X)].round(1),
    "a sum beside noise": lambda rng, X: np.c_[_weighted(rng, X), rng.normal(size=len(X))],
    "several summaries": lambda rng, X: np.c_[
        _weighted(rng, X), X.prod(axis=1), X.std(axis=1), X.max(axis=1), X.sum(axis=1) % 2
    ],
}


@pytest.mark.filterwarnings("ignore:Scored as numbers")
@pytest.mark.parametrize("correlation", [0, 0.8])
@pytest.mark.parametrize("kind", DERIVED)
def test_a_function_of_ratings_is_no_sign_of_copies(rng, kind, correlation):
    for n in (1000, 5000):
        for d, top in [(2, 7), (2, 40), (3, 5), (3, 10), (4, 5), (5, 3), (7, 2), (12, 2)]:
            X = ((top + 1) / 2 + top / 4 * gaussian(rng, n, d, correlation)).round().clip(1, top)
            assert_nothing_is_dropped(np.c_[X, DERIVED[kind](rng, X)])


@pytest.mark.parametrize("n", [200, 1000, 5000])
def test_one_hot_labels_stay_beside_their_weighted_sum(rng, n):
    for d, n_classes in [(2, 25), (3, 12), (5, 4)]:
        X = np.hstack(np.eye(n_classes)[rng.integers(n_classes, size=(d, n))])
        assert_nothing_is_dropped(X)
        assert_nothing_is_dropped(np.c_[X, _weighted(rng, X)])


@pytest.mark.filterwarnings("ignore:Values repeat")
@pytest.mark.parametrize("n", [1000, 5000])
def test_gaps_do_not_turn_a_sum_of_ratings_into_copies(rng, n):
    X = rng.integers(1, 6, (n, 3))
    assert_nothing_is_dropped(with_gaps(rng, np.c_[X, _weighted(rng, X)], 0.05))


@pytest.mark.parametrize("d", [3, 4])
def test_sums_of_ratings_stay_without_the_ratings(rng, d):
    X = rng.integers(1, 6, (2000, d))
    assert_nothing_is_dropped(np.c_[_weighted(rng, X), _weighted(rng, X)])


@pytest.mark.parametrize("n_classes", [1, 3])
def test_a_join_of_one_rounded_column_and_some_classes_is_found(rng, n_classes):
    customers = np.c_[rng.lognormal(10, 0.5, 200).round(), rng.integers(3, size=(200, n_classes))]
    with pytest.warns(ksgmi.DataWarning, match="units, as after a join"):
        ksgmi.mutual_info_matrix(np.c_[customers.repeat(6, axis=0), rng.normal(size=1200)])


@pytest.mark.filterwarnings("ignore:Values repeat")
@pytest.mark.parametrize("n", [500, 3000])
def test_a_sum_of_ratings_stays_beside_only_some_of_them(rng, n):
    X = rng.integers(1, 6, (n, 4))
    assert_nothing_is_dropped(np.c_[X @ [0.37, 1.13, 2.71, 0.59], X[:, :3]])


@pytest.mark.filterwarnings("ignore::ksgmi.DataWarning")
@pytest.mark.parametrize("n", [50, 64, 130])
def test_a_repeated_column_does_not_change_the_verdict(rng, n):
    X = np.c_[rng.normal(size=n), rng.integers(3, size=n) * 1.0][rng.integers(n, size=n)]
    assert_array_equal(ksgmi.mutual_info_scores(X, X[:, 0]), ksgmi.mutual_info_matrix(X)[0])


def test_a_derived_column_does_not_hide_copies(rng):
    X = rng.integers(1, 6, (1000, 12))
    X = np.c_[X, _weighted(rng, X)]
    with pytest.warns(ksgmi.DataWarning, match="Dropped 100. of 2000"):
        ksgmi.mutual_info_matrix(np.vstack([X, X]))


COPIED = {
    "continuous": lambda rng, n: gaussian(rng, n, 2),
    "continuous and close": lambda rng, n: gaussian(rng, n, 2, 0.9999),
    "rounded": lambda rng, n: gaussian(rng, n, 6).round(2),
    "with gaps": lambda rng, n: with_gaps(rng, gaussian(rng, n, 6), 0.05),
    "with flags": lambda rng, n: np.c_[gaussian(rng, n, 3).round(3), rng.integers(0, 2, (n, 20))],
}


@pytest.mark.parametrize("n", [200, 3000])
@pytest.mark.parametrize("kind", COPIED)
def test_copied_records_count_once(rng, kind, n):
    X = COPIED[kind](rng, n)
    for copies in (X[: n // 20], X[rng.integers(0, n, n)], np.tile(X, (4, 1))):
        message = f"Dropped {len(copies)} of {n + len(copies)} rows"
        with pytest.warns(ksgmi.DataWarning, match=message) as caught:
            matrix = ksgmi.mutual_info_matrix(np.vstack([X, copies]))
        assert_array_equal(matrix, ksgmi.mutual_info_matrix(X))
        assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("n", [200, 3000])
def test_many_coarse_columns_reveal_a_bootstrap(rng, n):
    X, rows = rng.poisson(5, (n, 20)), rng.integers(0, n, n)
    with pytest.warns(ksgmi.DataWarning, match=f"Dropped {n - len(set(rows))} of"):
        ksgmi.mutual_info_scores(X[rows], coin(rng, X[:, 0] - 5)[rows])


def test_a_shared_zero_stays_when_copies_go(rng):
    X = rng.exponential(size=(1000, 3)) * (rng.random((1000, 1)) < 0.5)
    copies = X[X[:, 0] > 0][:100]
    with pytest.warns(ksgmi.DataWarning, match="Dropped 100 of 1100 rows"):
        ksgmi.mutual_info_matrix(np.vstack([X, copies]))


def test_copies_are_found_in_zero_inflated_columns(rng):
    X = TIED["zero-inflated"](rng, 1000, 5)
    with pytest.warns(ksgmi.DataWarning, match="Dropped"):
        ksgmi.mutual_info_matrix(X[rng.integers(0, 1000, 1000)])


@pytest.mark.parametrize(
    "call",
    [
        lambda X: ksgmi.mutual_info(X[:, 0], X[:, 1], given=X[:, 2]),
        lambda X: ksgmi.mutual_info_scores(X[:, :1], X[:, 1]),
        lambda X: ksgmi.mutual_info_scores(sparse.csr_array(X[:, 1:]), X[:, 0] > 0),
        lambda X: ksgmi.mutual_info_matrix(X[:, :1], X[:, 1:]),
        lambda X: ksgmi.mutual_info_matrix(sparse.csr_array(X)),
        lambda X: ksgmi.mutual_info_pairs(X, [(2, 0)]),
        lambda X: ksgmi.top_pairs(X, 2).scores,
        ksgmi.total_correlation,
    ],
)
def test_every_function_drops_copies(rng, call):
    X = gaussian(rng, 200, 3)
    with pytest.warns(ksgmi.DataWarning, match="Dropped 50 of 250"):
        assert_array_equal(call(np.vstack([X, X[:50]])), call(X))


def test_local_terms_of_copies_are_nan(rng):
    X = gaussian(rng, 200)
    with pytest.warns(ksgmi.DataWarning):
        terms = ksgmi.local_mutual_info(*X.repeat(2, axis=0).T)
    assert_array_equal(terms[::2], ksgmi.local_mutual_info(*X.T))
    assert np.isnan(terms[1::2]).all()


def test_keep_and_drop_are_obeyed_silently(rng):
    x, y = rng.normal(size=(2, 300)).repeat(5, axis=1)
    assert ksgmi.mutual_info(x, y, duplicates="keep") == pytest.approx(np.log(300), abs=0.15)
    X = gaussian(rng, 500).round()
    first_rows = np.sort(np.unique(X, axis=0, return_index=True)[1])
    assert ksgmi.mutual_info(*X.T, duplicates="drop") == ksgmi.mutual_info(*X[first_rows].T)


def test_dropping_too_many_rows_is_explained():
    with pytest.raises(ValueError, match="without its repeated rows, the data has 2"):
        ksgmi.mutual_info([0, 1] * 10, [5, 6] * 10, duplicates="drop")


@pytest.mark.parametrize("n_records", [100, 1000])
@pytest.mark.parametrize("n_copies", [12, 60])
def test_continuous_records_count_once_however_often_they_are_copied(rng, n_records, n_copies):
    x, y = rng.normal(size=(2, n_records))
    with pytest.warns(ksgmi.DataWarning, match=f"Dropped {n_records * (n_copies - 1)} "):
        score = ksgmi.mutual_info(x.repeat(n_copies), y.repeat(n_copies))
    assert score == ksgmi.mutual_info(x, y)


@pytest.mark.parametrize("as_key", [np.asarray, lambda key: key / 10, lambda key: key.astype(str)])
def test_values_looked_up_from_a_common_key_are_no_copies(rng, as_key):
    key = rng.integers(0, 100, 5000)
    price, weight = rng.normal(size=(2, 100))[:, key]
    scores = ksgmi.mutual_info_scores({"price": price, "weight": weight}, as_key(key))
    assert scores == pytest.approx(np.log(100), abs=0.03)


def _customers(rng, n, step):
    income = step * (np.exp(10.5 + 0.5 * rng.normal(size=n)) / step).round()
    return np.c_[income, rng.integers(18, 80, n), rng.integers(0, 5, n)]


ATTRIBUTES = {
    "one column": lambda rng, n: rng.normal(size=(n, 1)),
    "continuous": lambda rng, n: rng.normal(size=(n, 3)),
    "rounded": lambda rng, n: rng.normal(size=(n, 3)).round(2),
    "income, age and region": lambda rng, n: _customers(rng, n, 100),
    "with the key": lambda rng, n: np.c_[rng.normal(size=(n, 2)), np.arange(n)],
    "with gaps": lambda rng, n: with_gaps(rng, rng.normal(size=(n, 4)), 0.1),
    "counts": lambda rng, n: rng.poisson(5, (n, 12)),
    "flags": lambda rng, n: rng.integers(0, 2, (n, 40)),
}
TARGETS = {
    "coin": coin,
    "continuous": lambda rng, effect: effect + rng.normal(size=len(effect)) / 2,
    "all but determined": lambda rng, effect: (effect > 0) ^ (rng.random(len(effect)) < 0.05),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", ATTRIBUTES)
def test_looked_up_noise_scores_nothing(rng, kind, target):
    key = rng.integers(0, 400, 5000)
    X, y = ATTRIBUTES[kind](rng, 400)[key], TARGETS[target](rng, rng.normal(size=400)[key])
    with pytest.warns(ksgmi.DataWarning, match=r"fall into (39\d|400) units"):
        found = ksgmi.mutual_info_scores(X, y)[:2]
    assert found == pytest.approx(ksgmi.mutual_info_scores(X, y, groups=key)[:2], abs=0.03)
    assert found == pytest.approx(0, abs=0.08)


@pytest.mark.filterwarnings("ignore::ksgmi.DataWarning")
def test_a_looked_up_cause_keeps_its_score_and_so_does_the_key(rng):
    key = rng.integers(0, 1000, 30_000)
    cause, noise = rng.normal(size=(2, 1000))[:, key]
    X, y = (
        {"cause": cause, "noise": noise, "key": "id" + key.astype(str).astype(object)},
        coin(rng, cause),
    )
    assert ksgmi.mutual_info_scores(X, y) == pytest.approx([LOGISTIC, 0, LOGISTIC], abs=0.03)


def test_each_of_two_joins_has_its_units_and_other_pairs_keep_their_rows(rng):
    customer, product = rng.integers(0, 1000, 8000), rng.integers(0, 150, 8000)
    orders = gaussian(rng, 8000).round(2)
    X = np.c_[_customers(rng, 1000, 1)[customer], rng.normal(size=(150, 2))[product], orders]
    with pytest.warns(ksgmi.DataWarning, match="into 150 units") as caught:
        matrix = ksgmi.mutual_info_matrix(X)
    assert len(caught) == 1
    assert matrix[0, 1] == pytest.approx(ksgmi.mutual_info(*X.T[:2], groups=customer), abs=0.01)
    assert matrix[3, 4] == ksgmi.mutual_info(*X.T[3:5], groups=product)
    assert matrix[0, 4] == ksgmi.mutual_info(X[:, 0], X[:, 4], groups=product)
    assert matrix[5, 6] == ksgmi.mutual_info(*orders.T, duplicates="keep")


def test_customers_are_found_above_their_orders(rng):
    order, customer = rng.integers(0, 2000, 8000), rng.integers(0, 300, 2000)
    X = np.c_[rng.normal(size=(300, 2))[customer[order]], rng.normal(size=(2000, 2))[order]]
    with pytest.warns(ksgmi.DataWarning):
        matrix = ksgmi.mutual_info_matrix(np.c_[X, rng.random(8000)])
    assert matrix[0, 1] == ksgmi.mutual_info(*X.T[:2], groups=customer[order])
    assert matrix[2, 3] == ksgmi.mutual_info(*X.T[2:], groups=order)


@pytest.mark.parametrize("decimals", [2, 15])
def test_an_oversampled_class_is_no_signal(rng, decimals):
    rows = np.r_[:5000, rng.integers(5000, 5050, 5000)]
    with pytest.warns(ksgmi.DataWarning, match="Dropped"):
        scores = ksgmi.mutual_info_scores(
            rng.normal(size=(5050, 3)).round(decimals)[rows], rows >= 5000
        )
    assert scores == pytest.approx(0, abs=0.01)


def test_a_row_number_does_not_hide_copies(rng):
    X = rng.normal(size=(2000, 2))[rng.integers(0, 2000, 2000)]
    with pytest.warns(ksgmi.DataWarning, match="units"):
        scores = ksgmi.mutual_info_scores(np.c_[X[:, 0], np.arange(2000)], X[:, 1])
    assert scores == pytest.approx(0, abs=0.05)


def test_a_wide_table_has_the_same_units_in_any_container_on_any_threads(rng):
    key = rng.integers(0, 300, 1500)
    X = np.c_[rng.normal(size=(1500, 400)), rng.normal(size=(300, 8))[key]]
    y = rng.normal(size=300)[key] + rng.normal(size=1500)
    expected = np.r_[
        ksgmi.mutual_info_scores(X[:, :400], y), ksgmi.mutual_info_scores(X[:, 400:], y, groups=key)
    ]
    for table, n_threads in [(X, 1), (X, 64), (sparse.csc_array(X), 1)]:
        with pytest.warns(ksgmi.DataWarning, match="units"):
            assert_array_equal(ksgmi.mutual_info_scores(table, y, n_threads=n_threads), expected)


def test_copies_are_found_in_a_wide_sparse_table(rng):
    X = sparse.random_array((500, 3000), density=0.01, rng=rng, format="csr")
    X.data[:] = 1
    y, rows = rng.random(500) < 0.5, np.r_[:500, rng.integers(0, 50, 300)]
    with pytest.warns(ksgmi.DataWarning, match="Dropped 300 of 800"):
        scores = ksgmi.mutual_info_scores(X[rows], y[rows])
    assert_array_equal(scores, ksgmi.mutual_info_scores(X, y))


def test_one_column_of_round_numbers_is_kept_and_told(rng):
    key = rng.integers(0, 300, 5000)
    code, y = rng.integers(0, 10**6, 300)[key], rng.normal(size=300)[key] + rng.normal(size=5000)
    with pytest.warns(ksgmi.DataWarning, match="rounding explains in: x. If they are copies"):
        assert ksgmi.mutual_info(code, y) == ksgmi.mutual_info(code, y, duplicates="keep")


def test_a_coarse_column_against_a_label_of_its_unit_is_told(rng):
    key = rng.integers(0, 300, 5000)
    x, label = rng.normal(size=300).round(2)[key], rng.integers(0, 2, 300)[key]
    with pytest.warns(ksgmi.DataWarning, match="rounding explains in: x"):
        ksgmi.mutual_info(x, label)


@pytest.mark.parametrize("is_named", [False, True])
def test_a_key_tells_nothing_about_a_trait_of_other_units(rng, is_named):
    key = rng.integers(0, 300, 3000)
    cause, noise = rng.normal(size=(2, 300))
    X = {"key": np.char.add("id", key.astype(str)), "cause": cause[key], "noise": noise[key]}
    X["amount"], y = rng.normal(size=3000), coin(rng, cause)[key]
    options = {"groups": key} if is_named else {}
    with nullcontext() if is_named else pytest.warns(ksgmi.DataWarning, match="300 units"):
        assert ksgmi.mutual_info_scores(X, y, **options)[0] == 0
        assert ksgmi.rank_features(X, y, **options).features[0] == "cause"
        assert list(ksgmi.select_features(X, y, **options).features) == ["cause"]


def test_a_forward_filled_series_keeps_its_rows(rng):
    x = rng.normal(size=300).repeat(10)
    y = np.roll(x, 1) + rng.normal(size=3000)
    assert ksgmi.transfer_entropy(x, y) == ksgmi.transfer_entropy(x, y, duplicates="keep")


@pytest.fixture
def visits(rng):
    """Unrelated traits of 200 subjects, whose errors of measurement are related."""
    subject = rng.permutation(4000) // 20
    x, y = (rng.normal(size=(200, 2))[subject] + 0.05 * gaussian(rng, 4000, 2, 0.9)).T
    return x, y, subject


def test_named_units_give_one_value_in_every_function(visits):
    x, y, subject = visits
    X, score = np.c_[x, y], ksgmi.mutual_info(x, y, groups=subject)
    assert abs(score) < 0.1 < 1 < ksgmi.mutual_info(x, y)
    with ThreadPoolExecutor(2) as executor:
        assert ksgmi.mutual_info_scores(x, y, groups=subject, executor=executor) == score
    assert ksgmi.mutual_info(y, x, groups=(-subject).astype(str)) == score
    assert ksgmi.mutual_info(x, y, groups=np.c_[subject // 10, subject % 10]) == score
    assert ksgmi.mutual_info_matrix(X, groups=subject)[0, 1] == score
    assert ksgmi.mutual_info_pairs(X, [(0, 1)], groups=subject) == score
    assert ksgmi.top_pairs(X, 1, groups=subject).scores == score
    assert ksgmi.total_correlation(X, groups=subject) == score
    assert ksgmi.confidence_interval(x, y, groups=subject).estimate == score
    assert ksgmi.k_stability(x, y, groups=subject).scores[0, 0] == score
    terms = ksgmi.local_mutual_info(x, y, groups=subject)
    assert np.nanmean(terms) == pytest.approx(score)
    assert_array_equal(np.flatnonzero(~np.isnan(terms)), pd.Series(subject).drop_duplicates().index)
    assert ksgmi.entropy(X, groups=subject) == pytest.approx(np.log(2 * np.pi * np.e), abs=0.25)


def test_given_the_units_every_row_counts(visits):
    x, y, subject = visits
    within = ksgmi.mutual_info(x, y, given=ksgmi.categorical(subject))
    assert ksgmi.mutual_info(x, y, given=ksgmi.categorical(subject), groups=subject) == within > 0.4


def test_groups_are_aligned_and_rows_without_one_stand_alone(visits):
    x, y, subject = map(pd.Series, visits)
    assert ksgmi.mutual_info(x, y, groups=subject[::-1]) == ksgmi.mutual_info(x, y, groups=subject)
    assert ksgmi.mutual_info(x, y, groups=subject * np.nan) == ksgmi.mutual_info(x, y)


def test_bad_groups_are_refused(visits):
    x, y, subject = visits
    with pytest.raises(ValueError, match="more than 3 units, but groups names 2"):
        ksgmi.mutual_info(x, y, groups=subject % 2)
    with pytest.raises(ValueError, match="groups"):
        ksgmi.mutual_info(x, y, groups=subject[1:])
