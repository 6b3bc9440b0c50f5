"""Makes tasks for `do-something eval` from other people's code."""
