"""Makes tasks by breaking one line of a project, in a way that its own tests notice."""

import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from task_sets.folder import BadSource, NewTask, read

SWAPS = [
    (" == ", " != "),
    (" != ", " == "),
    (" === ", " !== "),
    (" !== ", " === "),
    (" < ", " <= "),
    (" <= ", " < "),
    (" > ", " >= "),
    (" >= ", " > "),
    (" + ", " - "),
    (" - ", " + "),
    (" += ", " -= "),
    (" and ", " or "),
    (" or ", " and "),
    (" && ", " || "),
    (" || ", " && "),
    ("if not ", "if "),
    ("if (!", "if ("),
    ("min(", "max("),
    ("max(", "min("),
    ("[0]", "[1]"),
    ("return True", "return False"),
    ("return true", "return false"),
]
SOURCE_ENDINGS = {".py", ".js", ".mjs", ".cjs", ".ts", ".rs", ".go", ".java", ".c"}
TEST_PATH = re.compile(r"(^|[/_.-])(conftest|tests?|specs?)([/_.-]|$)")
NO_PRODUCT_PATH = re.compile(r"(^|/)(\.|node_modules/|target/|docs?/|examples?/|bench\w*/|setup\.py)")
COMMENT_STARTS = ("#", "//", "/*", "*", ">>>", "...", "assert")
FAILED_TEST = re.compile(
    r"""^FAILED\ \S*::([^\s\[]+)       # pytest
      | ^(?:FAIL|ERROR):\ (\w+)        # unittest
      | ^test\ (?:\S*::)?(\w+)\ \.\.\.\ FAILED  # cargo
      | ^\s*---\ FAIL:\ (\S+)          # go
      | ^\s*not\ ok\ \d+\ -\ ([^/\n]+)$  # node
      | ^\s*FAIL\ +\S+\ >\ (.+)        # vitest
      | ^\s*●\ (.+)                    # jest""",
    re.MULTILINE | re.VERBOSE,
)
LEFT_OUT_OF_COPY = shutil.ignore_patterns(".git", "__pycache__", ".pytest_cache", "target")
FIRST_RUN_SECONDS = 600


@dataclass(frozen=True)
class Break:
    file: str
    row: int
    old: str
    new: str

    def applied_to(self, text: str) -> str:
        lines = text.splitlines(keepends=True)
        lines[self.row] = lines[self.row].replace(self.old, self.new, 1)
        return "".join(lines)


def make_tasks(project: Path, command: str, count: int, seed: int, target: Path) -> Iterator[NewTask]:
    """Try breaks in a random order, in a copy of the project. Keep those that make a named test fail."""
    base = target / "_projects" / project.name
    if base.exists():
        raise BadSource(f"{base} exists already. Remove it, or name another folder for the tasks.")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(project, Path(folder) / project.name, symlinks=True, ignore=LEFT_OUT_OF_COPY))
        names = source_files(copy)
        tests = {name: read(copy / name) for name in names if TEST_PATH.search(name)}
        breaks = [one for name in names if name not in tests for one in possible_breaks(name, read(copy / name))]
        random.Random(seed).shuffle(breaks)

        started_at = time.monotonic()
        if (output := failure_of(command, copy, FIRST_RUN_SECONDS)) is not None:
            raise BadSource(f"`{command}` must pass before anything is broken, and it does not:\n{output[-2000:]}")
        patience = 5 + 3 * (time.monotonic() - started_at)
        shutil.copytree(project, base, symlinks=True, ignore=LEFT_OUT_OF_COPY)

        failing_tests: set[str] = set()
        for one in breaks:
            sound = read(copy / one.file)
            (copy / one.file).write_bytes(one.applied_to(sound).encode())
            found = FAILED_TEST.search(failure_of(command, copy, patience) or "")
            (copy / one.file).write_bytes(sound.encode())
            test = found and found[found.lastindex or 0].strip()
            # Two breaks that fail the same test are most likely in the same function.
            if not test or test in failing_tests:
                continue
            failing_tests.add(test)
            yield NewTask(
                name=f"{project.name}-{len(failing_tests):02}",
                prompt=f'The test "{test}" has started to fail. Find the bug in the library and fix it.',
                files={one.file: one.applied_to(sound)},
                judging_files=tests,
                judge=command,
                solution={one.file: sound},
                needs=shlex.split(command)[:1],
                base=project.name,
            )
            if len(failing_tests) == count:
                return


def source_files(project: Path) -> list[str]:
    names = (str(path.relative_to(project)) for path in project.rglob("*") if path.suffix in SOURCE_ENDINGS)
    return sorted(name for name in names if not NO_PRODUCT_PATH.search(name) and (project / name).is_file())


def possible_breaks(name: str, text: str) -> Iterator[Break]:
    is_in_docstring = False
    for row, line in enumerate(text.splitlines()):
        # Rust keeps a file's tests at its end.
        if line.startswith("#[cfg(test)]"):
            return
        quotes = line.count('"""')
        if not (is_in_docstring or quotes or line.lstrip().startswith(COMMENT_STARTS)):
            yield from (Break(name, row, old, new) for old, new in SWAPS if old in line)
        is_in_docstring ^= quotes % 2 == 1


def failure_of(command: str, project: Path, seconds: float) -> str | None:
    """The output of a command that fails, or None if it passes. One that hangs gives an empty text."""
    with subprocess.Popen(
        command,
        shell=True,
        cwd=project,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1", "NO_COLOR": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return ""
    return output if process.returncode else None
