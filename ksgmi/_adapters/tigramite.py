"""A conditional independence test for tigramite."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

try:
    from tigramite.independence_tests.independence_tests_base import CondIndTest
except ModuleNotFoundError as error:
    raise ImportError("TigramiteTest needs tigramite: pip install tigramite") from error

from .._base.arrays import Floats
from .._base.options import Neighbours, check_choice, parse_options
from .._inference.links import PERMUTATIONS, LinkTest
from .._inference.permutations import check_permutations
from .._input import categorical


class TigramiteTest(CondIndTest):  # type: ignore[misc]
    """ksgmi's permutation test as the `cond_ind_test` of PCMCI and tigramite's other searches.

    A link's value is its conditional mutual information in nats. Variables that the data frame's
    `data_type` calls discrete are labels.

    Parameters
    ----------
    k : int or "auto", default "auto"
    sig_samples : int, default 199
        The most permutations of a test. Under k="auto", smaller p-values than these can count are
        extrapolated, as in `rank_features`.
    significance : {"shuffle_test", "fixed_thres"}, default "shuffle_test"
    seed : int or None, default 0
    n_threads : int, optional
    **settings
        Further arguments of tigramite's `CondIndTest`, such as `mask_type`.

    Examples
    --------
    >>> import numpy as np
    >>> from tigramite.data_processing import DataFrame
    >>> from tigramite.pcmci import PCMCI
    >>> from ksgmi.causal import TigramiteTest
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> frame = DataFrame(np.column_stack([x, np.roll(x, 2) ** 2 + noise]))
    >>> result = PCMCI(frame, TigramiteTest()).run_pcmci(tau_min=1, tau_max=2, alpha_level=0.01)
    >>> np.argwhere(result["graph"] == "-->").tolist()  # source, target, lag
    [[0, 1, 2]]
    """

    measure = "ksgmi"
    two_sided = False

    def __init__(
        self,
        *,
        k: Neighbours = "auto",
        sig_samples: int = PERMUTATIONS,
        significance: Literal["shuffle_test", "fixed_thres"] = "shuffle_test",
        seed: int | None = 0,
        n_threads: int | None = None,
        **settings: Any,
    ) -> None:
        self._settings = parse_options({"k": k, "n_threads": n_threads})
        self._measured: tuple[Floats, LinkTest] | None = None
        super().__init__(
            seed=seed,
            significance=check_choice("significance", significance, "shuffle_test", "fixed_thres"),
            sig_samples=check_permutations(sig_samples),
            **settings,
        )

    def __getstate__(self) -> dict[str, Any]:
        """Searches copy a test and send it to workers, and the kernel's tables cannot go along."""
        return self.__dict__ | {"_measured": None}

    def get_dependence_measure(
        self, array: Floats, xyz: NDArray[np.integer], data_type: NDArray[Any] | None = None
    ) -> float:
        """The information between the rows that `xyz` marks 0 and 1, given those it marks 2."""
        test = LinkTest(self._settings, *_variables(array, xyz, data_type))
        self._measured = array, test  # the p-value comes next, and shares its regressions
        return test.nats

    def get_shuffle_significance(
        self,
        array: Floats,
        xyz: NDArray[np.integer],
        value: float,
        data_type: NDArray[Any] | None = None,
        return_null_dist: bool = False,
    ) -> float | tuple[float, Floats]:
        """The p-value of `get_dependence_measure`."""
        measured, self._measured = self._measured, None
        if measured is None or measured[0] is not array:
            measured = array, LinkTest(self._settings, *_variables(array, xyz, data_type))
        pvalue, null = measured[1].permute(self.random_state, self.sig_samples)
        return (pvalue, null) if return_null_dist else pvalue


def _variables(
    array: Floats, xyz: NDArray[np.integer], data_type: NDArray[Any] | None
) -> list[Any]:
    is_label = np.zeros(len(array), dtype=bool)
    if data_type is not None:
        is_label[:] = data_type.all(axis=1)
    return [categorical(array[xyz == part].T, is_label[xyz == part]) for part in range(3)]
