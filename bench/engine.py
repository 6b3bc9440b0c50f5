"""What llama-server's flags cost and gain, and the wait for a first token: engine.py [NAME...]. Uses smol-tools."""

import json
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
from acp_bench import agents
from rig import ENGINE, MODELS, RELEASE, until

from editor import Editor  # isort: skip

PORT = 18400
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def is_healthy(port: int) -> bool:
    try:
        return bool(DIRECT.open(f"http://127.0.0.1:{port}/health").status == 200)
    except OSError:
        return False


@contextmanager
def server(*flags: str) -> Iterator[psutil.Process]:
    command = [ENGINE, "-m", MODELS / "smol-tools.gguf", "--port", str(PORT), "-c", "8192", "-np", "1", *flags]
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: is_healthy(PORT))
            yield psutil.Process(process.pid)
        finally:
            process.kill()


def post(route: str, **body: object) -> dict[str, Any]:
    return dict(json.load(DIRECT.open(f"http://127.0.0.1:{PORT}{route}", json.dumps(body).encode())))


def copy() -> None:
    """With `-sps 0`, a request that names no slot first copies the slot's state to RAM."""
    prompt = [1000 + number % 5000 for number in range(7900)]
    with server("-sps", "0", "-b", "512") as process:
        post("/completion", prompt=prompt, n_predict=0)
        print(f"the server with a full context: {process.memory_info().rss / 1e6:.0f} MB resident")
        for slot in (-1, 0):
            overheads = []
            for number in range(9):
                prompt += [2000 + number] * 4
                started = time.perf_counter()
                timings = post("/completion", prompt=prompt, n_predict=0, id_slot=slot)["timings"]
                overheads.append((time.perf_counter() - started) * 1000 - timings["prompt_ms"])
            print(f"id_slot {slot}: {statistics.median(overheads):.0f} ms beside the prefill")


def speculation() -> None:
    """Each server sees a text once, because the drafter remembers. The kinds alternate, so that drift hits both."""
    source = Path(statistics.__file__).with_name("colorsys.py").read_text()
    functions = ["def " + part.strip() for part in source.split("\ndef ")[1:6]]
    topics = ["rivers", "bread", "chess", "volcanoes", "railways"]
    tasks = {
        "copying": [f"{code}\n\n# The same function again:\n{code[:25]}" for code in functions],
        "fresh text": [f"Here is a short essay about {topic}.\n" for topic in topics],
    }
    rates: dict[str, list[float]] = {}
    for kind in ("none", "ngram-mod") * 5:
        with server("--spec-type", kind):
            for task, prompts in tasks.items():
                # Copying is greedy. Fresh text is sampled, or the toy model would repeat itself, which is copying.
                heat = 0 if task == "copying" else 0.8
                runs = [post("/completion", prompt=text, n_predict=120, temperature=heat, seed=1) for text in prompts]
                rate = statistics.median(run["timings"]["predicted_per_second"] for run in runs)
                rates.setdefault(f"{task}, {kind}", []).append(rate)
    for name, rounds in sorted(rates.items()):
        print(f"{name}: {statistics.median(rounds):.0f} tokens/s ({min(rounds):.0f} to {max(rounds):.0f})")


def first_token() -> None:
    """From the prompt to the first token, on an empty cache, after five seconds of typing."""
    known = agents.load(Path(__file__).with_name("agents.toml"))
    for name in ("do-something", "pi"):
        waits = []
        for _ in range(3):
            with server("-b", "512"), agents.scratch() as scratch:
                command, env = known[name].install(scratch, PORT)
                with Editor([str(RELEASE)] if name == "do-something" else command, scratch.root, env) as editor:
                    editor.new_session()
                    time.sleep(5)
                    editor.updates.clear()
                    started = time.perf_counter()
                    editor.begin("What is the capital of France?")
                    until(editor.text, 0.01)
                    waits.append(time.perf_counter() - started)
        print(f"{name}: {statistics.median(waits):.2f} s")


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (copy, speculation, first_token)}
    for chosen in sys.argv[1:] or measures:
        measures[chosen]()
