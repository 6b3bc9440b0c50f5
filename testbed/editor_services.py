"""What the stand-in editor does for an agent: it serves files, runs commands and grants every permission."""

import itertools
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from json_type import Json

RESOURCE_NOT_FOUND = -32002
METHOD_NOT_FOUND = -32601
INTERNAL_ERROR = -32603


@dataclass(frozen=True)
class Terminal:
    process: subprocess.Popen[bytes]
    output: IO[bytes]
    byte_limit: int | None

    def wait_for_exit(self) -> Json:
        code = self.process.wait()
        if code < 0:
            return {"exitCode": None, "signal": signal.Signals(-code).name}
        return {"exitCode": code, "signal": None}

    def output_so_far(self) -> Json:
        """Return the end of the output, up to the byte limit, and the exit status if there is one yet."""
        is_running = self.process.poll() is None
        exit_status = None if is_running else self.wait_for_exit()
        descriptor = self.output.fileno()
        size = os.fstat(descriptor).st_size
        kept = min(size, self.byte_limit or size)
        text = os.pread(descriptor, kept, size - kept).decode(errors="ignore")
        return {"output": text, "truncated": kept < size, "exitStatus": exit_status}

    def kill(self) -> None:
        if self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)


class Services:
    def __init__(self, project: Path, env: dict[str, str]) -> None:
        self._project = project
        self._env = env
        self._terminal_numbers = itertools.count(1)
        self._terminals: dict[str, Terminal] = {}
        self._handlers: dict[str, Callable[[Json], Json]] = {
            "session/request_permission": self._grant_permission,
            "fs/read_text_file": self._read_file,
            "fs/write_text_file": self._write_file,
            "terminal/create": self._create_terminal,
            "terminal/output": self._terminal_output,
            "terminal/wait_for_exit": self._wait_for_terminal,
            "terminal/kill": self._kill_terminal,
            "terminal/release": self._kill_terminal,
        }

    def answer(self, method: str, params: Json) -> Json:
        """Carry out a request, and return the `result` or `error` member of its JSON-RPC answer."""
        handler = self._handlers.get(method)
        if handler is None:
            return _error(METHOD_NOT_FOUND, "Method not found")
        try:
            return {"result": handler(params)}
        except FileNotFoundError as error:
            return _error(RESOURCE_NOT_FOUND, str(error))
        except (OSError, KeyError, ValueError) as error:
            return _error(INTERNAL_ERROR, repr(error))

    def close(self) -> None:
        for terminal in self._terminals.values():
            terminal.kill()
            terminal.output.close()

    def _grant_permission(self, params: Json) -> Json:
        options = {option["kind"]: option["optionId"] for option in params["options"]}
        chosen = options.get("allow_once") or options["allow_always"]
        return {"outcome": {"outcome": "selected", "optionId": chosen}}

    def _read_file(self, params: Json) -> Json:
        path = self._project / params["path"]
        lines = path.read_bytes().decode().splitlines(keepends=True)
        first_line = params.get("line") or 1
        from_first_line = lines[first_line - 1 :]
        return {"content": "".join(from_first_line[: params.get("limit")])}

    def _write_file(self, params: Json) -> Json:
        path = self._project / params["path"]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(params["content"].encode())
        return {}

    def _create_terminal(self, params: Json) -> Json:
        if params.get("args"):
            command = [params["command"], *params["args"]]
        else:
            command = ["sh", "-c", params["command"]]
        extra_env = {variable["name"]: variable["value"] for variable in params.get("env") or []}
        output = tempfile.TemporaryFile()  # noqa: SIM115 - It stays open until close().
        process = subprocess.Popen(
            command,
            cwd=params.get("cwd") or self._project,
            env=self._env | extra_env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        terminal_id = f"terminal-{next(self._terminal_numbers)}"
        self._terminals[terminal_id] = Terminal(process, output, params.get("outputByteLimit"))
        return {"terminalId": terminal_id}

    def _terminal_output(self, params: Json) -> Json:
        return self._terminals[params["terminalId"]].output_so_far()

    def _wait_for_terminal(self, params: Json) -> Json:
        return self._terminals[params["terminalId"]].wait_for_exit()

    def _kill_terminal(self, params: Json) -> Json:
        self._terminals[params["terminalId"]].kill()
        return {}


def _error(code: int, message: str) -> Json:
    return {"error": {"code": code, "message": message}}
