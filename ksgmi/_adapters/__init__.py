"""Subclasses of other libraries' tests, each importable only with its library."""
