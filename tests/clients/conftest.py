"""Real clients and real MCP servers against the debug build. `scripts/install-testbed.sh` installs them."""

import os
from pathlib import Path

import pytest
from editor import scratch_env
from scripted_model import ScriptedModel

ROOT = Path(__file__).parents[2]


@pytest.fixture
def binary():
    return str(Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"), "debug/do-something"))


@pytest.fixture
def testbed():
    return ROOT / ".testbed"


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/a.txt").write_bytes(b"one\r\ntwo\r\n")
    return tmp_path / "project"


@pytest.fixture
def env(tmp_path, model):
    return scratch_env(tmp_path / "home", DO_SOMETHING_BASE_URL=model.url, DO_SOMETHING_MODEL="scripted")
