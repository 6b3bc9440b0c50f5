"""Working out the task's figures from the meter's records."""

import itertools
import statistics
from dataclasses import dataclass

from json_type import Json

from .meter import Record


@dataclass(frozen=True)
class Span:
    """A stretch of time on the monotonic clock."""

    start: float
    end: float

    def __contains__(self, moment: float) -> bool:
        return self.start <= moment <= self.end


def summarise(records: list[Record], turns: list[Span]) -> Json:
    """Return the figures. `turns` holds the times during which the user waited for the agent."""
    steps = [record for record in records if record.kind == "step"]
    others = [record for record in records if record.kind != "step"]
    first_prompt_at = turns[0].start
    return {
        "fixed_prompt": steps[0].prompt_tokens,
        "before_prompt": _prefilled_by_arrival(records, Span(0, first_prompt_at)),
        "first_wait": _prefilled_by_arrival(records, Span(first_prompt_at, steps[0].arrived_at)),
        "total_wait": sum(_prefilled_by_answer(records, turn) for turn in turns),
        "prefilled": sum(record.prefilled for record in records),
        "again_in_steps": sum(record.prefilled_again for record in steps),
        "again_in_side": sum(record.prefilled_again for record in others),
        "generated": sum(record.generated for record in records),
        "final_context": steps[-1].prompt_tokens + steps[-1].generated,
        "side_requests": len(others),
        "tool_round_ms": _median_tool_round_ms(steps),
        "requests": [_describe(record) for record in records],
    }


def _prefilled_by_arrival(records: list[Record], span: Span) -> int:
    return sum(record.prefilled for record in records if record.arrived_at in span)


def _prefilled_by_answer(records: list[Record], span: Span) -> int:
    return sum(record.prefilled for record in records if record.answered_at in span)


def _median_tool_round_ms(steps: list[Record]) -> float:
    """Return the time from a tool call to the next request. Test runs are left out, since they are not the agent's."""
    rounds = []
    for step, next_step in itertools.pairwise(steps):
        if step.calls_tool and not step.runs_tests:
            rounds.append((next_step.arrived_at - step.answered_at) * 1000)
    return statistics.median(rounds)


def _describe(record: Record) -> Json:
    return {
        "kind": record.kind,
        "prefilled": record.prefilled,
        "cached": record.cached,
        "again": record.prefilled_again,
        "generated": record.generated,
    }
