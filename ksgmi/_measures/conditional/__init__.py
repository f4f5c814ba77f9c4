"""Information given a condition, from what a regression on the condition leaves over."""
