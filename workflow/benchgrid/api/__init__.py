"""The ways in from Python: `race`, `run` and `load`."""
