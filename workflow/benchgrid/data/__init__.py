"""Readers of the user's data files: `read(path) -> arrays`, one module for each key of `data:`."""
