"""A conditional independence test for causal-learn."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

try:
    from causallearn.utils.cit import CIT_Base, register_ci_test
except ModuleNotFoundError as error:
    message = "register_causal_learn needs causal-learn: pip install causal-learn"
    raise ImportError(message) from error

from .. import _input
from .._inference.links import PERMUTATIONS, score_and_pvalue
from .._inference.permutations import Seed
from .._runtime.options import Neighbours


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
        self._options: dict[str, Any] = {"permutations": permutations, "rng": rng, "k": k}
        self.check_cache_method_consistent("ksgmi", repr((self._options, sorted(table.labels))))
        self._options["n_threads"] = n_threads

    def __call__(self, X: int, Y: int, condition_set: Iterable[int] | None = None) -> float:
        """The p-value of two columns' independence, given some others."""
        *variables, key = self.get_formatted_XYZ_and_cachekey(X, Y, condition_set)
        if key not in self.pvalue_cache:
            x, y, given = (
                _input.categorical(self.data[:, v], self._is_label[v]) for v in variables
            )
            self.pvalue_cache[key] = score_and_pvalue(x, y, given, **self._options)[1]
        return float(self.pvalue_cache[key])
