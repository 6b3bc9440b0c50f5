"""Tools from a real MCP server."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
from editor import Editor
from scripted_model import call

SERVER = str(Path(__file__).with_name("mcp_server.py"))


def stdio(*args):
    return {"name": "my shop", "command": sys.executable, "args": [SERVER, *args], "env": []}


@contextlib.contextmanager
def listening(command, ready):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([*command, str(port)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            next(line for line in server.stdout if ready in line)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def names(request):
    return [tool["function"]["name"] for tool in request["tools"] if "__" in tool["function"]["name"]]


@pytest.mark.parametrize("transport", ["stdio", "http", "config"])
def test_a_call_is_asked_about_and_answered(binary, model, project, env, transport):
    model.replies += [call("my_shop__price", item={"sku": "42"}, count="3"), call("my_shop__price", item={"sku": "x"})]
    with contextlib.ExitStack() as stack:
        servers = [stdio()]
        if transport == "http":
            url = stack.enter_context(listening([sys.executable, SERVER], "running on"))
            servers = [{"type": "http", "name": "my shop", "url": f"{url}/mcp", "headers": []}]
        if transport == "config":
            servers, env["DO_SOMETHING_CONFIG"] = [], str(project / "config.toml")
            config = f"[mcp_servers.'my shop']\ncommand = '{sys.executable}'\nargs = ['{SERVER}']"
            (project / "config.toml").write_text(config)
        editor = stack.enter_context(Editor([binary], project, env))
        editor.new_session(servers)
        assert editor.prompt("Go") == "end_turn"
        assert len(editor.requests("session/request_permission")) == 2
    assert "42 costs 21" in model.sent() and "should match pattern" in model.sent()


def test_huge_results_are_bounded_or_refused(binary, model, project, env):
    model.replies += [call("my_shop__dump", size=100_000), call("my_shop__dump", size=2_000_000)]
    with Editor([binary], project, env) as editor:
        editor.new_session([stdio()])
        assert editor.prompt("Go") == "end_turn"
    bounded, refused = (message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool")
    assert len(bounded) < 40_000 and "Whole output" in bounded and "8 MiB" in refused


def test_a_late_server_joins_at_a_compaction(binary, model, project, env):
    os.mkfifo(project / "gate")
    with Editor([binary], project, env) as editor:
        editor.new_session([stdio("--after", str(project / "gate"))])
        editor.prompt("Go")
        assert "is slow" in editor.text() and not names(model.requests[-1])
        (project / "gate").write_text("")
        for _ in range(10_000):
            editor.prompt("/compact")
            editor.prompt("Go")
            if names(model.requests[-1]):
                break
    assert names(model.requests[-1]) == ["my_shop__dump", "my_shop__price"]


def test_the_real_llama_server_takes_the_schemas_and_their_cost_is_told(binary, model, project, env, testbed):
    (project / "config.toml").write_text("[profiles.local]\ncontext_window = 1500")
    with Editor([binary], project, env | {"DO_SOMETHING_CONFIG": str(project / "config.toml")}) as editor:
        editor.new_session([stdio()])
        editor.prompt("Go")
        assert "2 MCP tools take about" in editor.text()
    assert not any(word in json.dumps(model.requests[0]["tools"][7:]) for word in ["$ref", "maxLength", "\\d"])
    llama = [testbed / "llama/bin/llama-server", "-m", testbed / "models/micro.gguf", "-c", "4096", "--port"]
    with listening(llama, "server is listening") as url:
        body = model.requests[0] | {"stream": False, "max_tokens": 2, "logit_bias": [[".", 100]]}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert direct.open(f"{url}/v1/chat/completions", json.dumps(body).encode()).status == 200
