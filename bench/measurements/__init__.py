"""The measurements that measure.py runs, one to a module."""

import psutil

import testbed_path  # noqa: F401

MIB = 1 << 20


def cpu_ms(process: psutil.Process) -> float:
    """Return the user and system time that the process itself has used so far."""
    times = process.cpu_times()
    return (times.user + times.system) * 1000
