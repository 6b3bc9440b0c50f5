"""The finance side of the shop."""
