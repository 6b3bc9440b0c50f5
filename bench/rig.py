"""What the benchmarks share: a scratch home for the binary, and the testbed's engine and models."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "testbed"))

from editor import FULL, Editor, scratch_env  # noqa: E402

RELEASE = ROOT / "target/release/do-something"
ENGINE = ROOT / ".testbed/llama/bin/llama-server"
MODELS = ROOT / ".testbed/models"

T = TypeVar("T")


def until(check: Callable[[], T | None], pause: float = 0.005) -> T:
    deadline = time.monotonic() + 180
    while not (found := check()):
        if time.monotonic() > deadline:
            raise TimeoutError("waited three minutes in vain")
        time.sleep(pause)
    return found


@dataclass
class Rig:
    binary: Path
    home: Path
    project: Path
    env: dict[str, str]

    def run(self, *args: str) -> str:
        return subprocess.run(
            [self.binary, *args], env=self.env, cwd=self.project, capture_output=True, text=True
        ).stdout

    def status(self) -> dict[str, Any]:
        return dict(json.loads(self.run("status", "--json")))

    def editor(self, capabilities: dict[str, Any] = FULL, wrapper: tuple[str, ...] = ()) -> Editor:
        editor = Editor([*wrapper, str(self.binary)], self.project, self.env, capabilities)
        editor.new_session()
        return editor


@contextmanager
def rig(profile: str, binary: Path = RELEASE, **env: str) -> Iterator[Rig]:
    """`profile` holds keys for the built-in profile, in which `{models}` is the folder of the test models."""
    with tempfile.TemporaryDirectory() as scratch:
        home, project, config = (Path(scratch, name) for name in ("home", "project", "config.toml"))
        project.mkdir()
        config.write_text("[profiles.local]\n" + profile.replace("{models}", str(MODELS)))
        settings = scratch_env(home, DO_SOMETHING_CONFIG=str(config), DO_SOMETHING_LLAMA_SERVER=str(ENGINE), **env)
        made = Rig(binary.resolve(), home, project, settings)
        try:
            yield made
        finally:
            made.run("stop")
