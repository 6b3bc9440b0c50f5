"""Plays the tasks in `tasks/` with one agent against one server."""
