"""All that runs in a framework's own Python. It needs only NumPy, on Python 3.7 to 3.14."""
