"""A model's reply, and the JSON in which llama-server sends one, whole or in chunks."""

import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass

from json_type import Json


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Json

    def to_json(self) -> Json:
        function = {"name": self.name, "arguments": json.dumps(self.arguments)}
        return {"id": self.id, "type": "function", "function": function}


@dataclass(frozen=True)
class TokenCounts:
    cached: int
    prefilled: int
    generated: int


@dataclass(frozen=True)
class Completion:
    text: str = ""
    reasoning: str = ""
    call: ToolCall | None = None
    hit_token_limit: bool = False
    word_by_word: bool = False
    """Whether each word is streamed in a chunk of its own. Otherwise one chunk holds the whole reply."""
    seconds_per_chunk: float = 0.0
    tokens: TokenCounts | None = None
    """The counts to report as usage and timings. Without them, neither is sent."""

    def message(self) -> Json:
        message: Json = {"role": "assistant", "content": self.text}
        if self.reasoning:
            message["reasoning_content"] = self.reasoning
        if self.call:
            message["tool_calls"] = [self.call.to_json()]
        return message

    def finish_reason(self) -> str:
        if self.hit_token_limit:
            return "length"
        return "tool_calls" if self.call else "stop"


def whole(completion: Completion, model_id: str) -> Json:
    """Return the answer to a request that does not ask for a stream."""
    choice = {"finish_reason": completion.finish_reason(), "index": 0, "message": completion.message()}
    body = _envelope("chat.completion", [choice], model_id)
    if completion.tokens:
        body["usage"] = _usage(completion.tokens)
        body["timings"] = _timings(completion.tokens)
    return body


def chunks(completion: Completion, model_id: str, request: Json) -> Iterator[Json]:
    """Yield the chunks that answer a request for a stream."""
    deltas = _word_deltas(completion) if completion.word_by_word else [_single_delta(completion)]
    for delta in deltas:
        yield _chunk(delta, None, model_id)

    last = _chunk({}, completion.finish_reason(), model_id)
    if completion.tokens:
        stream_options = request.get("stream_options") or {}
        if stream_options.get("include_usage"):
            yield last
            last = _envelope("chat.completion.chunk", [], model_id)
            last["usage"] = _usage(completion.tokens)
        last["timings"] = _timings(completion.tokens)
    yield last


def _single_delta(completion: Completion) -> Json:
    delta = completion.message()
    if completion.call:
        delta["tool_calls"][0]["index"] = 0
    return delta


def _word_deltas(completion: Completion) -> Iterator[Json]:
    yield {"role": "assistant", "content": None}
    for word in _words(completion.reasoning):
        yield {"reasoning_content": word}
    for word in _words(completion.text):
        yield {"content": word}
    if completion.call:
        yield from _call_deltas(completion.call)


def _call_deltas(call: ToolCall) -> Iterator[Json]:
    """Yield the call's name with the opening brace of its arguments, and then the rest of them."""
    opening = call.to_json()
    arguments = opening["function"]["arguments"]
    opening["function"]["arguments"] = arguments[0]
    yield {"tool_calls": [{"index": 0, **opening}]}
    for word in _words(arguments[1:]):
        yield {"tool_calls": [{"index": 0, "function": {"arguments": word}}]}


def _words(text: str) -> list[str]:
    """Split the text into words, each with the space that precedes it."""
    return re.findall(r"\s*\S+|\s+", text)


def _chunk(delta: Json, finish_reason: str | None, model_id: str) -> Json:
    choice = {"finish_reason": finish_reason, "index": 0, "delta": delta}
    return _envelope("chat.completion.chunk", [choice], model_id)


def _envelope(object_type: str, choices: list[Json], model_id: str) -> Json:
    return {
        "choices": choices,
        "created": int(time.time()),
        "id": "chatcmpl-scripted",
        "model": model_id,
        "system_fingerprint": "scripted",
        "object": object_type,
    }


def _usage(tokens: TokenCounts) -> Json:
    prompt_tokens = tokens.cached + tokens.prefilled
    return {
        "completion_tokens": tokens.generated,
        "prompt_tokens": prompt_tokens,
        "total_tokens": prompt_tokens + tokens.generated,
        "prompt_tokens_details": {"cached_tokens": tokens.cached},
    }


def _timings(tokens: TokenCounts) -> Json:
    """Report the token counts, with a made-up time of one millisecond for each token."""
    timings: Json = {"cache_n": tokens.cached}
    for phase, count in (("prompt", tokens.prefilled), ("predicted", tokens.generated)):
        timings[f"{phase}_n"] = count
        timings[f"{phase}_ms"] = float(count)
        timings[f"{phase}_per_token_ms"] = 1.0
        timings[f"{phase}_per_second"] = 1000.0
    return timings
