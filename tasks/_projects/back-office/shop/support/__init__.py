"""The support side of the shop."""
