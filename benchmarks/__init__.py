"""Speed targets, measured on a quiet machine. Run each as `python -m benchmarks.NAME`."""
