"""The records that cross the borders between packages, and the files that hold them."""
