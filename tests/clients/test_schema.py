"""Every message that the agent sent in the Rust tests, checked against the protocol's JSON schema."""

import json
import os
from pathlib import Path
from typing import NamedTuple

import jsonschema
import pytest

SCHEMA = "misc/lib/node_modules/@agentclientprotocol/sdk/schema/schema.json"


class Payload(NamedTuple):
    """The parameters, result or error of a message, with the name of the schema's type for it."""

    type_name: str
    value: dict


@pytest.fixture
def records():
    """The distinct messages in ACP_TRAFFIC. A record of an answer names the method that it `answers`."""
    assert "ACP_TRAFFIC" in os.environ, "run `cargo test` and then this with ACP_TRAFFIC set to an empty folder"
    lines = set()
    for file in Path(os.environ["ACP_TRAFFIC"]).iterdir():
        lines.update(file.read_bytes().splitlines())
    return [json.loads(line) for line in lines]


@pytest.fixture
def types(testbed):
    schema = json.loads((testbed / SCHEMA).read_text())
    return schema["$defs"]


@pytest.fixture
def payloads(records, types):
    params_types = {}
    result_types = {}
    for name, definition in types.items():
        method = definition.get("x-method")
        if name.endswith("Response"):
            result_types[method] = name
        else:
            params_types[method] = name
    return [payload_of(record, params_types, result_types) for record in records]


def payload_of(record, params_types, result_types):
    message = record["message"]
    if "method" in message:
        return Payload(params_types[message["method"]], message["params"])
    if "result" in message:
        return Payload(result_types[record["answers"]], message["result"])
    return Payload("Error", message["error"])


def test_every_message_names_the_json_rpc_version(records):
    assert {record["message"]["jsonrpc"] for record in records} == {"2.0"}


def test_every_message_fits_the_schema(payloads, types):
    validators = {name: jsonschema.Draft202012Validator({"$defs": types, "$ref": f"#/$defs/{name}"}) for name in types}
    for payload in payloads:
        validators[payload.type_name].validate(payload.value)


def test_the_traffic_holds_the_main_kinds_of_message(payloads):
    kinds = set()
    for payload in payloads:
        update = payload.value.get("update", {})
        kinds.add(update.get("sessionUpdate", payload.type_name))
    assert {"InitializeResponse", "LoadSessionResponse", "RequestPermissionRequest", "usage_update", "plan"} <= kinds
