#!/usr/bin/env python3
"""Checks that each task's check fails on the untouched project and passes after the reference solution."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

from task_bench.catalog import TASKS, BrokenTask, Task, command_for, load_all  # noqa: E402

# A check takes under five seconds on an idle machine. This leaves room for a busy one.
SCRIPT_SECONDS = 60


def run_script(script: Path, project: Path, answer: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command_for(script),
        cwd=project,
        env={**os.environ, "ANSWER": str(answer)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=SCRIPT_SECONDS,
    )


def find_fault(task: Task, scratch: Path) -> str | None:
    if missing := task.missing_programs():
        return f"not on PATH: {', '.join(missing)}"
    project = scratch / "project"
    task.copy_project(project)
    answer = scratch / "answer"
    answer.touch()
    if run_script(task.folder / "check.sh", project, answer).returncode == 0:
        return "check.sh passes on the untouched project"
    solved = run_script(task.folder / "solution.sh", project, answer)
    if solved.returncode != 0:
        return f"solution.sh fails\n{solved.stdout}"
    checked = run_script(task.folder / "check.sh", project, answer)
    if checked.returncode != 0:
        return f"check.sh fails after solution.sh\n{checked.stdout}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=TASKS, help="the folder of tasks")
    try:
        tasks = load_all(parser.parse_args().folder)
    except BrokenTask as error:
        print(f"{error}\n0 passed, 1 failed")
        return 1

    failed = 0
    for task in tasks:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                fault = find_fault(task, Path(scratch))
            except subprocess.TimeoutExpired as error:
                fault = str(error)
        if fault is not None:
            print(f"{task.name}: {fault}", flush=True)
            failed += 1
    print(f"{len(tasks) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
