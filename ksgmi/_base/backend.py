"""Loading the kernel that was compiled for this CPU."""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

try:
    _platform = import_module("ksgmi._platform")
except ModuleNotFoundError as error:
    raise ImportError(
        f"ksgmi was imported from {Path(__file__).parents[1]}, which has no compiled kernel. If "
        "that is the source folder, it hides the installed package: run Python from another "
        "directory or with -P, or make an editable install with `make dev`."
    ) from error

from .resources import default_threads

__version__: str = _platform.version

AVAILABLE_VARIANTS: tuple[str, ...] = _platform.runnable_variants()
VARIANT = os.environ.get("KSGMI_VARIANT") or AVAILABLE_VARIANTS[-1]
if VARIANT not in AVAILABLE_VARIANTS:
    raise ImportError(f"KSGMI_VARIANT is {VARIANT!r}, but this CPU runs {AVAILABLE_VARIANTS}")

if TYPE_CHECKING:
    from .. import _core as core
else:
    core = import_module(f"ksgmi._core_{VARIANT}")

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_platform.release_threads)

__all__ = ["__version__", "core", "show_config"]


@overload
def show_config(mode: Literal["stdout"] = ...) -> None: ...
@overload
def show_config(mode: Literal["dicts"]) -> dict[str, Any]: ...
def show_config(mode: str = "stdout") -> dict[str, Any] | None:
    """Print which kernel is in use and on how many threads; `mode="dicts"` returns it instead.

    Set the environment variable `KSGMI_VARIANT` before the import to use a slower variant.

    Examples
    --------
    >>> import ksgmi
    >>> ksgmi.show_config("dicts")["n_threads"] >= 1
    True
    """
    config = {
        "version": __version__,
        "variant": VARIANT,
        "available_variants": AVAILABLE_VARIANTS,
        "openmp": _platform.has_openmp,
        "n_threads": default_threads(),
        "compiler": _platform.compiler,
    }
    if mode == "dicts":
        return config
    if mode != "stdout":
        raise ValueError(f"mode must be 'stdout' or 'dicts', not {mode!r}")
    for name, value in config.items():
        print(f"{name:20}{', '.join(value) if isinstance(value, tuple) else value}")
    return None
