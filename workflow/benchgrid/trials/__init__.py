"""A workload bound to a backend: the call to time, and its check. One module for each kind."""
