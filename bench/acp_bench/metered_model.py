"""The scripted model, put in front of a real llama-server so that the cost of each request can be counted."""

import json
from dataclasses import replace

from completions import TokenCounts
from scripted_model import EventStream, Request, Response, ScriptedModel, token_limit

from .llama import LlamaClient, Refused
from .meter import Meter
from .script import Script

RAW_COMPLETION_ROUTES = ("/completion", "/completions", "/infill")
UNMETERED_TOKENS = TokenCounts(cached=0, prefilled=1, generated=0)


class MeteredModel(ScriptedModel):
    """Takes its chat replies from the task's script, and passes every other request on to the real server.

    With a meter, chat requests go to the real server too, but only to be counted.
    """

    model_id = "micro.gguf"
    keeps_connections_open = True

    def __init__(self, port: int, server: LlamaClient, script: Script, meter: Meter | None) -> None:
        super().__init__(port)
        self._server = server
        self._script = script
        self._meter = meter

    def answer_chat(self, request: Request) -> Response | EventStream:
        chat_request = json.loads(request.body)
        reply = self._script.reply_to(chat_request)
        completion = replace(reply.completion, word_by_word=True)
        if self._meter is None:
            return self.encode(replace(completion, tokens=UNMETERED_TOKENS), chat_request)

        try:
            record = self._meter.count_chat(chat_request, reply, request.arrived_at)
        except Refused as error:
            self._script.problems.append(str(error))
            return error.response
        limit = token_limit(chat_request)
        if reply.kind == "step" and record.generated > limit:
            self._script.problems.append(f"a step needs {record.generated} tokens; the limit is {limit}")
        tokens = TokenCounts(cached=record.cached, prefilled=record.prefilled, generated=record.generated)
        return self.encode(replace(completion, tokens=tokens), chat_request, before_sending=record.mark_answered)

    def answer_other(self, request: Request) -> Response:
        if self._meter and request.method == "POST" and request.route.endswith(RAW_COMPLETION_ROUTES):
            return self._meter.count_raw_completion(request)
        return self._server.send(request.method, request.path, request.body or None)
