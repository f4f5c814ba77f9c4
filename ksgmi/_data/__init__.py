"""The data of one call: read, screened once, and then never changed."""
