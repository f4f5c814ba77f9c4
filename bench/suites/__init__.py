"""One module per suite: its docstring heads the section, and `run(effort)` yields the tables."""
