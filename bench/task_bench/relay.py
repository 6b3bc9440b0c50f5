"""The agent's only way to the server. It gives every agent the same sampling, whatever that agent can be told."""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer
from urllib.parse import urlsplit

MAX_REPLY_TOKENS = 700


def with_fixed_sampling(body: bytes) -> bytes:
    """Set temperature 0 and cap the reply. A lower limit is kept, since warming the cache depends on one.

    A request with a seed keeps its temperature: it is a further attempt, which is meant to differ from the first.
    """
    request = json.loads(body)
    limits = [request.pop(key, None) for key in ("max_tokens", "max_completion_tokens", "n_predict")]
    request["max_tokens"] = min([MAX_REPLY_TOKENS, *(limit for limit in limits if limit is not None and limit >= 0)])
    if "seed" not in request:
        request["temperature"] = 0
    return json.dumps(request).encode()


def connect(url: str, timeout: float | None = None) -> HTTPConnection:
    parts = urlsplit(url)
    connection_type = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    return connection_type(parts.netloc, timeout=timeout)


def server_path(url: str, path: str) -> str:
    """Put `path` under the server's root, which `url` gives with or without `/v1`."""
    return urlsplit(url).path.rstrip("/").removesuffix("/v1") + path


class Relay(ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, path: Path, url: str) -> None:
        super().__init__(str(path), _Handler)
        self.url = url
        self.chat_requests: list[bytes] = []


@contextmanager
def relaying(path: Path, url: str) -> Iterator[Relay]:
    with Relay(path, url) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()


def hang_up_with(client: socket.socket, upstream: socket.socket) -> None:
    """Pass on the client's hanging up, so that the server does not spend the next task's time on this one."""
    with suppress(OSError):
        client.recv(1)
    with suppress(OSError):
        upstream.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_GET(self) -> None:
        self._forward(None)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.partition("?")[0].endswith(("/completions", "/completion")):
            body = with_fixed_sampling(body)
            self.server.chat_requests.append(body)
        self._forward(body)

    def _forward(self, body: bytes | None) -> None:
        # After an error the agent sees its connection close, and reports that in its own way.
        with suppress(OSError, HTTPException), closing(connect(self.server.url)) as upstream:
            path = server_path(self.server.url, self.path)
            upstream.request(self.command, path, body, {"Content-Type": "application/json"})
            threading.Thread(target=hang_up_with, args=(self.connection, upstream.sock), daemon=True).start()
            response = upstream.getresponse()
            self.send_response(response.status)
            self.send_header("Content-Type", response.getheader("Content-Type", "application/json"))
            self.end_headers()
            while data := response.read1():
                self.wfile.write(data)
