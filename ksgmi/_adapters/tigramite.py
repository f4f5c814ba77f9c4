"""A conditional independence test for tigramite."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

try:
    import tigramite
    from tigramite.independence_tests.independence_tests_base import CondIndTest
except ModuleNotFoundError as error:
    raise ImportError("TigramiteTest needs tigramite: pip install tigramite") from error

from .._base.arrays import Floats
from .._base.messages import Notes
from .._base.options import Neighbours, check_choice, parse_options
from .._base.randomness import check_permutations
from .._inference.links import PERMUTATIONS, LinkTest
from .._input import categorical
from .searches import naming, review

type Nodes = Sequence[tuple[int, int]]
"""Pairs of a variable and a lag."""

# Settings of tigramite's tests that this one cannot honour, and why.
_REFUSED = {
    "recycle_residuals": "the test does not reduce the variables to residuals",
    "sig_blocklength": (
        "the test permutes single rows, so put a series' own past among the conditions, as PCMCI "
        "does, or use ksgmi.independence_test with null='shift'"
    ),
}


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
        Further arguments of tigramite's `CondIndTest`, such as `mask_type`. `sig_blocklength`,
        `recycle_residuals` and `confidence="analytic"` do not apply, and are refused.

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
        for name, reason in _REFUSED.items():
            if settings.get(name):
                raise ValueError(f"{name} is not supported: {reason}")
        check_choice("confidence", settings.get("confidence") or None, None, "bootstrap")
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

    def set_dataframe(self, dataframe: Any) -> None:
        """Take the data of a search, and warn once about what is doubtful in it."""
        super().set_dataframe(dataframe)
        values = _joined(dataframe.values)
        if set(self.mask_type or "") == set("xyz"):  # otherwise some tests see masked values
            values = np.where(_joined(dataframe.mask), np.nan, values)
        types = None if dataframe.data_type is None else _joined(dataframe.data_type).T
        is_label = _is_label(values.T, types)
        if self.confidence and is_label.any():
            raise ValueError(
                "confidence is not supported with discrete variables: tigramite's bootstrap "
                "passes them on as numbers"
            )
        # Under vector_vars, the names are not those of the columns.
        named = dict(zip(dataframe.var_names, values.T, strict=False))
        table = named if len(named) == len(dataframe.var_names) == len(is_label) else values
        review(self._settings, categorical(table, is_label), tigramite)

    def run_test(
        self, X: Nodes, Y: Nodes, Z: Nodes | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        """Test some of the data frame's variables, as `CondIndTest` does."""
        with naming("(variable, lag) pairs", X, Y, Z):
            return super().run_test(X, Y, Z, *args, **kwargs)

    def run_test_raw(self, *args: Any, **kwargs: Any) -> Any:
        """Test arrays, as `CondIndTest` does, and warn about what is doubtful in them."""
        with Notes(through=tigramite):
            return super().run_test_raw(*args, **kwargs)

    def get_dependence_measure_raw(self, *args: Any, **kwargs: Any) -> Any:
        """Like `run_test_raw`, without the p-value."""
        with Notes(through=tigramite):
            return super().get_dependence_measure_raw(*args, **kwargs)

    def get_model_selection_criterion(self, j: int, parents: Nodes, tau_max: int = 0) -> float:
        """Minus what the parents tell about variable `j`. PCMCI chooses `pc_alpha` by this.

        It needs no penalty for their number: a parent that tells nothing lowers the estimate.
        """
        array, xyz, data_type = self.dataframe.construct_array(
            X=[], Y=[(j, 0)], Z=parents, tau_max=tau_max, mask_type=self.mask_type
        )
        if not (xyz == 2).any():
            return 0.0
        nothing, target, causes = _variables(array, xyz, data_type)
        return -LinkTest(self._settings, causes, target, nothing).nats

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
    is_label = _is_label(array, data_type)
    return [categorical(array[xyz == part].T, is_label[xyz == part]) for part in range(3)]


def _is_label(array: Floats, data_type: NDArray[Any] | None) -> NDArray[np.bool_]:
    """For each row of `array`, whether all its values are discrete."""
    return np.zeros(len(array), dtype=bool) if data_type is None else np.all(data_type, axis=1)


def _joined(datasets: dict[Any, NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate([datasets[key] for key in sorted(datasets, key=str)])
