"""What every public function has in common: its options' documentation, and its one warning."""

import inspect
import re
import textwrap
from annotationlib import Format
from collections.abc import Callable
from functools import wraps

from .messages import Notes
from .options import BatchOptions, Options

_DESCRIPTIONS = {
    name: (kind, text)
    for options in (Options, BatchOptions)
    for name, kind, text in re.findall(
        r"^(\w+) : (.*)\n((?: .*\n?)+)", inspect.cleandoc(options.__doc__ or ""), re.MULTILINE
    )
}


def entry_point[**Parameters, Result](
    function: Callable[Parameters, Result],
) -> Callable[Parameters, Result]:
    """Make a function public.

    The notes made during a call become one `DataWarning`. A line `{options}` in the docstring
    becomes the description of each shared option that the docstring does not describe itself.
    """
    is_of_series = function.__module__.startswith("ksgmi._series")

    @wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        if is_of_series and "weights" in keywords:
            raise TypeError(
                f"{function.__name__} takes no weights, as the steps of a time series cannot be "
                "resampled one by one. To leave some out, make them NaN"
            )
        with Notes():
            return function(*arguments, **keywords)

    call.__doc__ = _describe_options(inspect.cleandoc(function.__doc__ or ""), function)
    return call


def _describe_options(docstring: str, function: Callable[..., object]) -> str:
    entries = [
        f"{name} : {_DESCRIPTIONS[name][0]}\n{textwrap.dedent(_DESCRIPTIONS[name][1]).strip()}"
        for name in inspect.signature(function, annotation_format=Format.FORWARDREF).parameters
        if name in _DESCRIPTIONS and f"\n{name} : " not in docstring
    ]
    return docstring.replace("{options}", "\n".join(e.replace("\n", "\n    ") for e in entries))
