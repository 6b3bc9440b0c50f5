"""What the sandbox and the checkpoints add to a command."""

import subprocess
from pathlib import Path

from editor import Editor
from sandbox import Sandbox, new_sandbox
from scripted_model import ScriptedModel, call
from timing import time_ms

from . import peak_memory_mib

TREE_SIZES = (2000, 100_000)
PACKAGE_FILES = 100_000
FILES_PER_FOLDER = 50
RUNS = 9
COMMAND = "echo more >> changed/file"


def measure(binary: Path) -> None:
    for size in TREE_SIZES:
        with ScriptedModel() as model, new_sandbox(binary, f"base_url = '{model.url}'\ncheck = ''") as sandbox:
            subprocess.run(["git", "init", "-q", sandbox.project], check=True)
            (sandbox.project / "changed").mkdir()
            (sandbox.project / ".gitignore").write_text("node_modules\n")
            _write_tree(sandbox.project, size)
            _write_tree(sandbox.project / "node_modules", PACKAGE_FILES)
            for mode, level in (("client", "off"), ("auto", "bubblewrap"), ("auto", "landlock")):
                print(f"{size} files, sandbox {level}: {_measure_mode(sandbox, model, mode, level)}", flush=True)


def _measure_mode(sandbox: Sandbox, model: ScriptedModel, mode: str, level: str) -> str:
    sandbox.env["DO_SOMETHING_SANDBOX"] = level
    with Editor([str(sandbox.binary), "--permission-mode", mode], sandbox.project, sandbox.env) as editor:
        editor.initialize({})
        editor.new_session()
        editor.prompt("Hi")
        idle_ms = time_ms(lambda: editor.prompt("Go"), RUNS)

        def run_command() -> None:
            model.replies.append(call("run_shell", command=COMMAND))
            editor.prompt("Go")

        first_ms = time_ms(run_command, 1) - idle_ms
        later_ms = time_ms(run_command, RUNS) - idle_ms
        memory = peak_memory_mib(editor.process.pid)
    return f"the first command {first_ms:.0f} ms, later ones {later_ms:.0f} ms, {memory:.0f} MiB"


def _write_tree(root: Path, size: int) -> None:
    for number in range(size):
        folder = root / f"d{number // FILES_PER_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"f{number}.rs").write_text(f"let value_{number} = compute();\n" * 30)
