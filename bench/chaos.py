"""Four agents work on one managed llama-server while seeded faults hit it, the supervisor and the agents.

Fails if an agent that lived loses a turn, if two servers ever run at once, or if a process is left at the end.
"""

import argparse
import collections
import contextlib
import json
import os
import random
import signal
import sys
import threading
import time
from pathlib import Path

import psutil
from rig import RELEASE, Rig, rig, until

REPLY = " ".join(f"word{number}" for number in range(40)) + " END"
PROFILE = f"""
server = {{ model = '{{models}}/micro.gguf', context = 16384, stall_timeout = 1 }}
extra_body = {{ grammar = 'root ::= "{REPLY}"', tool_choice = 'none' }}
"""
FAULTS = ["kill in load", "kill in prefill", "kill in generation", "freeze", "kill supervisor", "kill agent"]
# Six crashes with no finished request between them are a crash loop, which rightly ends in `failed`.
MOST_IN_A_ROW = 3


class Worker(threading.Thread):
    def __init__(self, place: Rig, ending: threading.Event) -> None:
        super().__init__(daemon=True)
        self.place, self.ending = place, ending
        self.editor = place.editor()
        self.doomed = False
        self.finished = 0
        self.lost: list[str] = []

    def is_streaming(self) -> bool:
        text = "".join(
            update.get("content", {}).get("text", "")
            for update in self.editor.updates[-8:]
            if "toolCallId" not in update
        )
        return "word" in text and not text.endswith(("END", "\n"))

    def kill(self) -> None:
        self.doomed = True
        self.editor.process.kill()

    def run(self) -> None:
        while not self.ending.is_set():
            try:
                self.turn()
            except (EOFError, TimeoutError) as error:
                if not self.doomed:
                    self.lost.append(repr(error))
            if self.doomed:
                self.editor.__exit__()
                self.editor = self.place.editor()
                self.doomed = False
        self.editor.__exit__()

    def turn(self) -> None:
        self.editor.updates.clear()
        turn = self.editor.begin(" ".join(f"fact {self.finished}.{number}" for number in range(250)))
        until(lambda: turn.done() or self.doomed, 0.02)
        if self.doomed:
            return
        stop = turn.result().get("result", {}).get("stopReason")
        if stop != "end_turn" or not self.editor.text().endswith(REPLY):
            self.lost.append(f"{turn.result()} {self.editor.text()[-300:]}")
        self.finished += 1


def processes(place: Rig) -> list[psutil.Process]:
    """Those that live in this run's scratch home."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.name() in ("llama-server", "do-something") and process.environ().get("HOME") == str(place.home):
                found.append(process)
    return found


def count_servers(place: Rig, ending: threading.Event, counts: list[int]) -> None:
    while not ending.wait(0.02):
        with contextlib.suppress(psutil.Error):
            counts.append(sum("-m" in process.cmdline() for process in processes(place)))


def inflict(fault: str, place: Rig, workers: list[Worker], rng: random.Random) -> list[str]:
    """Gives the faults that struck: a load has to be caused by a kill first."""
    if fault == "kill agent":
        rng.choice([worker for worker in workers if not worker.doomed]).kill()
        return [fault]
    status = until(lambda: (now := place.status())["state"] == "ready" and now["requests"] and now or None)
    if fault in ("kill in prefill", "kill in generation"):
        until(lambda: any(worker.is_streaming() for worker in workers) == (fault == "kill in generation"), 0.002)
    else:
        time.sleep(rng.uniform(0, 0.3))
    victim = status["supervisor_pid" if fault == "kill supervisor" else "pid"]
    os.kill(victim, signal.SIGSTOP if fault == "freeze" else signal.SIGKILL)
    until(lambda: place.status()["pid"] != status["pid"])
    if fault != "kill in load":
        return [fault]
    loading = until(lambda: (now := place.status())["pid"] and now or None)
    os.kill(loading["pid"], signal.SIGKILL)
    until(lambda: place.status()["pid"] != loading["pid"])
    return ["kill at any moment", "kill at any moment" if loading["state"] == "ready" else fault]


def half_replies(place: Rig) -> int:
    lines = (line for log in place.home.rglob("*.jsonl") for line in log.read_text().splitlines() if line.endswith("}"))
    return sum(entry["type"] == "reply" and entry["text"] != REPLY for entry in map(json.loads, lines))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=RELEASE)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng, ending = random.Random(options.seed), threading.Event()
    struck: collections.Counter[str] = collections.Counter()
    counts: list[int] = []
    with rig(PROFILE, options.binary) as place:
        workers = [Worker(place, ending) for _ in range(4)]
        for thread in [*workers, threading.Thread(target=count_servers, args=(place, ending, counts), daemon=True)]:
            thread.start()

        def await_a_turn() -> None:
            before = sum(worker.finished for worker in workers)
            until(lambda: sum(worker.finished for worker in workers) > before, 0.02)

        try:
            while struck.total() < options.faults:
                await_a_turn()
                goal = struck.total() + rng.randint(1, MOST_IN_A_ROW)
                while struck.total() < goal:
                    struck.update(inflict(rng.choice(FAULTS), place, workers, rng))
        finally:
            ending.set()
            for worker in workers:
                worker.join()
        place.run("stop")
        with contextlib.suppress(TimeoutError):
            until(lambda: not processes(place))
        lost = [turn for worker in workers for turn in worker.lost]
        faults = {"lost": lost, "half_replies": half_replies(place), "orphans": len(processes(place))}
    turns = sum(worker.finished for worker in workers)
    print(json.dumps({"faults": struck, "turns": turns, "most_servers": max(counts), **faults}, indent=2))
    return int(any(faults.values()) or max(counts) != 1)


if __name__ == "__main__":
    sys.exit(main())
