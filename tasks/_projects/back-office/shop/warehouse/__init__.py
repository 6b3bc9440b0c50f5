"""The warehouse side of the shop."""
