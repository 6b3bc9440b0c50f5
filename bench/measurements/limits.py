"""The time and memory that oversized input costs an agent, and whether it answers the next prompt."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from completions import Completion
from json_type import Json
from sandbox import Sandbox, new_sandbox
from scripted_model import EventStream, ScriptedModel, call
from timing import time_ms

from . import MIB, peak_memory_mib

MEMORY_CAP = ("prlimit", f"--data={256 * MIB}")
WRITE_FILES = r"""
yes 'a line of a very large file' | head -c 2000000000 > huge
tr -d '\n' < huge | head -c 100000000 > line
head -c 8000000 huge > large
echo needle >> large
cp /bin/sh binary
mkfifo fifo
"""


@dataclass(frozen=True)
class Trial:
    """One oversized input. It comes from the model, as a line on stdin, or attached to the prompt."""

    name: str
    reply: Completion | EventStream | None = None
    stdin_line: bytes | None = None
    attachments: tuple[Json, ...] = ()


def measure(binary: Path) -> None:
    with ScriptedModel() as model, new_sandbox(binary, f"base_url = '{model.url}'") as sandbox:
        subprocess.run(WRITE_FILES, shell=True, cwd=sandbox.project, check=True)
        for trial in _trials():
            _run_trial(trial, sandbox, model)


def _trials() -> list[Trial]:
    endless_event = EventStream([b"data: "] + [b"x" * MIB] * 2000)
    image = {"type": "image", "mimeType": "image/png", "data": "A" * 13_333_332}
    return [
        Trial("a command that prints 1 GB", call("run_shell", command="yes a line of output | head -c 1000000000")),
        Trial("a 2 GB file", call("read_file", path="huge", line=20_000_000)),
        Trial("a line of 100 MB", call("read_file", path="line")),
        Trial("a search of both", call("search", pattern="needle")),
        Trial("an edit of 8 MB", call("edit_file", path="large", old_text="needle", new_text="pin")),
        Trial("a binary file", call("read_file", path="binary")),
        Trial("a FIFO", call("read_file", path="fifo")),
        Trial("an endless SSE event", endless_event),
        Trial("100 MB of garbage on stdin", stdin_line=b"\xff" * 100_000_000),
        Trial("an image of 10 MB", attachments=(image,)),
    ]


def _run_trial(trial: Trial, sandbox: Sandbox, model: ScriptedModel) -> None:
    # The editor offers neither files nor a terminal, so that the agent handles the input itself.
    with sandbox.open_editor(capabilities={}, wrapper=MEMORY_CAP) as editor:
        if trial.reply:
            model.replies.append(trial.reply)
        if trial.stdin_line:
            editor.send_line(trial.stdin_line)
        turn_ms = time_ms(lambda: editor.prompt("Go", *trial.attachments))
        peak = peak_memory_mib(editor.process.pid)
        next_stop_reason = editor.prompt("Next")
        print(f"{trial.name}: {turn_ms} ms, peak {peak:.0f} MiB, next prompt: {next_stop_reason}")
