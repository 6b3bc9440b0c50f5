"""Start a real llama-server and talk to it."""

import http.client
import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from . import BenchError, Json

HOST = "127.0.0.1"
START_SECONDS = 60


@dataclass(frozen=True)
class Response:
    status: int
    content_type: str
    body: bytes


class Refused(BenchError):
    def __init__(self, path: str, response: Response) -> None:
        super().__init__(f"llama-server refused {path}: {response.body[:300].decode()}")
        self.response = response


@dataclass(frozen=True)
class Llama:
    port: int

    def send(self, method: str, path: str, body: bytes | None = None) -> Response:
        connection = http.client.HTTPConnection(HOST, self.port)
        try:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            return Response(response.status, response.getheader("Content-Type", ""), response.read())
        finally:
            connection.close()

    def ask(self, path: str, body: Json | None = None) -> Json:
        if body is None:
            response = self.send("GET", path)
        else:
            response = self.send("POST", path, json.dumps(body).encode())
        if response.status != 200:
            raise Refused(path, response)
        answer: Json = json.loads(response.body)
        return answer

    def render(self, request: Json) -> str:
        return str(self.ask("/apply-template", request)["prompt"])

    def tokenize(self, text: str) -> list[int]:
        return list(self.ask("/tokenize", {"content": text, "add_special": True})["tokens"])


@contextmanager
def serve(command: list[str], model: Path, port: int, log: Path) -> Iterator[Llama]:
    """Run a server with an empty cache and the default slot and cache settings."""
    with socket.socket() as probe:
        if probe.connect_ex((HOST, port)) == 0:
            raise BenchError(f"port {port} is in use")
    options = ["-m", str(model), "--jinja", "-t", "1", "--host", HOST, "--port", str(port)]
    with log.open("w") as output:
        process = subprocess.Popen([*command, *options], stdout=output, stderr=output)
    try:
        llama = Llama(port)
        deadline = time.monotonic() + START_SECONDS
        while not _healthy(llama):
            if process.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"llama-server did not start: {log.read_text()[-300:]}")
            time.sleep(0.1)
        yield llama
    finally:
        process.kill()
        process.wait()


def _healthy(llama: Llama) -> bool:
    with suppress(OSError):
        return llama.send("GET", "/health").status == 200
    return False
