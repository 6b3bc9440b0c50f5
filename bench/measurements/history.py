"""How the cost of a step, and of loading a session, grows with the session's length."""

from pathlib import Path

import psutil

from editor import Editor
from sandbox import new_sandbox
from scripted_model import ScriptedModel, call
from timing import time_ms

from . import cpu_ms

SESSION_LENGTHS = (100, 1000)
MEASURED_STEPS = 50
LINES_PER_FILE = 50
LOADS = 5
TURN_SECONDS = 600


def measure(binary: Path) -> None:
    for steps in SESSION_LENGTHS:
        _measure_session(binary, steps)


def _measure_session(binary: Path, steps: int) -> None:
    with (
        ScriptedModel() as model,
        new_sandbox(binary, f"base_url = '{model.url}'\nmax_turn_requests = 2000") as sandbox,
    ):
        files = _write_files(sandbox.project, steps + MEASURED_STEPS)
        with sandbox.open_editor() as editor:
            _read_in_one_turn(editor, model, "Go", files[:steps])
            agent = psutil.Process(editor.process.pid)
            cpu_before = cpu_ms(agent)
            _read_in_one_turn(editor, model, "More", files[steps:])
            step_ms = (cpu_ms(agent) - cpu_before) / MEASURED_STEPS
        with sandbox.open_editor() as second_editor:
            load_ms = time_ms(lambda: second_editor.load_session(editor.session_id), LOADS)
        print(f"{steps} steps: {step_ms:.1f} ms of CPU a step, {load_ms} ms to load")


def _write_files(root: Path, count: int) -> list[str]:
    names = []
    for number in range(count):
        name = f"f{number}"
        (root / name).write_text(f"line of file {number}\n" * LINES_PER_FILE)
        names.append(name)
    return names


def _read_in_one_turn(editor: Editor, model: ScriptedModel, prompt: str, files: list[str]) -> None:
    model.replies += [call("read_file", path=name) for name in files]
    editor.start_prompt(prompt).result(TURN_SECONDS)
