"""What the tables say: verdicts, crossovers, rankings and comparisons. Nothing here draws."""
