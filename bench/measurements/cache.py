"""How much of a thread is prefilled again when threads take turns, and after the server has been restarted."""

import re
import time
from pathlib import Path
from typing import NamedTuple

from editor import Editor
from sandbox import MODELS, Sandbox, new_sandbox

# The grammar forces one reply, because the test models write noise.
PROFILE = """
server.model = '{model}'
extra_body = {{ grammar = 'root ::= "Fine."', tool_choice = 'none' }}
"""
FACTS = 500
ROUNDS = 3
READING_SECONDS = 2


class TurnCost(NamedTuple):
    prefilled: int
    request_tokens: int


def measure(binary: Path) -> None:
    for model in ("micro", "hybrid"):
        with new_sandbox(binary, PROFILE.format(model=MODELS / f"{model}.gguf")) as sandbox:
            _measure_model(sandbox, model)


def _measure_model(sandbox: Sandbox, model: str) -> None:
    with sandbox.open_editor() as first, sandbox.open_editor() as second, sandbox.open_editor() as third:
        worst = _costliest_turn([first, second, third])
        print(f"{model}, three threads: at most {worst.prefilled} of {worst.request_tokens} tokens")
        sandbox.run("stop")
    with sandbox.open_editor() as editor:
        editor.load_session(third.session_id)
        cost = _run_turn(editor, "Go on")
        print(f"{model}, after a restart: {cost.prefilled} of {cost.request_tokens} tokens")


def _costliest_turn(threads: list[Editor]) -> TurnCost:
    """Give each thread a long history of its own, then let them take turns."""
    for number, thread in enumerate(threads):
        _run_turn(thread, " ".join(f"Fact {number}.{fact}." for fact in range(FACTS)))
    return max(_run_turn(thread, "Go on") for thread in threads * ROUNDS)


def _run_turn(editor: Editor, prompt: str) -> TurnCost:
    """Run a turn, take its cost from `/status`, and pause as a user does to read the answer."""
    editor.prompt(prompt)
    editor.updates.clear()
    editor.prompt("/status")
    hits = re.search(r"Cache hits: (?P<cached>\d+) of (?P<total>\d+)", editor.text())
    if hits is None:
        raise ValueError(f"/status gave no cache hits: {editor.text()}")
    time.sleep(READING_SECONDS)
    total = int(hits["total"])
    return TurnCost(prefilled=total - int(hits["cached"]), request_tokens=total)
