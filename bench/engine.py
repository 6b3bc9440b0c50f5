"""Measure what llama-server's flags cost and gain, and the wait for a first token. This uses smol-tools.gguf."""

import colorsys
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

import testbed_path  # noqa: F401
from acp_bench import agents
from acp_bench.llama import LlamaClient
from acp_bench.scratch import new_scratch
from command_line import run_measurements
from editor import Editor
from sandbox import ENGINE, MODELS
from timing import wait_for

PORT = 18400
CLIENT = LlamaClient(PORT)
ANY_SLOT = -1
COPY_PROMPT_TOKENS = 7900
COPY_RUNS = 9
SPECULATION_ROUNDS = 5
GENERATED_TOKENS = 120
FIRST_TOKEN_RUNS = 3
TYPING_SECONDS = 5


@dataclass(frozen=True)
class WritingTask:
    name: str
    prompts: list[str]
    temperature: float


@contextmanager
def running_server(*flags: str) -> Iterator[psutil.Process]:
    model = MODELS / "smol-tools.gguf"
    command = [str(ENGINE), "-m", str(model), "--port", str(PORT), "-c", "8192", "-np", "1", *flags]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(CLIENT.is_healthy)
            yield psutil.Process(process.pid)
        finally:
            process.kill()


def measure_copy(_binary: Path) -> None:
    """Measure the copy of a slot's state to RAM. With `-sps 0`, it precedes every request that names no slot."""
    prompt = [1000 + number % 5000 for number in range(COPY_PROMPT_TOKENS)]
    with running_server("-sps", "0", "-b", "512") as server:
        CLIENT.post("/completion", {"prompt": prompt, "n_predict": 0})
        print(f"the server with a full context: {server.memory_info().rss / 1e6:.0f} MB resident")
        for slot in (ANY_SLOT, 0):
            overheads = []
            for run in range(COPY_RUNS):
                prompt += [2000 + run] * 4
                overheads.append(ms_beside_prefill(prompt, slot))
            print(f"id_slot {slot}: {statistics.median(overheads):.0f} ms beside the prefill")


def ms_beside_prefill(prompt: list[int], slot: int) -> float:
    started_at = time.perf_counter()
    answer = CLIENT.post("/completion", {"prompt": prompt, "n_predict": 0, "id_slot": slot})
    total_ms = (time.perf_counter() - started_at) * 1000
    return total_ms - answer["timings"]["prompt_ms"]


def measure_speculation(_binary: Path) -> None:
    """Measure the speed of generation with and without speculative decoding.

    Each round starts a new server, because the drafter remembers texts that it has seen. The two settings alternate,
    so that a drift in the machine's speed affects both.
    """
    tasks = writing_tasks()
    rates: dict[str, list[float]] = defaultdict(list)
    for spec_type in ("none", "ngram-mod") * SPECULATION_ROUNDS:
        with running_server("--spec-type", spec_type):
            for task in tasks:
                rates[f"{task.name}, {spec_type}"].append(median_tokens_per_second(task))
    for name, rounds in sorted(rates.items()):
        print(f"{name}: {statistics.median(rounds):.0f} tokens/s ({min(rounds):.0f} to {max(rounds):.0f})")


def writing_tasks() -> list[WritingTask]:
    source = Path(colorsys.__file__).read_text()
    functions = ["def " + part.strip() for part in source.split("\ndef ")[1:6]]
    copy_prompts = [f"{code}\n\n# The same function again:\n{code[:25]}" for code in functions]
    topics = ["rivers", "bread", "chess", "volcanoes", "railways"]
    essay_prompts = [f"Here is a short essay about {topic}.\n" for topic in topics]
    return [
        WritingTask("copying", copy_prompts, temperature=0),
        # Fresh text is sampled. At temperature 0 the toy model would repeat itself, which is copying.
        WritingTask("fresh text", essay_prompts, temperature=0.8),
    ]


def median_tokens_per_second(task: WritingTask) -> float:
    rates = []
    for prompt in task.prompts:
        request = {"prompt": prompt, "n_predict": GENERATED_TOKENS, "temperature": task.temperature, "seed": 1}
        answer = CLIENT.post("/completion", request)
        rates.append(answer["timings"]["predicted_per_second"])
    return statistics.median(rates)


def measure_first_token(binary: Path) -> None:
    """Measure the time from a prompt to its first token, on an empty cache, after some seconds of typing."""
    known = agents.load()
    known[agents.OURS] = replace(known[agents.OURS], command=[str(binary)])
    for name in (agents.OURS, "pi"):
        waits = [seconds_to_first_token(known[name]) for _ in range(FIRST_TOKEN_RUNS)]
        print(f"{name}: {statistics.median(waits):.2f} s")


def seconds_to_first_token(agent: agents.Agent) -> float:
    with running_server("-b", "512"), new_scratch() as scratch:
        launch = agent.configure(scratch, PORT)
        with Editor(launch.command, scratch.project, launch.env) as editor:
            editor.initialize()
            editor.new_session()
            time.sleep(TYPING_SECONDS)
            editor.updates.clear()
            started_at = time.perf_counter()
            editor.start_prompt("What is the capital of France?")
            wait_for(editor.text, pause=0.01)
            return time.perf_counter() - started_at


if __name__ == "__main__":
    run_measurements(
        __doc__, {"copy": measure_copy, "speculation": measure_speculation, "first_token": measure_first_token}
    )
