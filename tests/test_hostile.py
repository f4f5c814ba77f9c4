"""Whatever the values, a call gives a sane number or says why it cannot."""

import os
import warnings
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import ksgmi

HUGE, TINY = np.finfo(float).max, np.finfo(float).smallest_subnormal
EXTREMES = [0.0, -0.0, 1.0, HUGE, -HUGE, TINY, -TINY, 1e-300, 1e300, np.inf, -np.inf, np.nan]

COLUMNS = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.integers(0, 3, n) * 1.0,
    lambda rng, n: np.full(n, rng.choice(EXTREMES)),
    lambda rng, n: rng.choice(EXTREMES, n),
    lambda rng, n: rng.choice(EXTREMES[:9], n),
    lambda rng, n: rng.uniform(-1, 1, n) * HUGE,
    lambda rng, n: rng.integers(-n, n, n) * TINY,
    lambda rng, n: 1 + rng.integers(0, n, n) * 2.0**-52,
    lambda rng, n: rng.choice([-1, 1], n) * 10 ** rng.uniform(-320, 308, n),
    lambda rng, n: np.where(rng.random(n) < 0.1, rng.choice(EXTREMES), rng.normal(size=n)),
    lambda rng, n: np.where(rng.random(n) < 0.1, rng.choice(EXTREMES), rng.poisson(2, n)),
    lambda rng, n: np.arange(n) * 1.0,
    lambda rng, n: rng.integers(0, 3, n).astype(str),
    lambda rng, n: rng.integers(0, n, n).astype(str),
]


@st.composite
def tables(draw):
    n = draw(st.integers(1, 12) | st.sampled_from([31, 64, 130, 600]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = rng.integers(0, n, n) if draw(st.booleans()) else np.arange(n)
    return {name: COLUMNS[draw(st.integers(0, len(COLUMNS) - 1))](rng, n)[rows] for name in "xyz"}


options = st.fixed_dictionaries(
    {},
    optional={
        "k": st.sampled_from([1, 2, 5, 50]),
        "algorithm": st.just(2),
        "scale": st.sampled_from(["standard", None]),
        "norm": st.just("euclidean"),
        "duplicates": st.sampled_from(["keep", "drop"]),
        "theiler": st.integers(1, 3),
    },
)

EXPLANATIONS = (
    "needs more than",
    "too few rows",
    "is all missing",
    "is an identifier",
    "infinite value",
    "minus infinity",
    "no published",
    "not available",
    "orders of magnitude",
)

# The variant is the same for all examples, so its fixture need not be reset between them.
hostile = settings(
    max_examples=int(os.environ.get("KSGMI_HOSTILE_EXAMPLES", 100)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
pytestmark = pytest.mark.usefixtures("variant")


class Outcomes(Counter):
    @contextmanager
    def unless_explained(self):
        with warnings.catch_warnings(action="ignore", category=ksgmi.DataWarning):
            try:
                yield
                self["scored"] += 1
            except ValueError as error:
                if not any(phrase in str(error) for phrase in EXPLANATIONS):
                    raise
                self["refused"] += 1


def on_hostile_tables(check):
    """Make a test of a check, which also fails if refusing nearly everything would pass it."""

    def test():
        outcomes = Outcomes()

        @hostile
        @given(tables(), options)
        def run(X, options):
            check(X, options, outcomes.unless_explained)

        run()
        assert outcomes["scored"] > outcomes.total() / 8

    return test


@on_hostile_tables
def test_single_estimates_are_finite_symmetric_and_the_mean_of_their_terms(
    X, options, unless_explained
):
    x, y, z = X.values()
    for first, condition in [(x, None), (x, z), ({"x": x, "z": z}, None)]:
        with unless_explained():
            score = ksgmi.mutual_info(first, y, given=condition, **options)
            terms = ksgmi.local_mutual_info(first, y, given=condition, **options)
            assert abs(score) < 20
            assert score == pytest.approx(np.nanmean(terms), abs=1e-12)
            assert score == ksgmi.mutual_info(y, first, given=condition, **options)


@on_hostile_tables
def test_entropy_and_total_correlation_are_finite(X, options, unless_explained):
    for variable in (X, X["x"], {"x": X["x"], "y": X["y"]}):
        for function in (ksgmi.entropy, ksgmi.total_correlation):
            with unless_explained():
                assert np.isfinite(function(variable, **options))


@on_hostile_tables
def test_batches_agree(X, options, unless_explained):
    with unless_explained():
        matrix = ksgmi.mutual_info_matrix(X, **options)
        assert not np.isinf(matrix).any()
        pairs = ksgmi.mutual_info_pairs(X, list(np.ndindex(3, 3)), **options)
        assert_array_equal(pairs, matrix.ravel())
        above = matrix[np.triu_indices(3, 1)]
        assert_array_equal(
            ksgmi.top_pairs(X, 3, **options).scores, -np.sort(-above[above == above])
        )
        assert_array_equal(ksgmi.mutual_info_scores(X, X["z"], **options), matrix[2])
