"""What the supervisor costs while it is idle, and how long it takes to restart a crashed server."""

import json
import os
import signal
import socket
import statistics
import subprocess
import time
from pathlib import Path

import psutil

from acp_bench.llama import LlamaClient
from json_type import Json
from sandbox import MODELS, Sandbox, new_sandbox
from timing import time_ms, wait_for

from . import MIB, cpu_ms

PROFILE = f"""
server.model = '{MODELS}/smol-tools.gguf'
max_tokens = 1
"""
RUNS = 9
IDLE_SECONDS = 30
POLL_SECONDS = 0.01


def measure(binary: Path) -> None:
    with new_sandbox(binary, PROFILE) as sandbox:
        sandbox.run("run", "Hi")
        server_command = psutil.Process(sandbox.status()["pid"]).cmdline()
        restarts = [_restart_ms(sandbox) for _ in range(RUNS)]
        _measure_idle(psutil.Process(sandbox.status()["supervisor_pid"]))
        sandbox.run("stop")
        bare_starts = [_bare_start_ms(server_command) for _ in range(RUNS)]
        print(f"crash to ready: {statistics.median(restarts)} ms; bare start: {statistics.median(bare_starts)} ms")


def _restart_ms(sandbox: Sandbox) -> float:
    took = time_ms(lambda: _crash_server(sandbox))
    # A request is finished between crashes, so that the supervisor does not back off before the next restart.
    sandbox.run("run", "Hi")
    return took


def _crash_server(sandbox: Sandbox) -> None:
    """Kill the server, and wait until its replacement is ready."""
    pid = _status_from_socket(sandbox)["pid"]
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: _is_replaced(sandbox, pid), POLL_SECONDS)


def _is_replaced(sandbox: Sandbox, old_pid: int) -> bool:
    status = _status_from_socket(sandbox)
    return status["state"] == "ready" and status["pid"] != old_pid


def _status_from_socket(sandbox: Sandbox) -> Json:
    """Ask the supervisor directly. Running `status` a hundred times a second would slow the model's load."""
    path = next(sandbox.home.rglob("supervisor.sock"))
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        greeting = json.loads(connection.makefile().readline())
    return greeting["status"]


def _measure_idle(supervisor: psutil.Process) -> None:
    cpu_before = cpu_ms(supervisor)
    time.sleep(IDLE_SECONDS)
    cpu_used = cpu_ms(supervisor) - cpu_before
    memory = supervisor.memory_info().rss / MIB
    print(f"idle supervisor: {memory:.1f} MiB, {cpu_used:.0f} ms of CPU in {IDLE_SECONDS} s")


def _bare_start_ms(command: list[str]) -> float:
    """Time the start of the same server without a supervisor."""
    port = command[command.index("--port") + 1]
    client = LlamaClient(int(port))
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            return time_ms(lambda: wait_for(client.is_healthy, POLL_SECONDS))
        finally:
            server.kill()
