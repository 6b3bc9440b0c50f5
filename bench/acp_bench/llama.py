"""Starting a real llama-server, and talking to it."""

import http.client
import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from json_type import Json
from scripted_model import HOST, Response

from . import BenchError

START_SECONDS = 60


class Refused(BenchError):
    """llama-server answered with an error."""

    def __init__(self, path: str, response: Response) -> None:
        super().__init__(f"llama-server refused {path}: {response.body[:300].decode()}")
        self.response = response


@dataclass(frozen=True)
class LlamaClient:
    port: int

    def send(self, method: str, path: str, body: bytes | None = None) -> Response:
        connection = http.client.HTTPConnection(HOST, self.port)
        try:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            return Response(response.status, response.getheader("Content-Type", ""), response.read())
        finally:
            connection.close()

    def get(self, path: str) -> Json:
        return _parse(path, self.send("GET", path))

    def post(self, path: str, body: Json) -> Json:
        return _parse(path, self.send("POST", path, json.dumps(body).encode()))

    def is_healthy(self) -> bool:
        try:
            return self.send("GET", "/health").status == 200
        except OSError:
            return False

    def render(self, chat_request: Json) -> str:
        """Return the prompt that the model's chat template makes of a request."""
        return self.post("/apply-template", chat_request)["prompt"]

    def tokenize(self, text: str) -> list[int]:
        return self.post("/tokenize", {"content": text, "add_special": True})["tokens"]


@contextmanager
def serve(command: list[str], model: Path, port: int, log: Path) -> Iterator[LlamaClient]:
    """Run a server with an empty cache, and with the default settings for slots and caching."""
    with socket.socket() as probe:
        if probe.connect_ex((HOST, port)) == 0:
            raise BenchError(f"port {port} is in use")
    flags = ["-m", str(model), "--jinja", "-t", "1", "--host", HOST, "--port", str(port)]
    with log.open("w") as output:
        process = subprocess.Popen([*command, *flags], stdout=output, stderr=output)
    try:
        client = LlamaClient(port)
        deadline = time.monotonic() + START_SECONDS
        while not client.is_healthy():
            if process.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"llama-server did not start: {log.read_text()[-300:]}")
            time.sleep(0.1)
        yield client
    finally:
        process.kill()
        process.wait()


def _parse(path: str, response: Response) -> Json:
    if response.status != 200:
        raise Refused(path, response)
    return json.loads(response.body)
