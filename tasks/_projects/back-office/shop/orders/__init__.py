"""The orders side of the shop."""
