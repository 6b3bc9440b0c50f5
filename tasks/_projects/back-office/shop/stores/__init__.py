"""The stores side of the shop."""
