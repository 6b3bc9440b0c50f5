"""The agent's and the supervisor's own costs: measure.py [NAME...]. Needs the release build and the testbed."""

import json
import os
import random
import re
import signal
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import psutil
from engine import is_healthy
from rig import Rig, rig, until

from editor import Editor  # isort: skip
from scripted_model import ScriptedModel, call  # isort: skip

MIB = 1 << 20


def milliseconds(work: Callable[[], object], times: int = 1) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return (time.perf_counter() - started) * 1000

    return round(statistics.median(once() for _ in range(times)), 1)


def supervisor_state(place: Rig) -> dict[str, object]:
    """Read from the socket, because starting `status` a hundred times a second would slow the load."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(next(place.home.rglob("supervisor.sock"))))
        return dict(json.loads(connection.makefile().readline())["status"])


def supervisor() -> None:
    with rig("server.model = '{models}/smol-tools.gguf'\nmax_tokens = 1") as place:
        place.run("run", "Hi")
        command = psutil.Process(place.status()["pid"]).cmdline()

        def crash() -> None:
            pid = int(str(supervisor_state(place)["pid"]))
            os.kill(pid, signal.SIGKILL)
            until(lambda: (now := supervisor_state(place))["state"] == "ready" and now["pid"] != pid, 0.01)

        def restart() -> float:
            took = milliseconds(crash)
            place.run("run", "Hi")  # A finished request, so that the next crash gets no back-off.
            return took

        restarts = [restart() for _ in range(9)]
        process = psutil.Process(place.status()["supervisor_pid"])
        before = sum(process.cpu_times()[:2])
        time.sleep(30)
        cpu = (sum(process.cpu_times()[:2]) - before) * 1000
        print(f"idle supervisor: {process.memory_info().rss / MIB:.1f} MiB, {cpu:.0f} ms of CPU in 30 s")
        place.run("stop")

        def bare() -> float:
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
                took = milliseconds(lambda: until(lambda: is_healthy(int(command[command.index("--port") + 1])), 0.01))
                server.kill()
            return took

        starts = [bare() for _ in range(9)]
        print(f"crash to ready: {statistics.median(restarts)} ms; bare start: {statistics.median(starts)} ms")


def prefilled(editor: Editor, prompt: str) -> tuple[int, int]:
    """The tokens that a turn prefilled, and the size of its request. Two seconds of reading follow it."""
    editor.prompt(prompt)
    editor.updates.clear()
    editor.prompt("/status")
    cached, size = map(int, re.findall(r"Cache hits: (\d+) of (\d+)", editor.text())[0])
    time.sleep(2)
    return size - cached, size


def cache() -> None:
    reply = """extra_body = { grammar = 'root ::= "Fine."', tool_choice = 'none' }"""
    for model in ("micro", "hybrid"):
        with rig(f"server.model = '{{models}}/{model}.gguf'\n{reply}") as place:
            with place.editor() as first, place.editor() as second, place.editor() as third:
                threads = [first, second, third]
                for number, thread in enumerate(threads):
                    prefilled(thread, " ".join(f"Fact {number}.{fact}." for fact in range(500)))
                turns = [prefilled(thread, "Go on") for thread in threads * 3]
                print(f"{model}, three threads: at most {max(turns)[0]} of {max(turns)[1]} tokens")
                place.run("stop")
            with place.editor() as reopened:
                reopened.session = third.session
                reopened.call("session/load", sessionId=third.session, cwd=str(place.project), mcpServers=[])
                new, size = prefilled(reopened, "Go on")
                print(f"{model}, after a restart: {new} of {size} tokens")


def search() -> None:
    rng = random.Random(0)
    with ScriptedModel() as model, rig(f"base_url = '{model.url}'") as place, place.editor() as editor:
        for number in range(100_000):
            folder = place.project / f"d{number % 50}/e{number % 2000}"
            folder.mkdir(parents=True, exist_ok=True)
            lines = "".join(f"let value_{rng.randrange(10**6)} = compute();\n" for _ in range(30))
            (folder / f"f{number}.rs").write_text(lines + "needle\n" * (number % 5000 == 0))

        def turn(reply: dict[str, object]) -> None:
            model.replies.append(reply)
            editor.prompt("Go")

        for ours, flags in [(call("search", pattern="needle"), ["-n", "needle"]), (call("list_files"), ["--files"])]:
            command = ["rg", *flags, "."]
            rg = milliseconds(lambda: subprocess.run(command, cwd=place.project, capture_output=True), 9)  # noqa: B023
            print(f"{' '.join(command)}: {rg} ms; our whole turn: {milliseconds(lambda: turn(ours), 9)} ms")  # noqa: B023


def history() -> None:
    for steps in (100, 1000):
        with ScriptedModel() as model, rig(f"base_url = '{model.url}'\nmax_turn_requests = 2000") as place:
            for number in range(steps + 50):
                (place.project / f"f{number}").write_text(f"line of file {number}\n" * 50)
            with place.editor() as editor:
                model.replies += [call("read_file", path=f"f{number}") for number in range(steps)]
                editor.begin("Go").result(600)
                model.replies += [call("read_file", path=f"f{steps + number}") for number in range(50)]
                process = psutil.Process(editor.process.pid)
                before = sum(process.cpu_times()[:2])
                editor.prompt("More")
                step = (sum(process.cpu_times()[:2]) - before) * 1000 / 50
            with place.editor() as other:
                params = {"sessionId": editor.session, "cwd": str(place.project), "mcpServers": []}
                load = milliseconds(lambda: other.call("session/load", **params)["result"], 5)  # noqa: B023
            print(f"{steps} steps: {step:.1f} ms of CPU a step, {load} ms to load")


def limits() -> None:
    event = "x" * MIB
    trials = {
        "a command that prints 1 GB": call("run_shell", command="yes a line of output | head -c 1000000000"),
        "a 2 GB file": call("read_file", path="huge", line=20_000_000),
        "a line of 100 MB": call("read_file", path="line"),
        "a search of both": call("search", pattern="needle"),
        "an edit of 8 MB": call("edit_file", path="large", old_text="needle", new_text="pin"),
        "a binary file": call("read_file", path="binary"),
        "a FIFO": call("read_file", path="fifo"),
        "an endless SSE event": {"raw": ["data: ", *[event] * 2000], "pause": 0},
    }
    with ScriptedModel() as model, rig(f"base_url = '{model.url}'") as place:
        files = """
            yes 'a line of a very large file' | head -c 2000000000 > huge
            tr -d '\\n' < huge | head -c 100000000 > line
            head -c 8000000 huge > large; echo needle >> large
            cp /bin/sh binary; mkfifo fifo"""
        subprocess.run(files, shell=True, cwd=place.project, check=True)
        for name in [*trials, "100 MB of garbage on stdin", "an image of 10 MB"]:
            with place.editor({}, ("prlimit", f"--data={256 * MIB}")) as editor:
                if name in trials:
                    model.replies.append(trials[name])
                elif "garbage" in name and editor.process.stdin:
                    editor.process.stdin.write(b"\xff" * 100_000_000 + b"\n")
                image = [{"type": "image", "mimeType": "image/png", "data": "A" * 13_333_332}] * ("image" in name)
                took = milliseconds(lambda: editor.prompt("Go", *image))  # noqa: B023
                with open(f"/proc/{editor.process.pid}/status") as status:
                    peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
                print(f"{name}: {took} ms, peak {peak / 1024:.0f} MiB, next prompt: {editor.prompt('Next')}")


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (supervisor, cache, search, history, limits)}
    for chosen in sys.argv[1:] or measures:
        measures[chosen]()
