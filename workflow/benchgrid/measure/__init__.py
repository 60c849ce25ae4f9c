"""Timing, memory and provenance, and the supervised processes in which they are taken."""
