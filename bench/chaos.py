"""Keep four agents working on one managed llama-server while seeded faults hit it, the supervisor and the agents.

The run fails if an agent that was not killed loses a turn, if a log holds half a reply, if two servers ever run at
once, or if a process is left at the end.
"""

import json
import os
import random
import signal
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from enum import StrEnum

import psutil

import testbed_path  # noqa: F401
from command_line import parser_with_binary
from editor import AgentError, AgentExited
from json_type import Json
from sandbox import ENGINE, MODELS, Sandbox, new_sandbox
from timing import wait_for

AGENTS = 4
POLL_SECONDS = 0.02
# The grammar forces this reply, so that one which is cut short can be told from a whole one.
REPLY = " ".join(f"word{number}" for number in range(40)) + " END"
PROFILE = f"""
server = {{ model = '{MODELS}/micro.gguf', context = 16384, stall_timeout = 1 }}
extra_body = {{ grammar = 'root ::= "{REPLY}"', tool_choice = 'none' }}
"""
# A turn must finish after this many faults. Six crashes in a row are a crash loop, which rightly ends in `failed`.
MOST_IN_A_ROW = 3


class Fault(StrEnum):
    KILL_IN_LOAD = "kill in load"
    KILL_IN_PREFILL = "kill in prefill"
    KILL_IN_GENERATION = "kill in generation"
    FREEZE = "freeze"
    KILL_SUPERVISOR = "kill supervisor"
    KILL_AGENT = "kill agent"
    KILL_AT_ANY_MOMENT = "kill at any moment"


# A kill at any moment is never drawn. It is the first step of a kill in load, since it makes the server load.
DRAWN_FAULTS = [fault for fault in Fault if fault != Fault.KILL_AT_ANY_MOMENT]


class User(threading.Thread):
    """Prompts one agent again and again, and starts a new agent whenever that one is killed."""

    def __init__(self, sandbox: Sandbox, stop: threading.Event) -> None:
        super().__init__(daemon=True)
        self.agent_was_killed = False
        self.finished_turns = 0
        self.lost_turns: list[str] = []
        self._sandbox = sandbox
        self._stop_requested = stop
        self._editor = sandbox.open_editor()

    def is_receiving_reply(self) -> bool:
        text = ""
        for update in self._editor.updates[-8:]:
            if "toolCallId" not in update:
                text += update.get("content", {}).get("text", "")
        return "word" in text and not text.endswith(("END", "\n"))

    def kill_agent(self) -> None:
        self.agent_was_killed = True
        self._editor.process.kill()

    def run(self) -> None:
        while not self._stop_requested.is_set():
            try:
                self._run_turn()
            except (AgentExited, TimeoutError) as error:
                if not self.agent_was_killed:
                    self.lost_turns.append(repr(error))
            if self.agent_was_killed:
                self._editor.close()
                self._editor = self._sandbox.open_editor()
                self.agent_was_killed = False
        self._editor.close()

    def _run_turn(self) -> None:
        self._editor.updates.clear()
        prompt = " ".join(f"fact {self.finished_turns}.{number}" for number in range(250))
        turn = self._editor.start_prompt(prompt)
        wait_for(lambda: turn.done() or self.agent_was_killed, POLL_SECONDS)
        if self.agent_was_killed:
            return
        try:
            ending = turn.result()["stopReason"]
        except AgentError as error:
            ending = str(error)
        text = self._editor.text()
        if ending != "end_turn" or not text.endswith(REPLY):
            self.lost_turns.append(f"{ending} {text[-300:]}")
        self.finished_turns += 1


class ServerCounter(threading.Thread):
    """Notes the largest number of servers that run at once."""

    def __init__(self, sandbox: Sandbox, stop: threading.Event) -> None:
        super().__init__(daemon=True)
        self.most_servers = 0
        self._sandbox = sandbox
        self._stop_requested = stop

    def run(self) -> None:
        while not self._stop_requested.wait(POLL_SECONDS):
            with suppress(psutil.Error):
                # Only a process that is given a model counts. The engine is also run for its `--help`.
                servers = [process for process in processes_in(self._sandbox) if "-m" in process.cmdline()]
                self.most_servers = max(self.most_servers, len(servers))


class FaultInjector:
    def __init__(self, sandbox: Sandbox, users: list[User], seed: int) -> None:
        self.counts: Counter[Fault] = Counter()
        self._sandbox = sandbox
        self._users = users
        self._rng = random.Random(seed)

    def inject_at_least(self, total: int) -> None:
        while self.counts.total() < total:
            self._wait_for_finished_turn()
            end_of_burst = self.counts.total() + self._rng.randint(1, MOST_IN_A_ROW)
            while self.counts.total() < end_of_burst:
                self._inject(self._rng.choice(DRAWN_FAULTS))

    def _inject(self, fault: Fault) -> None:
        if fault == Fault.KILL_AGENT:
            candidates = [user for user in self._users if not user.agent_was_killed]
            self._rng.choice(candidates).kill_agent()
            self.counts[fault] += 1
        elif fault == Fault.KILL_IN_LOAD:
            self._hit_working_server(Fault.KILL_AT_ANY_MOMENT)
            self._kill_loading_server()
        else:
            self._hit_working_server(fault)

    def _hit_working_server(self, fault: Fault) -> None:
        status = wait_for(self._status_if_working)
        self._wait_for_moment(fault)
        victim = status["supervisor_pid"] if fault == Fault.KILL_SUPERVISOR else status["pid"]
        os.kill(victim, signal.SIGSTOP if fault == Fault.FREEZE else signal.SIGKILL)
        self._wait_until_gone(status["pid"])
        self.counts[fault] += 1

    def _kill_loading_server(self) -> None:
        status = wait_for(self._status_if_started)
        os.kill(status["pid"], signal.SIGKILL)
        self._wait_until_gone(status["pid"])
        had_loaded = status["state"] == "ready"
        self.counts[Fault.KILL_AT_ANY_MOMENT if had_loaded else Fault.KILL_IN_LOAD] += 1

    def _wait_for_moment(self, fault: Fault) -> None:
        if fault == Fault.KILL_IN_GENERATION:
            wait_for(self._is_generating, pause=0.002)
        elif fault == Fault.KILL_IN_PREFILL:
            wait_for(lambda: not self._is_generating(), pause=0.002)
        else:
            time.sleep(self._rng.uniform(0, 0.3))

    def _wait_until_gone(self, server_pid: int) -> None:
        wait_for(lambda: self._sandbox.status()["pid"] != server_pid)

    def _wait_for_finished_turn(self) -> None:
        before = count_finished_turns(self._users)
        wait_for(lambda: count_finished_turns(self._users) > before, POLL_SECONDS)

    def _is_generating(self) -> bool:
        return any(user.is_receiving_reply() for user in self._users)

    def _status_if_working(self) -> Json | None:
        status = self._sandbox.status()
        if status["state"] == "ready" and status["requests"]:
            return status
        return None

    def _status_if_started(self) -> Json | None:
        status = self._sandbox.status()
        return status if status["pid"] else None


def processes_in(sandbox: Sandbox) -> list[psutil.Process]:
    """Return the servers, supervisors and agents that have the sandbox's home as theirs."""
    # Linux keeps only the first 15 characters of a process's name.
    names = (ENGINE.name, sandbox.binary.name[:15])
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name().startswith(names) and process.environ().get("HOME") == str(sandbox.home):
                found.append(process)
    return found


def count_finished_turns(users: list[User]) -> int:
    return sum(user.finished_turns for user in users)


def count_half_replies(sandbox: Sandbox) -> int:
    count = 0
    for log in sandbox.home.rglob("*.jsonl"):
        for line in log.read_text().splitlines():
            if not line.endswith("}"):
                continue  # An agent was killed while it wrote this line.
            entry = json.loads(line)
            if entry["type"] == "reply" and entry["text"] != REPLY:
                count += 1
    return count


def count_orphans(sandbox: Sandbox) -> int:
    """Stop the server, and count the processes that stay."""
    sandbox.run("stop")
    with suppress(TimeoutError):
        wait_for(lambda: not processes_in(sandbox))
    return len(processes_in(sandbox))


def run_chaos(sandbox: Sandbox, faults: int, seed: int) -> Json:
    stop = threading.Event()
    users = [User(sandbox, stop) for _ in range(AGENTS)]
    server_counter = ServerCounter(sandbox, stop)
    for thread in [*users, server_counter]:
        thread.start()
    injector = FaultInjector(sandbox, users, seed)
    try:
        injector.inject_at_least(faults)
    finally:
        stop.set()
        for user in users:
            user.join()
    orphans = count_orphans(sandbox)
    return {
        "faults": injector.counts,
        "turns": count_finished_turns(users),
        "most_servers": server_counter.most_servers,
        "lost": [turn for user in users for turn in user.lost_turns],
        "half_replies": count_half_replies(sandbox),
        "orphans": orphans,
    }


def has_passed(report: Json) -> bool:
    if report["lost"] or report["half_replies"] or report["orphans"]:
        return False
    return report["most_servers"] == 1


def main() -> int:
    parser = parser_with_binary(__doc__)
    parser.add_argument("--faults", type=int, default=200, help="the least number of faults to inject")
    parser.add_argument("--seed", type=int, default=1, help="the seed from which the faults are drawn")
    options = parser.parse_args()
    with new_sandbox(options.binary, PROFILE) as sandbox:
        report = run_chaos(sandbox, options.faults, options.seed)
    print(json.dumps(report, indent=2))
    return 0 if has_passed(report) else 1


if __name__ == "__main__":
    sys.exit(main())
