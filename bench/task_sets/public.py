"""Turns checkouts of the public sets into tasks. Only their Python parts are used."""

import json
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

from task_sets.folder import HANG_GUARD, PYTEST, BadSource, NewTask, read

HUMANEVAL_DATA = "evaluation/create/humaneval-x/data/python/data/humanevalpack.jsonl"
PASS_UNTOUCHED = {"ledger", "markdown"}
"""These exercises ask for a refactoring, so their tests pass from the start."""
AIDERS_LINES_OF_ERRORS = 50


def quixbugs(checkout: Path) -> Iterator[NewTask]:
    """One program with a one-line bug, and its makers' tests. The set has no hidden tests."""
    for test in listing(checkout / "python_testcases", "test_*.py"):
        name = test.stem.removeprefix("test_")
        program = f"python_programs/{name}.py"
        helpers = [f"python_testcases/{test.name}", f"json_testcases/{name}.json"]
        if "load_testdata" in read(test):
            helpers.append("python_testcases/load_testdata.py")
        if "import Node" in read(test):
            helpers.append("python_testcases/node.py")
        tests = {helper: read(checkout / helper) for helper in helpers if (checkout / helper).exists()}
        tests["conftest.py"] = read(checkout / "conftest.py") + HANG_GUARD
        yield NewTask(
            name=f"quixbugs-{name}",
            prompt=f"Fix the bug in {program}.",
            files={program: read(checkout / program), **tests},
            judging_files=tests,
            judge=PYTEST,
            solution={program: read(checkout / f"correct_{program}")},
        )


def humanevalfix(checkout: Path) -> Iterator[NewTask]:
    """One function with a bug. The project holds the examples of its docstring as a test, and the full test judges."""
    for line in read(checkout / HUMANEVAL_DATA).splitlines():
        row = json.loads(line)
        if not row["example_test"].strip():
            continue
        number = int(row["task_id"].partition("/")[2])
        setup = {"conftest.py": HANG_GUARD.lstrip()}
        yield NewTask(
            name=f"humanevalfix-{number:03}",
            prompt=f"Fix the bug in {row['entry_point']} in solution.py.",
            files={
                "solution.py": row["prompt"] + row["buggy_solution"],
                "test_solution.py": as_pytest(row["example_test"]),
                **setup,
            },
            judging_files={"test_solution.py": as_pytest(row["test"]), **setup},
            judge=f"{PYTEST} test_solution.py",
            solution={"solution.py": row["prompt"] + row["canonical_solution"]},
        )


def as_pytest(script: str) -> str:
    return f"from solution import *\n\n\ndef test_solution():\n{textwrap.indent(script.strip(), '    ')}\n"


def exercism(checkout: Path) -> Iterator[NewTask]:
    """A stub and its instructions. As under aider's rules, an agent is given the tests' errors and not their text."""
    for exercise in listing(checkout / "exercises/practice", "*/.meta"):
        folder = exercise.parent
        if folder.name in PASS_UNTOUCHED:
            continue
        names = json.loads(read(exercise / "config.json"))["files"]
        stub = names["solution"][0]
        tests = {f".tests/{path.name}": read(path) for path in folder.glob("*.py") if path.name != stub}
        tests[".tests/conftest.py"] = HANG_GUARD.lstrip()
        judge = f"{PYTEST} --tb=short .tests"
        recipe = (
            f"@out=$$({judge} 2>&1); code=$$?; printf '%s\\n' \"$$out\" | head -n {AIDERS_LINES_OF_ERRORS}; exit $$code"
        )
        pages = [folder / ".docs" / page for page in ("introduction.md", "instructions.md", "instructions.append.md")]
        instructions = "\n".join(read(page) for page in pages if page.exists())
        yield NewTask(
            name=f"exercism-{folder.name}",
            prompt=f"{instructions}\nImplement this in {stub}. Keep its names, and use only the standard library.",
            files={stub: read(folder / stub), "Makefile": f"test:\n\t{recipe}\n", **tests},
            judging_files=tests,
            judge=judge,
            solution={stub: read(folder / names["example"][0])},
            needs=["python3", "make"],
        )


def listing(folder: Path, pattern: str) -> list[Path]:
    paths = sorted(folder.glob(pattern))
    if not paths:
        raise BadSource(f"{folder} holds no {pattern}. Name the top folder of a complete checkout.")
    return paths


SETS: dict[str, tuple[Callable[[Path], Iterator[NewTask]], str]] = {
    "quixbugs": (quixbugs, "jkoppel/QuixBugs"),
    "humanevalfix": (humanevalfix, "bigcode-project/octopack"),
    "exercism": (exercism, "exercism/python"),
}
"""Each set's reader, and its repository on GitHub."""
