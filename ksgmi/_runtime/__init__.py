"""How estimates are run: options, the runner, the compiled kernel, threads and progress."""
