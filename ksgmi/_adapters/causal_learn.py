"""A conditional independence test for causal-learn."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

try:
    from causallearn.utils.cit import CIT_Base, register_ci_test
except ModuleNotFoundError as error:
    message = "register_causal_learn needs causal-learn: pip install causal-learn"
    raise ImportError(message) from error

from .. import _input
from .._base.options import Neighbours, parse_options
from .._inference.links import PERMUTATIONS, LinkTest
from .._inference.permutations import Seed, check_permutations, parse_rng


def register(name: str) -> None:
    register_ci_test(name, CausalLearnTest)


class CausalLearnTest(CIT_Base):  # type: ignore[misc]
    def __init__(
        self,
        data: NDArray[Any],
        *,
        categorical: Iterable[int] = (),
        permutations: int = PERMUTATIONS,
        rng: Seed = 0,
        k: Neighbours = "auto",
        n_threads: int | None = None,
        cache_path: str | None = None,
    ) -> None:
        super().__init__(data, cache_path)
        (table,) = _input.read(data=_input.categorical(data, categorical))
        self._is_label = table.among(table.labels, slice(None))
        self._settings = parse_options({"k": k, "n_threads": n_threads})
        self._permutations, self._rng = check_permutations(permutations), rng
        self.check_cache_method_consistent(
            "ksgmi", repr((k, permutations, rng, sorted(table.labels)))
        )

    def __call__(self, X: int, Y: int, condition_set: Iterable[int] | None = None) -> float:
        """The p-value of two columns' independence, given some others."""
        *variables, key = self.get_formatted_XYZ_and_cachekey(X, Y, condition_set)
        if key not in self.pvalue_cache:
            parts = (_input.categorical(self.data[:, v], self._is_label[v]) for v in variables)
            test = LinkTest(self._settings, *parts)
            self.pvalue_cache[key], _ = test.permute(parse_rng(self._rng), self._permutations)
        return float(self.pvalue_cache[key])
