"""The marketing side of the shop."""
