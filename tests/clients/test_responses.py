"""Our requests in the Responses API, checked against OpenAI's schema.

The schema is taken from OpenAI's Python package, whose types are generated from the published OpenAPI description.
The scripted events are held against the same types.
"""

import json

import jsonschema
import pydantic
import pytest
from openai.types.responses import ResponseStreamEvent
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from editor import Editor
from scripted_model import EventStream, ScriptedModel

REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SEALED"}
CALL = {
    "type": "function_call",
    "id": "fc_1",
    "call_id": "call_1",
    "name": "read_file",
    "arguments": '{"path": "a.txt"}',
}
MESSAGE = {
    "type": "message",
    "id": "msg_1",
    "role": "assistant",
    "status": "completed",
    "phase": "final_answer",
    "content": [{"type": "output_text", "text": "It has two lines.", "annotations": []}],
}
STEP = '{"thought": "", "name": "read_file", "arguments": {"path": "a.txt"}}'
CALL_AS_STEP = MESSAGE | {"content": [{"type": "output_text", "text": STEP, "annotations": []}]}
IMAGE = {"type": "image", "mimeType": "image/png", "data": "AAAA"}


class ResponsesModel(ScriptedModel):
    """Reasons and calls a tool in its first reply, and answers in every later one."""

    def answer_other(self, request):
        if request.route != "/v1/responses":
            return super().answer_other(request)
        body = json.loads(request.body)
        call = CALL if "tools" in body else CALL_AS_STEP
        items = [MESSAGE] if self.requests else [REASONING, call]
        self.requests.append(body)
        return EventStream([f"data: {json.dumps(event)}\n\n".encode() for event in events_of(items)])


def events_of(items):
    response = {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "model": "scripted",
        "status": "completed",
        "output": items,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }
    events = [{"type": "response.output_item.done", "output_index": n, "item": item} for n, item in enumerate(items)]
    events.append({"type": "response.completed", "response": response})
    for number, event in enumerate(events):
        event["sequence_number"] = number
        pydantic.TypeAdapter(ResponseStreamEvent).validate_python(event)
    return events


@pytest.fixture
def model():
    with ResponsesModel() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def validator():
    """The real endpoint refuses a field that it does not know, so this does too."""
    schema = pydantic.TypeAdapter(ResponseCreateParamsStreaming).json_schema()
    for definition in [schema, *schema["$defs"].values()]:
        if "properties" in definition:
            definition["additionalProperties"] = False
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("tool_protocol", ["native", "text"])
def test_every_request_of_a_thread_fits_the_schema(binary, model, project, env, tmp_path, validator, tool_protocol):
    config = tmp_path / "config.toml"
    keys = f"api = 'responses'\nsupports_vision = true\nmax_tokens = 900\ntool_protocol = '{tool_protocol}'"
    config.write_text(f"[profiles.local]\n{keys}")
    with Editor([binary], project, env | {"DO_SOMETHING_CONFIG": str(config)}) as editor:
        editor.initialize()
        editor.new_session()
        assert editor.prompt("What is in the file?", IMAGE) == "end_turn"
        assert editor.prompt("Are you sure?") == "end_turn"
        assert editor.prompt("/compact") == "end_turn"

    assert REASONING in model.requests[1]["input"]
    assert len(model.requests) >= 4
    for request in model.requests:
        validator.validate(request)


def test_the_schema_refuses_a_field_of_chat_completions(validator):
    request = {"model": "scripted", "input": "Hi", "stream": True}
    assert validator.is_valid(request)
    assert not validator.is_valid(request | {"max_tokens": 900})
