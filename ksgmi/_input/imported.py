"""Recognising the types of optional libraries without importing them."""

import sys


def is_instance(value: object, module: str, *classes: str) -> bool:
    """Tell whether `value` is one of `module`'s `classes`, as it cannot be before the import."""
    library = sys.modules.get(module)
    return library is not None and isinstance(
        value, tuple(getattr(library, name) for name in classes)
    )
