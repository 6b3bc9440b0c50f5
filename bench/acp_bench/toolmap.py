"""Turning an action of the task into a use of one of the tools that the agent offers."""

import re
from dataclasses import dataclass
from pathlib import Path

from json_type import Json

from . import BenchError
from .task import Action, Edit, Read, Search, Shell

# Both tables map a purpose to the names that agents give it, in lower case and without underscores.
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
"""The value, by type, for a required parameter that the action has no value for."""


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: Json


def find_tool(request: Json, purpose: str) -> Json | None:
    for tool in request.get("tools") or []:
        function = tool.get("function", {})
        if _matches(TOOL_NAMES[purpose], function.get("name", "")):
            return function
    return None


def tool_use_for(action: Action, request: Json, root: Path) -> ToolUse:
    match action:
        case Search():
            use = _search(action, request, root)
        case Read():
            use = _read(action, request, root)
        case Edit():
            use = _edit(action, request, root)
        case Shell():
            use = _shell(action.command, request)
    if use is None:
        raise BenchError(f"the agent offers no tool for {action}")
    return use


def _search(search: Search, request: Json, root: Path) -> ToolUse | None:
    tool = find_tool(request, "search")
    if tool is None:
        return _shell(search.command(), request)
    return _use(tool, {"pattern": search.pattern}, if_required={"path": _spell_path(tool, root, ".")})


def _read(read: Read, request: Json, root: Path) -> ToolUse | None:
    tool = find_tool(request, "read")
    if tool is None:
        return _shell(f"cat {read.path}", request)
    values: Json = {"path": _spell_path(tool, root, read.path)}
    if read.line:
        values["line"] = read.line
        values["limit"] = read.limit
    return _use(tool, values)


def _edit(edit: Edit, request: Json, root: Path) -> ToolUse | None:
    if tool := find_tool(request, "edit"):
        return _use(tool, {"path": _spell_path(tool, root, edit.path), "old": edit.old, "new": edit.new})
    if tool := find_tool(request, "write"):
        return _use(tool, {"path": _spell_path(tool, root, edit.path), "content": edit.edited_text(root)})
    return None


def _shell(command: str, request: Json) -> ToolUse | None:
    tool = find_tool(request, "shell")
    if tool is None:
        return None
    if "args" in tool["parameters"]["properties"]:
        return _use(tool, {"command": "sh", "args": ["-c", command]})
    return _use(tool, {"command": command})


def _matches(pattern: str, name: str) -> bool:
    plain_name = name.lower().replace("_", "")
    return re.fullmatch(pattern, plain_name) is not None


def _spell_path(tool: Json, root: Path, relative: str) -> str:
    """Return the path as absolute if the tool's description demands that, and otherwise as it is."""
    description = str(tool).lower()
    takes_either = "relative or absolute" in description or "absolute or relative" in description
    if "absolute" in description and not takes_either:
        return str(root / relative)
    return relative


def _use(tool: Json, values: Json, if_required: Json | None = None) -> ToolUse:
    """Give the tool all of `values`, and those of `if_required` that it requires. Both are keyed by purpose."""
    unplaced = dict(values)
    arguments = _place_values(tool["parameters"], unplaced, if_required or {})
    if unplaced:
        raise BenchError(f"tool {tool['name']} has no parameter for {', '.join(unplaced)}")
    return ToolUse(tool["name"], arguments)


def _place_values(schema: Json, unplaced: Json, if_required: Json) -> Json:
    """Move values out of `unplaced` into the schema's parameters, also inside a list of objects such as `edits`."""
    arguments: Json = {}
    for name, parameter in schema.get("properties", {}).items():
        purpose = _parameter_purpose(name)
        if purpose is not None and purpose in unplaced:
            arguments[name] = unplaced.pop(purpose)
        elif name not in schema.get("required", []):
            continue
        elif "properties" in parameter.get("items", {}):
            arguments[name] = [_place_values(parameter["items"], unplaced, if_required)]
        elif purpose is not None and purpose in if_required:
            arguments[name] = if_required[purpose]
        else:
            arguments[name] = FILLERS.get(str(parameter.get("type")))
    return arguments


def _parameter_purpose(name: str) -> str | None:
    for purpose, pattern in PARAMETER_NAMES.items():
        if _matches(pattern, name):
            return purpose
    return None
