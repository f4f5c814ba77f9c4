"""ksgmi as the independence test of tigramite's PCMCI and causal-learn's PC.

Each adapter imports its library on first use, so either can be installed alone.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._adapters.tigramite import TigramiteTest

__all__ = ["TigramiteTest", "register_causal_learn"]


# Not lazy imports: help() and inspect resolve those, and would fail without both libraries.
def __getattr__(name: str) -> Any:
    if name != "TigramiteTest":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ._adapters.tigramite import TigramiteTest

    return TigramiteTest


def register_causal_learn(name: str = "ksgmi") -> str:
    """Make ksgmi's permutation test available to causal-learn's searches, such as PC and FCI.

    A search passes on its keywords `permutations`, `rng`, `k` and `n_threads`, and `categorical`,
    which lists the columns that hold labels. Each test leaves out the rows that miss a value.
    `mvpc=True` is refused, because it would test every edge again with a linear test.

    Parameters
    ----------
    name : str, default "ksgmi"
        What to pass as the search's test.

    Returns
    -------
    str
        `name`.

    Examples
    --------
    >>> import numpy as np
    >>> from causallearn.search.ConstraintBased.PC import pc
    >>> from ksgmi.causal import register_causal_learn
    >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 500))
    >>> data = np.column_stack([a, b, a**2 + b + noise])
    >>> result = pc(data, 0.01, register_causal_learn(), show_progress=False)
    >>> sorted(map(str, result.G.get_graph_edges()))
    ['X1 --> X3', 'X2 --> X3']
    """
    from ._adapters.causal_learn import register

    register(name)
    return name
