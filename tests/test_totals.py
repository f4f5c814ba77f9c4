"""Counts that were divided by their row's total are decided on given that total."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from samples import TIE_FREE
from scipy import sparse
from test_units import NATURAL

import ksgmi
from ksgmi._base.options import parse_options
from ksgmi._data.dataset import read
from ksgmi._data.totals import with_shared_total
from ksgmi.sklearn import MutualInfoSelector

TOLD = "divided by a total"
ALPHA = 0.001


def cells(rng, n_genes=12, rates=(0.3, 3), activity=0.0, n=1000):
    """Quotients of some genes' counts, and the totals over those and many more."""
    depth = rng.lognormal(0, 0.5, (n, 1))
    counts = rng.poisson(depth * rng.uniform(*rates, n_genes) * np.exp(activity))
    total = counts.sum(axis=1) + rng.poisson(3000 * depth[:, 0])
    return counts / total[:, None], total


def found_total(X, **data):
    dataset = read(parse_options({}), X=X, **data)
    found = with_shared_total(dataset)
    return None if found is dataset else found.arguments[-1].values(slice(None), False)[:, -1]


FORMS = {
    "shares": lambda X: X,
    "log1p": lambda X: np.log1p(1e4 * X),
    "single precision": lambda X: np.log1p(np.float32(1e6) * X.astype(np.float32)),
    "base 2": lambda X: np.log2(1 + 777.7 * X),
    "sparse": lambda X: sparse.csr_array(np.log1p(1e4 * X)),
    "frame with more": lambda X: pd.DataFrame(np.log1p(1e4 * X)).assign(
        batch="a", age=np.linspace(0, 1, len(X)), row=np.arange(len(X))
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("n_genes", "rates"), [(30, (0.3, 3)), (30, (20, 60)), (900, (0, 0.05))])
def test_the_total_is_recovered(rng, form, n_genes, rates):
    X, total = cells(rng, n_genes, rates)
    errors = found_total(FORMS[form](X)) - np.log(total)
    assert np.mean(np.abs(errors - np.median(errors)) < 1e-4) > 0.95


HONEST = {name: make for name, make in (NATURAL | TIE_FREE).items() if "counts per" not in name}
HONEST |= {
    "copied columns": lambda rng, n, d: rng.random((n, 1)) * np.arange(d + 1).clip(min=1),
    "an amount times flags": lambda rng, n, d: rng.random((n, 1)) * rng.integers(2, size=(n, d)),
    "a price and its multiples": lambda rng, n, d: (
        rng.random((n, 1)) * np.c_[np.ones(n), rng.poisson(2, (n, d))]
    ),
    "doses": lambda rng, n, d: 2.0 ** rng.integers(-6, 2, (n, d)),
    "often unchanged": lambda rng, n, d: np.exp(
        (rng.normal(size=(n, d)) * (rng.random((n, d)) < 0.5)).cumsum(axis=1) + rng.random((n, 1))
    ),
    "counts over one total": lambda rng, n, d: np.log1p(rng.poisson(2, (n, d)) / 7),
}


@pytest.mark.parametrize("kind", HONEST)
def test_other_tables_have_no_total(rng, kind):
    for n in (60, 2000):
        for d in (2, 3, 10):
            assert found_total(np.abs(HONEST[kind](rng, n, d))) is None


@pytest.mark.parametrize(("n_genes", "rates"), [(12, (0.3, 3)), (2, (0.3, 3)), (4, (0.1, 0.5))])
def test_unrelated_genes_make_no_pairs_even_if_rows_are_all_zero(rng, n_genes, rates):
    X = np.log1p(1e4 * cells(rng, n_genes, rates)[0])
    with pytest.warns(ksgmi.DataWarning, match=TOLD) as caught:
        assert not len(ksgmi.rank_pairs(X, alpha=ALPHA))
    assert len(caught) == 1
    assert len(ksgmi.rank_pairs(X, alpha=ALPHA, duplicates="keep"))


def test_related_genes_are_found_by_every_decision(rng):
    activity = 0.7 * rng.normal(size=(1000, 1)) * (np.arange(12) < 2)
    X = np.log1p(1e4 * cells(rng, activity=activity)[0])
    with pytest.warns(ksgmi.DataWarning, match=TOLD):
        pairs = ksgmi.rank_pairs(sparse.csr_array(X), alpha=ALPHA)
    assert [*pairs.first, *pairs.second] == [0, 1]
    with pytest.warns(ksgmi.DataWarning, match=TOLD):
        ranking = ksgmi.rank_features(X[:, 1:], X[:, 0])
    assert ranking.features[0] == 0
    assert ranking.qvalues[1] > ALPHA
    with pytest.warns(ksgmi.DataWarning, match=TOLD):
        selector = MutualInfoSelector(alpha=ALPHA).fit(X[:, 1:], X[:, 0])
    assert selector.selection_.positions[0] == 0
    assert len(selector.scores_) == 11


def test_another_target_is_given_the_total_only_if_it_follows_it(rng):
    X, total = cells(rng)
    assert found_total(X, y=np.arange(1000) % 2) is None
    assert found_total(X, y=total * rng.lognormal(0, 0.5, 1000) > 3000) is not None
    assert found_total(X, y=total) is None


def test_the_total_joins_other_conditions_but_is_not_given_twice(rng):
    X, total = cells(rng, 5)
    given = {"batch": rng.choice(["a", "b"], 1000), "age": rng.random(1000)}
    assert_array_equal(found_total(X, given=given), found_total(X))
    assert found_total(X, given=given | {"depth": np.log(total)}) is None
    with pytest.warns(ksgmi.DataWarning, match=TOLD):
        assert not len(ksgmi.rank_pairs(X, given=given, groups=np.arange(1000) // 2, alpha=ALPHA))
