"""What the map and the ranking cost a prompt in a tree of 100,000 files."""

from functools import partial
from pathlib import Path

from sandbox import Sandbox, new_sandbox
from scripted_model import ScriptedModel
from timing import time_ms

from . import peak_memory_mib
from .search import write_tree

RUNS = 5
PROMPTS = {
    "nothing to rank": "Go",
    "a rare word": "Where is `needle`?",
    "words that every file holds": "The computed values are wrong when the needle is missing",
    "a file's name": "Explain f77777.rs",
}


def measure(binary: Path) -> None:
    with ScriptedModel() as model, new_sandbox(binary, f"base_url = '{model.url}'") as sandbox:
        write_tree(sandbox.project)
        for name, prompt in PROMPTS.items():
            _measure_prompt(name, prompt, sandbox)


def _measure_prompt(name: str, prompt: str, sandbox: Sandbox) -> None:
    with sandbox.open_editor() as editor:
        # The first prompt is sent at once, so it also waits for the map.
        first_ms = time_ms(partial(editor.prompt, prompt))
        later_ms = time_ms(partial(editor.prompt, prompt), RUNS)
        peak_mib = peak_memory_mib(editor.process.pid)
    print(f"{name}: first turn {first_ms} ms, later turns {later_ms} ms, peak memory {peak_mib:.0f} MiB")
