"""Fixtures for the tests with real clients and real MCP servers, which `scripts/install-testbed.sh` installs."""

import os
from pathlib import Path

import pytest

from completions import Completion
from editor import scratch_env
from scripted_model import ScriptedModel, call, say

ROOT = Path(__file__).parents[2]


@pytest.fixture
def binary():
    """The debug build of the agent."""
    target = os.environ.get("CARGO_TARGET_DIR", ROOT / "target")
    return str(Path(target, "debug/do-something"))


@pytest.fixture
def testbed():
    return ROOT / ".testbed"


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "a.txt").write_bytes(b"one\r\ntwo\r\n")
    return folder


@pytest.fixture
def env(tmp_path, model):
    return scratch_env(tmp_path / "home", DO_SOMETHING_BASE_URL=model.url, DO_SOMETHING_MODEL="scripted")


@pytest.fixture(params=[True, False], ids=["editor offers services", "editor offers none"])
def offers_services(request):
    """Whether the client offers the agent its files and its terminal."""
    return request.param


@pytest.fixture
def editing_replies():
    """The replies of a turn that reads a.txt, changes "two" to "2" in it, and copies it to b.txt."""
    return [
        call("read_file", path="a.txt"),
        call("edit_file", path="a.txt", old_text="two", new_text="2"),
        call("run_shell", command="cat a.txt > b.txt"),
        say("Finished."),
    ]


@pytest.fixture
def slow_reply():
    """A reply that counts from 0, and takes long enough to be cancelled."""
    numbers = " ".join(str(number) for number in range(5000))
    return Completion(numbers, word_by_word=True, seconds_per_chunk=0.02)
