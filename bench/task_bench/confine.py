"""Runs commands under bubblewrap: no network, and nothing writable but a scratch project and home."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Scratch:
    root: Path

    @property
    def project(self) -> Path:
        return self.root / "project"

    @property
    def home(self) -> Path:
        return self.root / "home"

    def create(self) -> None:
        self.project.mkdir()
        (self.home / "tmp").mkdir(parents=True)

    def run(
        self, command: Sequence[str], seconds: float, env: Mapping[str, str] | None = None, hide: Sequence[Path] = ()
    ) -> subprocess.CompletedProcess[str]:
        """Run `command` in the project, where the folders in `hide` look empty. A timeout ends all its processes."""
        wrapper = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
        wrapper += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
        # A read-only mount does not keep a command from the services whose sockets are in /run.
        for folder in (Path("/run"), *hide):
            wrapper += ["--tmpfs", str(folder), "--remount-ro", str(folder)]
        for folder in (self.project, self.home):
            wrapper += ["--bind", str(folder), str(folder)]
        return subprocess.run(
            [*wrapper, "--chdir", str(self.project), "--", *command],
            env={**self._environment(), **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=seconds,
        )

    def _environment(self) -> dict[str, str]:
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "LANG": "C.UTF-8",
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
