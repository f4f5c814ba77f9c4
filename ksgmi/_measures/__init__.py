"""The functions that return an amount of information."""
