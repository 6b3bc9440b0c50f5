"""The shipping side of the shop."""
