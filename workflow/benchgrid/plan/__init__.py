"""From a config to cells, and from cells to the jobs that are still to be done."""
