"""The lending desk."""
