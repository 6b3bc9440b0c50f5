"""The staff side of the shop."""
