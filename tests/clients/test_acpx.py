"""The agent, driven through acpx, which is a command-line client on the official TypeScript SDK."""

import json
import subprocess

import psutil
import pytest

COMMAND_SECONDS = 120
EXIT_SECONDS = 60


class Acpx:
    def __init__(self, command, env):
        self.command = command
        self.env = env

    def run(self, *args):
        """Run one command, and return the protocol messages that it prints."""
        result = subprocess.run(
            [*self.command, *args], env=self.env, capture_output=True, text=True, timeout=COMMAND_SECONDS, check=True
        )
        return result.stdout

    def start(self, *args):
        return subprocess.Popen([*self.command, *args], env=self.env, stdout=subprocess.PIPE, text=True)

    def wait_for_exit(self):
        """Wait for the agent and for acpx's background process, which both outlive a command."""
        processes = []
        for process in psutil.process_iter(["environ"]):
            environment = process.info["environ"] or {}
            if environment.get("HOME") == self.env["HOME"]:
                processes.append(process)
        _, still_running = psutil.wait_procs(processes, timeout=EXIT_SECONDS)
        assert not still_running


@pytest.fixture
def acpx(binary, project, env, testbed, offers_services):
    """An acpx that has a new session."""
    command = ["acpx", "--agent", binary, "--cwd", project, "--approve-all", "--format", "json", "--ttl", "1"]
    if not offers_services:
        command += ["--no-fs", "--no-terminal"]
    client = Acpx(command, env | {"PATH": f"{testbed}/misc/bin:{env['PATH']}"})
    client.run("sessions", "new")
    yield client
    client.wait_for_exit()


def test_a_turn_edits_the_project(acpx, model, project, editing_replies):
    model.replies += editing_replies
    traffic = acpx.run("prompt", "Go")
    assert '"stopReason":"end_turn"' in traffic
    assert (project / "b.txt").read_bytes() == b"one\r\n2\r\n"


def test_exactly_the_offered_services_are_used(acpx, model, editing_replies, offers_services):
    model.replies += editing_replies
    traffic = acpx.run("prompt", "Go")
    assert ("terminal/create" in traffic) == offers_services
    assert ("fs/write_text_file" in traffic) == offers_services


def test_a_turn_can_be_cancelled(acpx, model, slow_reply):
    model.replies.append(slow_reply)
    with acpx.start("prompt", "Count") as turn:
        assert any('"text":" 3"' in line for line in turn.stdout)
        acpx.run("cancel")
        assert '"stopReason":"cancelled"' in turn.stdout.read()


def test_a_new_process_continues_the_session(acpx, model, editing_replies):
    model.replies += editing_replies
    acpx.run("prompt", "Go")
    acpx.wait_for_exit()
    acpx.run("prompt", "Go on")
    assert "Finished." in json.dumps(model.requests[-1])
