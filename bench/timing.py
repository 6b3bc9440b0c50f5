"""Waiting for a condition, and timing a piece of work."""

import statistics
import time
from collections.abc import Callable
from typing import TypeVar

WAIT_SECONDS = 180

T = TypeVar("T")


def wait_for(check: Callable[[], T | None], pause: float = 0.005) -> T:
    """Call `check` every `pause` seconds until it gives a true value, and return that value."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        found = check()
        if found:
            return found
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {WAIT_SECONDS} s in vain")
        time.sleep(pause)


def time_ms(work: Callable[[], object], runs: int = 1) -> float:
    """Return how many milliseconds `work` takes, as the median of `runs`."""
    times = []
    for _ in range(runs):
        started_at = time.perf_counter()
        work()
        times.append((time.perf_counter() - started_at) * 1000)
    return round(statistics.median(times), 1)
