"""How each agent is started on a prompt, and where its final reply is found."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from task_bench.confine import Scratch
from task_bench.relay import MAX_REPLY_TOKENS

PORT = 18080
"""Where the server appears inside the sandbox, which has a loopback interface of its own."""
BASE_URL = f"http://127.0.0.1:{PORT}/v1"
LITELLM_ENV = {"OPENAI_API_BASE": BASE_URL, "OPENAI_API_KEY": "none", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}


@dataclass(frozen=True)
class Launch:
    command: list[str]
    env: dict[str, str]


@dataclass(frozen=True)
class Agent(ABC):
    program: str
    model: str
    context: int
    may_decline: ClassVar[bool] = False
    """Whether it may end without asking the model. For other agents that shows a broken set-up."""

    @abstractmethod
    def prepare(self, prompt: str, scratch: Scratch) -> Launch:
        """Write the agent's settings in the scratch home, and say how to start it."""

    def final_reply(self, stdout: str, scratch: Scratch) -> str:
        return stdout


class DoSomething(Agent):
    def prepare(self, prompt: str, scratch: Scratch) -> Launch:
        command = [self.program, "run", "--permission-mode", "client", "--skip-narration", "--", prompt]
        return Launch(command, {"DO_SOMETHING_BASE_URL": BASE_URL, "DO_SOMETHING_MODEL": self.model})


class DoSomethingWithGoal(DoSomething):
    # It tries nothing if the visible tests pass already.
    may_decline = True

    def prepare(self, prompt: str, scratch: Scratch) -> Launch:
        launch = super().prepare(prompt, scratch)
        return Launch([self.program, "run", "--goal", *launch.command[2:]], launch.env)


class BarePrompt(Agent):
    """The yardstick in bench/bare_prompt.py. It serves only where the prompt names a Python file."""

    def prepare(self, prompt: str, scratch: Scratch) -> Launch:
        return Launch([self.program, BASE_URL, prompt], {})


class Pi(Agent):
    def prepare(self, prompt: str, scratch: Scratch) -> Launch:
        model = {"id": self.model, "contextWindow": self.context, "maxTokens": MAX_REPLY_TOKENS}
        provider = {"baseUrl": BASE_URL, "api": "openai-completions", "apiKey": "none", "models": [model]}
        # By default pi keeps 16,384 tokens free, and so would compact a small window after every reply.
        compaction = {"reserveTokens": self.context // 4, "keepRecentTokens": self.context // 4}
        settings = {"defaultProvider": "local", "defaultModel": self.model, "compaction": compaction}
        write_json(scratch.home / ".pi/agent/models.json", {"providers": {"local": provider}})
        write_json(scratch.home / ".pi/agent/settings.json", settings)
        return Launch([self.program, "-p", prompt], {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"})


class Aider(Agent):
    """It is handed no file: it finds them through its repository map and the names in the prompt."""

    def prepare(self, prompt: str, scratch: Scratch) -> Launch:
        model = f"openai/{self.model}"
        metadata_file = scratch.home / "metadata.json"
        limits = {"max_input_tokens": self.context, "max_output_tokens": MAX_REPLY_TOKENS}
        write_json(metadata_file, {model: {**limits, "litellm_provider": "openai", "mode": "chat"}})
        command = [self.program, "--model", model, "--model-metadata-file", str(metadata_file)]
        command += ["--edit-format", "whole", "--map-tokens", "1024", "--message", prompt, "--yes-always"]
        command += ["--no-auto-commits", "--no-gitignore", "--no-stream", "--no-pretty", "--no-detect-urls"]
        command += ["--no-check-update", "--no-analytics", "--no-show-model-warnings", "--no-show-release-notes"]
        command += ["--llm-history-file", str(scratch.home / "history.txt")]
        # The others have a shell. This is aider's way to the tests.
        if tests := find_test_command(scratch.project):
            command += ["--test-cmd", tests, "--auto-test"]
        return Launch(command, LITELLM_ENV)

    def final_reply(self, stdout: str, scratch: Scratch) -> str:
        # Its stdout also holds token counts and file names, which a check would take for part of the answer.
        history = scratch.home / "history.txt"
        if not history.exists():
            return ""
        _, found, reply = history.read_text().rpartition("\nLLM RESPONSE ")
        if not found:
            return ""
        return "\n".join(line.removeprefix("ASSISTANT ") for line in reply.splitlines()[1:])


class MiniSweAgent(Agent):
    def prepare(self, prompt: str, scratch: Scratch) -> Launch:
        command = [self.program, "-m", f"openai/{self.model}", "-t", prompt, "-y", "--exit-immediately"]
        command += ["-c", "mini.yaml", "-c", "agent.step_limit=20", "-o", str(scratch.home / "trajectory.json")]
        return Launch(command, {**LITELLM_ENV, "MSWEA_CONFIGURED": "true", "MSWEA_COST_TRACKING": "ignore_errors"})

    def final_reply(self, stdout: str, scratch: Scratch) -> str:
        """It has no reply as such, so take the last thing that it said and whatever it submitted."""
        trajectory_file = scratch.home / "trajectory.json"
        if not trajectory_file.exists():
            return ""
        trajectory = json.loads(trajectory_file.read_text())
        said = [
            message["content"]
            for message in trajectory["messages"]
            if message.get("role") == "assistant" and message.get("content")
        ]
        return "\n".join([*said[-1:], trajectory["info"].get("submission") or ""])


AGENTS: dict[str, tuple[type[Agent], str]] = {
    "do-something": (DoSomething, "do-something"),
    "do-something-goal": (DoSomethingWithGoal, "do-something"),
    "bare-prompt": (BarePrompt, str(Path(__file__).parents[1] / "bare_prompt.py")),
    "pi": (Pi, "pi"),
    "aider": (Aider, "aider"),
    "mini-swe-agent": (MiniSweAgent, "mini"),
}
"""Each agent's class, and the name of its program."""


def find_test_command(project: Path) -> str | None:
    commands = {
        "Cargo.toml": "cargo test",
        "Makefile": "make test",
        "package.json": "node --test",
        "conftest.py": "python3 -m pytest -q",
        "pyproject.toml": "python3 -m pytest -q",
        "tests/__init__.py": "python3 -m unittest",
    }
    return next((command for marker, command in commands.items() if (project / marker).exists()), None)


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
