"""The agent with tools from a real MCP server."""

import contextlib
import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from editor import Editor
from ports import free_port
from scripted_model import call

SERVER = str(Path(__file__).with_name("mcp_server.py"))


def stdio_server(*args):
    return {"name": "my shop", "command": sys.executable, "args": [SERVER, *args], "env": []}


@contextlib.contextmanager
def listening(command, ready_message):
    """Run `command` with a free port as its last argument, and yield its URL once it prints `ready_message`."""
    port = free_port()
    with subprocess.Popen([*command, str(port)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            assert any(ready_message in line for line in server.stdout)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def mcp_tools(request):
    functions = [tool["function"] for tool in request["tools"]]
    return [function for function in functions if "__" in function["name"]]


@pytest.fixture
def config(tmp_path, env):
    """The agent's config file, which is empty at first."""
    path = tmp_path / "config.toml"
    path.touch()
    env["DO_SOMETHING_CONFIG"] = str(path)
    return path


@pytest.fixture
def editor(binary, project, env, config):
    with Editor([binary], project, env) as started:
        started.initialize()
        yield started


@pytest.fixture(params=["stdio", "http", "config"])
def shop_session(request, editor, config):
    """An editor whose session has the MCP server, in each of the ways that one can be given."""
    if request.param == "stdio":
        editor.new_session([stdio_server()])
        yield editor
    elif request.param == "http":
        with listening([sys.executable, SERVER], "running on") as url:
            editor.new_session([{"type": "http", "name": "my shop", "url": f"{url}/mcp", "headers": []}])
            yield editor
    else:
        config.write_text(f"[mcp_servers.'my shop']\ncommand = '{sys.executable}'\nargs = ['{SERVER}']")
        editor.new_session()
        yield editor


@pytest.fixture
def gate(tmp_path):
    """A FIFO that holds back the start of an MCP server until it is written to."""
    path = tmp_path / "gate"
    os.mkfifo(path)
    return path


def run_one_turn(editor):
    editor.new_session([stdio_server()])
    assert editor.prompt("Go") == "end_turn"


def test_a_result_reaches_the_model(shop_session, model):
    model.replies.append(call("my_shop__price", item={"sku": "42"}, count="3"))
    assert shop_session.prompt("Go") == "end_turn"
    assert "42 costs 21" in model.tool_results()[0]


def test_an_error_of_the_server_reaches_the_model(shop_session, model):
    model.replies.append(call("my_shop__price", item={"sku": "x"}))
    assert shop_session.prompt("Go") == "end_turn"
    assert "should match pattern" in model.tool_results()[0]


def test_each_call_needs_permission(shop_session, model):
    model.replies += [call("my_shop__price", item={"sku": "42"}), call("my_shop__price", item={"sku": "43"})]
    shop_session.prompt("Go")
    assert len(shop_session.requests_for("session/request_permission")) == 2


def test_a_long_result_is_shortened(editor, model):
    model.replies.append(call("my_shop__dump", size=100_000))
    run_one_turn(editor)
    [result] = model.tool_results()
    assert len(result) < 40_000
    assert "Whole output" in result


def test_a_result_beyond_the_message_limit_is_refused(editor, model):
    model.replies.append(call("my_shop__dump", size=2_000_000))
    run_one_turn(editor)
    [result] = model.tool_results()
    assert "8 MiB" in result


def test_a_turn_goes_ahead_without_a_late_server(editor, model, gate):
    editor.new_session([stdio_server("--after", str(gate))])
    editor.prompt("Go")
    assert "is slow" in editor.text()
    assert mcp_tools(model.requests[-1]) == []


def test_a_late_server_joins_at_a_compaction(editor, model, gate):
    editor.new_session([stdio_server("--after", str(gate))])
    editor.prompt("Go")
    gate.write_text("")
    # Nothing tells the editor when the server has started, so it compacts until the tools appear.
    for _ in range(10_000):
        editor.prompt("/compact")
        editor.prompt("Go")
        if mcp_tools(model.requests[-1]):
            break
    names = [tool["name"] for tool in mcp_tools(model.requests[-1])]
    assert names == ["my_shop__dump", "my_shop__price"]


def test_the_user_is_told_when_tools_fill_a_small_window(editor, config):
    config.write_text("[profiles.local]\ncontext_window = 1500")
    run_one_turn(editor)
    assert "2 MCP tools take about" in editor.text()


def test_schemas_are_simplified(editor, model):
    run_one_turn(editor)
    tools = mcp_tools(model.requests[0])
    assert len(tools) == 2
    for unsupported in ("$ref", "maxLength", "\\d"):
        assert unsupported not in json.dumps(tools)


def test_the_real_llama_server_accepts_the_schemas(editor, model, testbed):
    run_one_turn(editor)
    assert len(mcp_tools(model.requests[0])) == 2
    # The bias keeps the random model from sampling half a character, which is an error.
    body = model.requests[0] | {"stream": False, "max_tokens": 2, "logit_bias": [[".", 100]]}
    command = [testbed / "llama/bin/llama-server", "-m", testbed / "models/micro.gguf", "-c", "4096", "--port"]
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with listening(command, "server is listening") as url:
        response = without_proxy.open(f"{url}/v1/chat/completions", json.dumps(body).encode())
        assert response.status == 200
