"""Turn an abstract action into a call to one of the tools that the agent offers."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import BenchError, Json
from .task import Action, Edit, Read, Search, Shell

# Both tables match names in lower case with the underscores removed.
TOOL_NAMES = {
    "read": r"(read|view)(text)?(file)?",
    "write": r"(write|create)(text)?(file)?",
    "edit": r"(edit|(str|search)?replace)(file)?",
    "search": r"(rip)?grep(search)?|search(files|filecontent|text)?",
    "shell": r"(run|exec|execute)?(bash|shell|terminal|command)(command)?",
}
PARAMETER_NAMES = {
    "path": r"(file|absolute)?path|file(name)?",
    "line": r"offset|(start)?line",
    "limit": r"limit|maxlines",
    "content": r"contents?|text",
    "old": r"old(text|str|string)?",
    "new": r"new(text|str|string)?",
    "pattern": r"pattern|query|regex",
    "command": r"command|cmd",
    "args": r"args",
}
FILLERS = {"string": "Do the next step", "boolean": False, "integer": 60000, "number": 60000}


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json


def find_tool(request: Json, kind: str) -> Json | None:
    functions = (tool.get("function", {}) for tool in request.get("tools") or [])
    return next((f for f in functions if _matches(TOOL_NAMES[kind], f.get("name", ""))), None)


def to_call(action: Action, request: Json, root: Path) -> Call:
    match action:
        case Search(pattern):
            if tool := find_tool(request, "search"):
                path = _path(tool, root, ".")
                return _call(tool, {"pattern": pattern}, if_required={"path": path})
            return to_call(Shell(action.command()), request, root)
        case Read(path, line, limit):
            if tool := find_tool(request, "read"):
                window = {"line": line, "limit": limit} if line else {}
                return _call(tool, {"path": _path(tool, root, path), **window})
            return to_call(Shell(f"cat {path}"), request, root)
        case Edit(path, old, new):
            if tool := find_tool(request, "edit"):
                return _call(tool, {"path": _path(tool, root, path), "old": old, "new": new})
            if tool := find_tool(request, "write"):
                content = action.applied(root)
                return _call(tool, {"path": _path(tool, root, path), "content": content})
        case Shell(command):
            if tool := find_tool(request, "shell"):
                if "args" in tool["parameters"]["properties"]:
                    return _call(tool, {"command": "sh", "args": ["-c", command]})
                return _call(tool, {"command": command})
    raise BenchError(f"the agent offers no tool for {action}")


def _matches(pattern: str, name: str) -> bool:
    return re.fullmatch(pattern, name.lower().replace("_", "")) is not None


def _path(tool: Json, root: Path, relative: str) -> str:
    """Spell the path as the tool's description asks."""
    described = str(tool).lower()
    wants_absolute = "absolute" in described and not re.search(r"relative or absolute|absolute or relative", described)
    return str(root / relative) if wants_absolute else relative


def _call(tool: Json, values: Json, if_required: Json | None = None) -> Call:
    unplaced = dict(values)
    arguments = _fill(tool["parameters"], unplaced, if_required or {})
    if unplaced:
        raise BenchError(f"tool {tool['name']} has no parameter for {', '.join(unplaced)}")
    return Call(tool["name"], arguments)


def _fill(schema: Json, unplaced: Json, if_required: Json) -> Json:
    """Move values into the schema's parameters, entering lists of objects such as `edits`."""
    arguments: dict[str, Any] = {}
    for name, spec in schema.get("properties", {}).items():
        role = next((r for r, pattern in PARAMETER_NAMES.items() if _matches(pattern, name)), "")
        if role in unplaced:
            arguments[name] = unplaced.pop(role)
        elif name in schema.get("required", []):
            if "properties" in spec.get("items", {}):
                arguments[name] = [_fill(spec["items"], unplaced, if_required)]
            else:
                arguments[name] = if_required.get(role, FILLERS.get(str(spec.get("type"))))
    return arguments
