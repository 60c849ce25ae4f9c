"""The software that a worker runs in: building it, entering it, and listing what it holds."""
