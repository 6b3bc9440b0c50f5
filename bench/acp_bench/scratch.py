"""The scratch folders that an agent runs in: a new home and a new copy of the project."""

import os
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import project


@dataclass(frozen=True)
class Scratch:
    folder: Path
    home: Path
    project: Path
    env: dict[str, str]


@contextmanager
def new_scratch() -> Iterator[Scratch]:
    # The name always has six digits. Each digit is one token, so the path costs the same in every run.
    folder = Path(tempfile.gettempdir()) / f"acp-bench-{random.randrange(10**5, 10**6)}"
    folder.mkdir(mode=0o700)
    try:
        home = folder / "home"
        env = _create_environment(folder, home)
        scratch = Scratch(folder, home, project=folder / "shop", env=env)
        project.create(scratch.project, env)
        yield scratch
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _create_environment(folder: Path, home: Path) -> dict[str, str]:
    """Create the standard folders, and return variables that name them. Of the caller's, only PATH is passed on."""
    programs = folder / "bin"
    programs.mkdir(mode=0o700)
    (programs / "python3").symlink_to(Path(sys.executable).resolve())
    env = {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "LANG": "C.UTF-8",
        "SHELL": "/bin/bash",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    standard_folders = {
        "HOME": home,
        "TMPDIR": folder / "tmp",
        "XDG_CONFIG_HOME": home / ".config",
        "XDG_CACHE_HOME": home / ".cache",
        "XDG_DATA_HOME": home / ".local/share",
        "XDG_STATE_HOME": home / ".local/state",
        "XDG_RUNTIME_DIR": folder / "run",
    }
    for variable, path in standard_folders.items():
        path.mkdir(mode=0o700, parents=True)
        env[variable] = str(path)
    return env
