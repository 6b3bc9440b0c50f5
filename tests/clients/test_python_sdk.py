"""The agent, driven through the official Python SDK."""

import asyncio
import contextlib
import subprocess

import acp
import pytest
from acp import schema

TEST_SECONDS = 120


class SdkClient:
    """The callbacks that the SDK needs. It notes which of the editor's services the agent uses."""

    def __init__(self):
        self.text = ""
        self.got_text = asyncio.Event()
        self.services_used = set()
        self.last_command = None

    async def session_update(self, update, **_):
        if update.session_update == "agent_message_chunk":
            self.text += update.content.text
            self.got_text.set()

    async def request_permission(self, options, **_):
        allowed = schema.AllowedOutcome(outcome="selected", option_id=options[0].option_id)
        return schema.RequestPermissionResponse(outcome=allowed)

    async def read_text_file(self, path, **_):
        with open(path, newline="") as file:
            return schema.ReadTextFileResponse(content=file.read())

    async def write_text_file(self, path, content, **_):
        self.services_used.add("fs")
        with open(path, "w", newline="") as file:
            file.write(content)
        return schema.WriteTextFileResponse()

    async def create_terminal(self, command, args, cwd, **_):
        self.services_used.add("terminal")
        self.last_command = subprocess.run([command, *args], cwd=cwd, capture_output=True, text=True)
        return schema.CreateTerminalResponse(terminal_id="t")

    async def wait_for_terminal_exit(self, **_):
        return schema.WaitForTerminalExitResponse(exit_code=self.last_command.returncode)

    async def terminal_output(self, **_):
        return schema.TerminalOutputResponse(output=self.last_command.stdout, truncated=False)

    async def release_terminal(self, **_):
        return schema.ReleaseTerminalResponse()


@pytest.fixture
def start_agent(binary, env, offers_services):
    """A function that starts and initialises an agent for a client."""
    files = schema.FileSystemCapabilities(read_text_file=offers_services, write_text_file=offers_services)
    capabilities = schema.ClientCapabilities(fs=files, terminal=offers_services)

    @contextlib.asynccontextmanager
    async def start(client):
        async with acp.spawn_agent_process(client, binary, env=env) as (agent, _):
            await agent.initialize(protocol_version=1, client_capabilities=capabilities)
            yield agent

    return start


def run(scenario):
    return asyncio.run(asyncio.wait_for(scenario, TEST_SECONDS))


async def new_session(agent, project):
    response = await agent.new_session(cwd=str(project), mcp_servers=[])
    return response.session_id


async def prompt(agent, session_id, text):
    response = await agent.prompt(session_id=session_id, prompt=[schema.TextContentBlock(type="text", text=text)])
    return response.stop_reason


async def finish_one_turn(start_agent, client, project):
    async with start_agent(client) as agent:
        session_id = await new_session(agent, project)
        assert await prompt(agent, session_id, "Go") == "end_turn"
    return session_id


async def cancel_one_turn(start_agent, project):
    client = SdkClient()
    async with start_agent(client) as agent:
        session_id = await new_session(agent, project)
        turn = asyncio.create_task(prompt(agent, session_id, "Count"))
        await client.got_text.wait()
        await agent.cancel(session_id=session_id)
        return await turn


async def replayed_text(start_agent, project, session_id):
    client = SdkClient()
    async with start_agent(client) as agent:
        await agent.load_session(cwd=str(project), session_id=session_id, mcp_servers=[])
        await client.got_text.wait()
    return client.text


def test_a_turn_edits_the_project(start_agent, model, project, editing_replies):
    model.replies += editing_replies
    run(finish_one_turn(start_agent, SdkClient(), project))
    assert (project / "b.txt").read_bytes() == b"one\r\n2\r\n"


def test_exactly_the_offered_services_are_used(start_agent, model, project, editing_replies, offers_services):
    model.replies += editing_replies
    client = SdkClient()
    run(finish_one_turn(start_agent, client, project))
    assert client.services_used == ({"fs", "terminal"} if offers_services else set())


def test_a_turn_can_be_cancelled(start_agent, model, project, slow_reply):
    model.replies.append(slow_reply)
    assert run(cancel_one_turn(start_agent, project)) == "cancelled"


def test_a_new_process_replays_a_loaded_session(start_agent, model, project, editing_replies):
    model.replies += editing_replies
    session_id = run(finish_one_turn(start_agent, SdkClient(), project))
    assert run(replayed_text(start_agent, project, session_id)).startswith("Finished.")
