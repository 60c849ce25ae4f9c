"""Carrying a schedule out: under Snakemake, or on a host that has none."""
