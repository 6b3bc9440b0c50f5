"""How soon a chat is ready for typing, and what a fast stream costs it."""

import json
import os
import pty
import statistics
import subprocess
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from completions import Completion, chunks
from sandbox import Sandbox, new_sandbox
from scripted_model import EventStream, ScriptedModel

from . import cpu_ms, peak_memory_mib

RUNS = 21
CHUNKS = 10_000
CHUNKS_PER_SECOND = 1000
PARAGRAPH = "Some **bold** words and `some_code` fill one line, " * 5 + "\n"
LAST_WORD = "FINIS"
CURSOR_QUERY = b"\x1b[6n"
PROMPT = b"> "


class Chat:
    """A chat on a pseudo-terminal of 200 columns."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.keyboard, device = pty.openpty()
        termios.tcsetwinsize(device, (50, 200))
        self.process = subprocess.Popen(
            [sandbox.binary, "chat"],
            stdin=device,
            stdout=device,
            stderr=device,
            cwd=sandbox.project,
            env=sandbox.env,
            start_new_session=True,
        )
        os.close(device)

    def wait_for(self, text: bytes) -> None:
        recent = b""
        while text not in recent:
            new = os.read(self.keyboard, 1 << 16)
            if CURSOR_QUERY in new:
                os.write(self.keyboard, b"\x1b[1;1R")
            recent = recent[-len(text) :] + new


@contextmanager
def _open_chat(sandbox: Sandbox) -> Iterator[Chat]:
    chat = Chat(sandbox)
    try:
        chat.wait_for(PROMPT)
        yield chat
    finally:
        chat.process.kill()
        chat.process.wait()
        os.close(chat.keyboard)


def measure(binary: Path) -> None:
    with ScriptedModel() as model, new_sandbox(binary, f"base_url = '{model.url}'") as sandbox:
        ready_ms = statistics.median(_ms_until_ready(sandbox) for _ in range(RUNS))
        print(f"ready for typing: {ready_ms:.1f} ms")

        sent_at: list[float] = []
        model.replies.append(EventStream(_paced_events(sent_at)))
        with _open_chat(sandbox) as chat:
            os.write(chat.keyboard, b"Hello\r")
            chat.wait_for(LAST_WORD.encode())
            lag_ms = (time.perf_counter() - sent_at[-1]) * 1000
            cpu = cpu_ms(psutil.Process(chat.process.pid))
            memory = peak_memory_mib(chat.process.pid)
        print(f"{len(sent_at)} chunks in {sent_at[-1] - sent_at[0]:.1f} s: the last is shown after {lag_ms:.0f} ms")
        print(f"{cpu:.0f} ms of CPU, {memory:.0f} MiB")


def _ms_until_ready(sandbox: Sandbox) -> float:
    started_at = time.perf_counter()
    with _open_chat(sandbox):
        return (time.perf_counter() - started_at) * 1000


def _paced_events(sent_at: list[float]) -> Iterator[bytes]:
    """Yield one word at a time on a fixed schedule, and note when each was due."""
    # Each paragraph is numbered, since a reply that repeats itself would be stopped.
    count = CHUNKS // (len(PARAGRAPH.split()) + 1) + 1
    text = "".join(f"{number}: {PARAGRAPH}" for number in range(count)) + LAST_WORD
    *words, ending = chunks(Completion(text, word_by_word=True), "scripted", {})
    started_at = time.perf_counter()
    for number, word in enumerate(words):
        sent_at.append(started_at + number / CHUNKS_PER_SECOND)
        time.sleep(max(0.0, sent_at[-1] - time.perf_counter()))
        yield f"data: {json.dumps(word)}\n\n".encode()
    yield f"data: {json.dumps(ending)}\n\ndata: [DONE]\n\n".encode()
