"""Information between series whose rows are equal steps of time."""
