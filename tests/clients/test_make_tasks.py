"""bench/make_tasks.py: each task that it makes fails untouched, and passes with its solution."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOUND = "def larger(a, b):\n    return max(a, b)\n"
BUGGY = SOUND.replace("max", "min")
ASSERTION = "assert larger(1, 2) == 2\n"


def make(tmp_path, files, *arguments):
    for name, text in files.items():
        path = tmp_path / "source" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    command = [sys.executable, ROOT / "bench/make_tasks.py", *arguments, tmp_path / "source", tmp_path / "tasks"]
    return subprocess.run(command, capture_output=True, text=True)


def only_sound_task(tmp_path, made):
    assert made.returncode == 0, made.stderr
    command = [sys.executable, ROOT / "scripts/check-tasks.py", tmp_path / "tasks"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "1 passed, 0 failed\n"
    return next((tmp_path / "tasks").glob("[!_]*"))


def test_a_broken_line_gives_a_prompt_that_names_no_file(tmp_path):
    files = {"sizes.py": SOUND, "test_sizes.py": f"from sizes import larger\n\ndef test_two():\n    {ASSERTION}"}
    task = only_sound_task(tmp_path, make(tmp_path, files, "break", "--test", "python3 -m pytest -q"))
    assert (task / "files/sizes.py").read_text() == BUGGY
    assert "sizes" not in (task / "prompt.md").read_text()


def test_a_project_whose_tests_fail_is_refused(tmp_path):
    made = make(tmp_path, {"sizes.py": SOUND}, "break", "--test", "false")
    assert made.returncode == 1
    assert "must pass before" in made.stderr


def test_quixbugs_leaves_its_answers_out(tmp_path):
    files = {
        "conftest.py": "",
        "python_programs/larger.py": BUGGY,
        "correct_python_programs/larger.py": SOUND,
        "python_testcases/test_larger.py": f"from python_programs.larger import *\n\ndef test_a():\n    {ASSERTION}",
    }
    task = only_sound_task(tmp_path, make(tmp_path, files, "quixbugs"))
    assert not (task / "files/correct_python_programs").exists()


def test_humanevalfix_hides_its_full_test(tmp_path):
    row = {"task_id": "Python/7", "entry_point": "larger", "prompt": "", "buggy_solution": BUGGY}
    row |= {"canonical_solution": SOUND, "example_test": ASSERTION, "test": "assert larger(3, 44) == 44"}
    data = "evaluation/create/humaneval-x/data/python/data/humanevalpack.jsonl"
    task = only_sound_task(tmp_path, make(tmp_path, {data: json.dumps(row)}, "humanevalfix"))
    assert "44" not in (task / "files/test_solution.py").read_text()


def test_an_exercise_has_its_instructions_as_the_prompt(tmp_path):
    exercise = {
        ".meta/config.json": json.dumps({"files": {"solution": ["sizes.py"], "example": [".meta/example.py"]}}),
        ".meta/example.py": SOUND,
        ".docs/instructions.md": "Give the larger.",
        "sizes.py": "",
        "sizes_test.py": f"from sizes import larger\n\ndef test_a():\n    {ASSERTION}",
    }
    files = {f"exercises/practice/sizes/{name}": text for name, text in exercise.items()}
    task = only_sound_task(tmp_path, make(tmp_path, files, "exercism"))
    assert (task / "prompt.md").read_text().startswith("Give the larger.")
