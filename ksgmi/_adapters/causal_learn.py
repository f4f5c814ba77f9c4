"""A conditional independence test for causal-learn."""

import hashlib
import traceback
from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

try:
    import causallearn
    from causallearn.utils.cit import CIT_Base, register_ci_test
except ModuleNotFoundError as error:
    message = "register_causal_learn needs causal-learn: pip install causal-learn"
    raise ImportError(message) from error

from .. import _input
from .._base.backend import __version__
from .._base.options import Neighbours, parse_options
from .._base.randomness import Seed, check_permutations, parse_rng
from .._data.failures import require_usable
from .._inference.links import PERMUTATIONS, LinkTest
from .searches import naming, review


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
        _refuse_mvpc()
        super().__init__(data, cache_path)
        self._settings = parse_options({"k": k, "n_threads": n_threads})
        self._permutations, self._rng = check_permutations(permutations), rng
        dataset = review(self._settings, _input.categorical(data, categorical), causallearn)
        require_usable(dataset, range(dataset.n_columns))
        (table,) = dataset.arguments
        self._is_label = table.among(table.labels, slice(None))

        # causal-learn loads a cache whatever test wrote it, and tells large tables apart only by
        # their corners. So each key starts with a digest of all that its p-value depends on.
        digest = hashlib.sha256(table.values(slice(None), ordinal=True).tobytes())
        seed = parse_rng(rng).bit_generator.state
        digest.update(repr((__version__, k, permutations, seed, sorted(table.labels))).encode())
        self._digest = digest.hexdigest()[:16]
        self.check_cache_method_consistent("ksgmi", self._digest)

    def __call__(self, X: int, Y: int, condition_set: Iterable[int] | None = None) -> float:
        """The p-value of two columns' independence, given some others."""
        (x,), (y,), given, name = self.get_formatted_XYZ_and_cachekey(X, Y, condition_set)
        key = f"{self._digest} {name}"
        if key not in self.pvalue_cache:
            parts = (
                _input.categorical(self.data[:, columns], self._is_label[columns])
                for columns in ([x], [y], given)
            )
            with naming("columns", x, y, given):
                test = LinkTest(self._settings, *parts)
            self.pvalue_cache[key], _ = test.permute(parse_rng(self._rng), self._permutations)
        return float(self.pvalue_cache[key])


def _refuse_mvpc() -> None:
    """causal-learn does not tell a test which search it serves, so only the stack can."""
    callers = {frame.f_code.co_name for frame, _ in traceback.walk_stack(None)}
    if callers & {"mvpc_alg", "mvcdnod_alg"}:
        raise ValueError(
            "mvpc=True and mvcdnod=True test every edge again with Fisher's z, which removes the "
            "nonlinear ones. Leave the option out: each of ksgmi's tests skips the rows with gaps"
        )
