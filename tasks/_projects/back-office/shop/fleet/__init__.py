"""The fleet side of the shop."""
