"""How a framework computes. Nothing here knows a timer."""
