"""A full turn, a cancel and a load through the official Python SDK and through acpx."""

import asyncio
import json
import subprocess

import psutil
import pytest
from scripted_model import call, say

import acp
from acp import schema

ENDLESS = {"deltas": [{"content": f"{number} "} for number in range(5000)], "pause": 0.02}


def work():
    edit = call("edit_file", path="a.txt", old_text="two", new_text="2")
    return [call("read_file", path="a.txt"), edit, call("run_shell", command="cat a.txt > b.txt"), say("Finished.")]


def text(words):
    return [schema.TextContentBlock(type="text", text=words)]


class Client:
    def __init__(self):
        self.text = ""
        self.streaming = asyncio.Event()
        self.used = set()

    async def session_update(self, update, **_):
        if update.session_update == "agent_message_chunk":
            self.text += update.content.text
            self.streaming.set()

    async def request_permission(self, options, **_):
        allowed = schema.AllowedOutcome(outcome="selected", option_id=options[0].option_id)
        return schema.RequestPermissionResponse(outcome=allowed)

    async def read_text_file(self, path, **_):
        with open(path, newline="") as file:
            return schema.ReadTextFileResponse(content=file.read())

    async def write_text_file(self, path, content, **_):
        self.used.add("fs")
        with open(path, "w", newline="") as file:
            file.write(content)
        return schema.WriteTextFileResponse()

    async def create_terminal(self, command, args, cwd, **_):
        self.used.add("terminal")
        self.ran = subprocess.run([command, *args], cwd=cwd, capture_output=True, text=True)
        return schema.CreateTerminalResponse(terminal_id="t")

    async def wait_for_terminal_exit(self, **_):
        return schema.WaitForTerminalExitResponse(exit_code=self.ran.returncode)

    async def terminal_output(self, **_):
        return schema.TerminalOutputResponse(output=self.ran.stdout, truncated=False)

    async def release_terminal(self, **_):
        return schema.ReleaseTerminalResponse()


@pytest.mark.parametrize("offers", [True, False])
def test_python_sdk(binary, model, project, env, offers):
    model.replies += [*work(), ENDLESS]
    files = schema.FileSystemCapabilities(read_text_file=offers, write_text_file=offers)
    capabilities = schema.ClientCapabilities(fs=files, terminal=offers)

    async def scenario():
        client = Client()
        async with acp.spawn_agent_process(client, binary, env=env) as (agent, _):
            await agent.initialize(protocol_version=1, client_capabilities=capabilities)
            session = (await agent.new_session(cwd=str(project), mcp_servers=[])).session_id
            assert (await agent.prompt(session_id=session, prompt=text("Go"))).stop_reason == "end_turn"
            assert client.used == ({"fs", "terminal"} if offers else set())
            client.streaming.clear()
            turn = asyncio.create_task(agent.prompt(session_id=session, prompt=text("Count")))
            await client.streaming.wait()
            await agent.cancel(session_id=session)
            assert (await turn).stop_reason == "cancelled"
        client = Client()
        async with acp.spawn_agent_process(client, binary, env=env) as (agent, _):
            await agent.initialize(protocol_version=1, client_capabilities=capabilities)
            await agent.load_session(cwd=str(project), session_id=session, mcp_servers=[])
            await client.streaming.wait()
            assert client.text.startswith("Finished.")

    asyncio.run(asyncio.wait_for(scenario(), 120))
    assert (project / "b.txt").read_bytes() == b"one\r\n2\r\n"


@pytest.mark.parametrize("flags", [[], ["--no-fs", "--no-terminal"]])
def test_acpx(binary, model, project, env, testbed, flags):
    model.replies += [*work(), ENDLESS]
    env["PATH"] = f"{testbed}/misc/bin:{env['PATH']}"
    acpx = ["acpx", "--agent", binary, "--cwd", project, "--approve-all", "--format", "json", "--ttl", "1", *flags]

    def run(*args):
        return subprocess.run([*acpx, *args], env=env, capture_output=True, text=True, timeout=120, check=True).stdout

    def wait_for_its_processes():
        ours = [p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or {}).get("HOME") == env["HOME"]]
        assert not psutil.wait_procs(ours, timeout=60)[1]

    run("sessions", "new")
    traffic = run("prompt", "Go")
    assert '"stopReason":"end_turn"' in traffic
    assert ("terminal/create" in traffic, "fs/write_text_file" in traffic) == (not flags, not flags)
    assert (project / "b.txt").read_bytes() == b"one\r\n2\r\n"
    wait_for_its_processes()

    with subprocess.Popen([*acpx, "prompt", "Count"], env=env, stdout=subprocess.PIPE, text=True) as turn:
        next(line for line in turn.stdout if '"text":"3 "' in line)
        run("cancel")
        assert '"stopReason":"cancelled"' in turn.stdout.read()
    assert "Finished." in json.dumps(model.requests[-1]), "a new process opened the same session"
    wait_for_its_processes()
