"""The measurements that measure.py runs, one to a module."""

from pathlib import Path

import psutil

import testbed_path  # noqa: F401

MIB = 1 << 20


def cpu_ms(process: psutil.Process) -> float:
    """Return the user and system time that the process itself has used so far."""
    times = process.cpu_times()
    return (times.user + times.system) * 1000


def peak_memory_mib(pid: int) -> float:
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith("VmHWM"):
            kibibytes = int(line.split()[1])
            return kibibytes / 1024
    raise ProcessLookupError("the agent has exited")
