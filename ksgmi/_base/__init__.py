"""How estimates are run: options, the runner, the compiled kernel, threads and progress."""

# First, so that a missing kernel is explained before anything else trips over it.
from . import backend as backend
