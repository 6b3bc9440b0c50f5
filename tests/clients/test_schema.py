"""Every message that the agent sent in the Rust tests, against the protocol's JSON schema."""

import functools
import json
import os
from pathlib import Path

import jsonschema


def test_every_message_is_valid(testbed):
    assert "ACP_TRAFFIC" in os.environ, "run `cargo test` and then this with ACP_TRAFFIC set to an empty folder"
    path = testbed / "misc/lib/node_modules/@agentclientprotocol/sdk/schema/schema.json"
    types = json.loads(path.read_text())["$defs"]
    by_method = {(kind.get("x-method"), name.endswith("Response")): name for name, kind in types.items()}

    @functools.cache
    def validator(name):
        return jsonschema.Draft202012Validator({"$defs": types, "$ref": f"#/$defs/{name}"})

    lines = {line for file in Path(os.environ["ACP_TRAFFIC"]).iterdir() for line in file.read_bytes().splitlines()}
    seen = set()
    for record in map(json.loads, lines):
        message = record["message"]
        assert message["jsonrpc"] == "2.0"
        if "method" in message:
            name, value = by_method[message["method"], False], message["params"]
        elif "result" in message:
            name, value = by_method[record["answers"], True], message["result"]
        else:
            name, value = "Error", message["error"]
        validator(name).validate(value)
        seen.add(value.get("update", {}).get("sessionUpdate", name))
    assert {"InitializeResponse", "LoadSessionResponse", "RequestPermissionRequest", "usage_update", "plan"} <= seen
