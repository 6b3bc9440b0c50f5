"""Reads the task folders, whose layout `tasks/README.md` gives, and makes copies of their projects."""

import shutil
import tomllib
from dataclasses import dataclass
from pathlib import Path

TASKS = Path(__file__).resolve().parents[2] / "tasks"
CHOICES = {"level": ("trivial", "ordinary"), "kind": ("change", "question"), "set": ("tuning", "held-out")}
KEYS = {*CHOICES, "base", "needs", "quick"}


class BrokenTask(Exception):
    """A folder does not follow the layout."""


def command_for(script: Path) -> list[str]:
    """Return the words that run a script: those of its `#!` line, or else `sh`."""
    first_line = script.read_text(encoding="utf-8-sig").partition("\n")[0]
    interpreter = first_line[2:].split() if first_line.startswith("#!") else ["sh"]
    return [*interpreter, str(script)]


@dataclass(frozen=True)
class Task:
    folder: Path
    prompt: str
    level: str | None
    set: str | None
    needs: list[str]
    layers: list[Path]
    """The folders that make up the project. A later one overwrites an earlier one."""

    @property
    def name(self) -> str:
        return self.folder.name

    def missing_programs(self) -> list[str]:
        return [program for program in self.needs if shutil.which(program) is None]

    def copy_project(self, destination: Path) -> None:
        for layer in self.layers:
            for source in layer.rglob("*"):
                if source.is_file():
                    target = destination / str(source.relative_to(layer)).removesuffix(".in")
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source, target)


def load_all(root: Path) -> list[Task]:
    folders = sorted(path for path in root.resolve().glob("[!_.]*") if path.is_dir())
    if not folders:
        raise BrokenTask(f"{root} holds no tasks")
    return [load(folder) for folder in folders]


def load(folder: Path) -> Task:
    for required in ("prompt.md", "check.sh"):
        if not (folder / required).is_file():
            raise BrokenTask(f"{folder} has no {required}")
    settings_file = folder / "task.toml"
    try:
        settings = tomllib.loads(settings_file.read_text()) if settings_file.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise BrokenTask(f"{settings_file}: {error}") from error
    for key, value in settings.items():
        if key not in KEYS:
            raise BrokenTask(f"{settings_file}: unknown key {key}")
        if key in CHOICES and value not in CHOICES[key]:
            raise BrokenTask(f"{settings_file}: {key} must be {' or '.join(CHOICES[key])}")

    layers = []
    if "base" in settings:
        layers.append(folder.parent / "_projects" / settings["base"])
    if (folder / "files").exists() or not layers:
        layers.append(folder / "files")
    for layer in layers:
        if not layer.is_dir():
            raise BrokenTask(f"{folder} needs the folder {layer}")
    return Task(
        folder=folder,
        prompt=(folder / "prompt.md").read_text().strip(),
        level=settings.get("level"),
        set=settings.get("set"),
        needs=settings.get("needs", []),
        layers=layers,
    )
