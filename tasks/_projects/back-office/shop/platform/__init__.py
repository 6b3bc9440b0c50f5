"""The platform side of the shop."""
