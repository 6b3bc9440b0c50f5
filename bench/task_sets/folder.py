"""Writes one task's folder, in the layout that `docs/eval.md` gives."""

import json
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

PYTEST = "python3 -m pytest -q -p no:cacheprovider"

HANG_GUARD = """

import signal

import pytest


@pytest.fixture(autouse=True)
def fail_if_it_hangs():
    def give_up(signal_number, frame):
        pytest.exit("A test did not end within 3 seconds.", returncode=1)

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(3)
    yield
    signal.alarm(0)
"""
"""For a conftest.py. Some of the sets' bugs never return, and some agents wait for a test command for ever."""


class BadSource(Exception):
    """The checkout or the project cannot give tasks. The message says what to do."""


@dataclass(frozen=True)
class NewTask:
    name: str
    prompt: str
    files: Mapping[str, str]
    """The project as the model finds it, over `base` if there is one."""
    judging_files: Mapping[str, str]
    """These are written over the project before it is judged, so that an edit to a test gains nothing."""
    judge: str
    """The command that exits with 0 if the task was done."""
    solution: Mapping[str, str]
    needs: list[str] = field(default_factory=lambda: ["python3"])
    base: str | None = None


def read(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except (OSError, UnicodeDecodeError) as error:
        raise BadSource(f"cannot read {path}: {error}. Name the top folder of a complete checkout.") from error


def write_all(tasks: Iterable[NewTask], target: Path) -> int:
    """Write the tasks, and give their number. They go to the tuning set and the held-out set in turn."""
    count = 0
    for count, task in enumerate(tasks, start=1):
        write(task, "tuning" if count % 2 else "held-out", target / task.name)
    return count


def write(task: NewTask, set_name: str, folder: Path) -> None:
    if folder.exists():
        raise BadSource(f"{folder} exists already. Remove it, or name another folder for the tasks.")
    settings = {"set": set_name, "needs": task.needs} | ({"base": task.base} if task.base else {})
    contents = {f"files/{name}": text for name, text in task.files.items()} | {
        "prompt.md": task.prompt + "\n",
        "task.toml": "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items()),
        "check.sh": script_that_writes(task.judging_files) + task.judge + "\n",
        "solution.sh": script_that_writes(task.solution),
    }
    for name, text in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def script_that_writes(files: Mapping[str, str]) -> str:
    # Python would take the bytecode of a file's earlier text for good, if that had the same size and second.
    lines = ["set -e", "export PYTHONDONTWRITEBYTECODE=1", "find . -name __pycache__ -prune -exec rm -r {} +"]
    for name, text in files.items():
        path = PurePosixPath(name)
        lines.append(f"mkdir -p {shlex.quote(f'./{path.parent}')}")
        lines.append(f"printf %s {shlex.quote(text)} > {shlex.quote(f'./{path}')}")
    return "\n".join(lines) + "\n"
