"""The billing side of the shop."""
