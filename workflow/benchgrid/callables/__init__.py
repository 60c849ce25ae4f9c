"""Plain Python functions as entrants, on any ordinary objects."""
