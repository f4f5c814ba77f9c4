"""Reading whatever the user passes as columns of floats.

`reading` picks a reader for each argument: `arrays`, `pandas_data`, `arrow_data` or `xarray_data`.
Each returns `Columns`, which converts on demand (`floats`). Columns of differing types are joined
by `tables`, and those without a useful dtype are identified by `objects`, `labels` and `text`.
`blocks` groups columns into vector variables, and `by_name` reads arguments that name columns.
"""

from .columns import Columns
from .marking import categorical
from .reading import TABLES, has_no_columns, read

__all__ = ["TABLES", "Columns", "categorical", "has_no_columns", "read"]
