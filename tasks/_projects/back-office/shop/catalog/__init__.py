"""The catalog side of the shop."""
