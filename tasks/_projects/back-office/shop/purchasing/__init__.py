"""The purchasing side of the shop."""
