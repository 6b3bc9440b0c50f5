"""The accounts side of the shop."""
