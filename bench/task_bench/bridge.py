"""Runs inside the sandbox, which has no network: joins a loopback port to the relay's socket, then runs the agent.

Usage: bridge.py SOCKET PORT COMMAND...
"""

import socket
import subprocess
import sys
import threading
from contextlib import suppress


def copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def join(client: socket.socket, relay_path: str) -> None:
    with client, socket.socket(socket.AF_UNIX) as relay:
        relay.connect(relay_path)
        replies = threading.Thread(target=copy, args=(relay, client), daemon=True)
        replies.start()
        copy(client, relay)
        replies.join()


def serve(listener: socket.socket, relay_path: str) -> None:
    while True:
        client, _ = listener.accept()
        threading.Thread(target=join, args=(client, relay_path), daemon=True).start()


def main() -> int:
    relay_path, port, *command = sys.argv[1:]
    listener = socket.create_server(("127.0.0.1", int(port)))
    threading.Thread(target=serve, args=(listener, relay_path), daemon=True).start()
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main())
