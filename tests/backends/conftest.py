"""Fixtures for the tests with a real Ollama and a real mlx_lm.server."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from editor import scratch_env

ROOT = Path(__file__).parents[2]


class User:
    """Runs the debug build of the agent, in a scratch home and an empty project."""

    def __init__(self, folder):
        self.binary = str(Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"), "debug/do-something"))
        self.project = folder / "project"
        self.project.mkdir()
        self.config = folder / "home/.config/do-something/config.toml"
        self.env = scratch_env(folder / "home", DO_SOMETHING_LOCAL_PORTS="none")
        self.config.parent.mkdir(parents=True)
        self.config.write_text("[profiles.local]\ntemperature = 0\nmax_turn_requests = 2\n")

    def add_keys(self, keys):
        self.config.write_text(f"{self.config.read_text()}{keys}\n")

    def run(self, *args):
        return subprocess.run(
            [self.binary, *args],
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )

    def checks(self):
        """Return the findings of `doctor`, by name."""
        return {check["id"]: check for check in json.loads(self.run("doctor", "--json").stdout)["checks"]}

    def assert_a_call_makes_the_round_trip(self):
        """The sum is not in the prompt, so the model can tell it only from the command's output."""
        output = self.run("run", "--allow", "expr *", "Run: expr 4700 + 11")
        assert "It printed 4711" in output.stdout, output.stdout + output.stderr
        assert output.returncode == 0


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)
