"""Plays one task in a scratch copy, and judges the result."""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from task_bench.agents import PORT, Agent
from task_bench.catalog import Task, command_for
from task_bench.confine import Scratch
from task_bench.relay import relaying

BRIDGE = Path(__file__).with_name("bridge.py")
HELPER_SECONDS = 60
COMMIT_ALL = "git init -q && git add -A && git -c user.name=user -c user.email=user@example.org commit -qm Start"


class CannotMeasure(Exception):
    """The fault is in the setup, so it must not count against the agent."""


@dataclass(frozen=True)
class Result:
    name: str
    level: str | None
    passed: bool
    timed_out: bool
    seconds: float
    requests: int


def play(task: Task, agent: Agent, url: str, time_limit: float, logs: Path | None) -> Result:
    with tempfile.TemporaryDirectory(prefix="task-") as folder:
        scratch = Scratch(Path(folder).resolve())
        scratch.create()
        task.copy_project(scratch.project)
        # aider maps only a git repository, so every agent gets one.
        committed = scratch.run(["sh", "-c", COMMIT_ALL], HELPER_SECONDS)
        if committed.returncode != 0:
            raise CannotMeasure(f"cannot run git under bubblewrap: {committed.stderr.strip()}")

        launch = agent.prepare(task.prompt, scratch)
        relay_path = scratch.root / "relay"
        command = [sys.executable, "-I", str(BRIDGE), str(relay_path), str(PORT), *launch.command]
        with relaying(relay_path, url) as relay:
            started_at = time.monotonic()
            try:
                finished = scratch.run(command, time_limit, launch.env, hide=[task.folder.parent])
            except subprocess.TimeoutExpired:
                finished = None
            seconds = time.monotonic() - started_at
        if finished is not None and not relay.chat_requests and not agent.may_decline:
            raise CannotMeasure(f"{agent.program} never asked the model:\n{finished.stdout}{finished.stderr}")

        reply = "" if finished is None else agent.final_reply(finished.stdout, scratch)
        if logs is not None:
            logs.mkdir(parents=True, exist_ok=True)
            (logs / f"{task.name}.requests.jsonl").write_bytes(b"\n".join(relay.chat_requests))
            (logs / f"{task.name}.reply.txt").write_text(reply)
            (logs / f"{task.name}.output.txt").write_text("" if finished is None else finished.stdout + finished.stderr)
        return Result(
            name=task.name,
            level=task.level,
            passed=finished is not None and passes_check(task, scratch, reply),
            timed_out=finished is None,
            seconds=round(seconds, 2),
            requests=len(relay.chat_requests),
        )


def passes_check(task: Task, scratch: Scratch, reply: str) -> bool:
    """The check runs code that the model wrote, so it is confined too."""
    answer = scratch.root / "answer"
    answer.write_text(reply)
    try:
        checked = scratch.run(command_for(task.folder / "check.sh"), HELPER_SECONDS, {"ANSWER": str(answer)})
    except subprocess.TimeoutExpired:
        return False
    return checked.returncode == 0
