"""How long a search and a listing take in a large tree, against ripgrep."""

import random
import subprocess
from pathlib import Path

from completions import Completion
from editor import Editor
from sandbox import new_sandbox
from scripted_model import ScriptedModel, call
from timing import time_ms

FILES = 100_000
LINES_PER_FILE = 30
FILES_PER_HIT = 5000
RUNS = 9


def measure(binary: Path) -> None:
    comparisons = [
        (call("search", pattern="needle"), ["rg", "-n", "needle", "."]),
        (call("list_files"), ["rg", "--files", "."]),
    ]
    with (
        ScriptedModel() as model,
        new_sandbox(binary, f"base_url = '{model.url}'") as sandbox,
        sandbox.open_editor() as editor,
    ):
        write_tree(sandbox.project)
        for reply, command in comparisons:
            ripgrep_ms = _command_ms(command, sandbox.project)
            our_ms = _turn_ms(editor, model, reply)
            print(f"{' '.join(command)}: {ripgrep_ms} ms; our whole turn: {our_ms} ms")


def write_tree(root: Path) -> None:
    rng = random.Random(0)
    for number in range(FILES):
        folder = root / f"d{number % 50}/e{number % 2000}"
        folder.mkdir(parents=True, exist_ok=True)
        lines = [f"let value_{rng.randrange(10**6)} = compute();\n" for _ in range(LINES_PER_FILE)]
        if number % FILES_PER_HIT == 0:
            lines.append("needle\n")
        (folder / f"f{number}.rs").write_text("".join(lines))


def _command_ms(command: list[str], folder: Path) -> float:
    return time_ms(lambda: subprocess.run(command, cwd=folder, capture_output=True), RUNS)


def _turn_ms(editor: Editor, model: ScriptedModel, reply: Completion) -> float:
    return time_ms(lambda: _run_turn(editor, model, reply), RUNS)


def _run_turn(editor: Editor, model: ScriptedModel, reply: Completion) -> None:
    model.replies.append(reply)
    editor.prompt("Go")
