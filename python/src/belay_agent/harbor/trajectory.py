"""A Belay session file as a trajectory in Harbor's format, ATIF."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from harbor.models.trajectories import (
    Agent,
    FinalMetrics,
    Metrics,
    Observation,
    ObservationResult,
    Step,
    ToolCall,
    Trajectory,
)

from ..types import AssistantMessage, Image, JsonObject, ReplyBlock, ToolResultMessage, Usage


def read_entries(lines: Iterable[str] | Iterable[bytes]) -> Iterator[JsonObject]:
    """Skips what is not an entry, such as the last line of a run that was killed."""
    for line in lines:
        try:
            entry = json.loads(line)
        except ValueError:
            continue
        if isinstance(entry, dict) and "type" in entry:
            yield entry


def trajectory_of(entries: Iterable[JsonObject], agent: Agent) -> Trajectory | None:
    """Steps are in file order, so compaction hides none. None if nothing happened."""
    session_id: str | None = None
    steps: list[Step] = []
    callers: dict[str, Step] = {}
    usages: list[Usage] = []
    for entry in entries:
        body: Any = entry["message"] if entry["type"] == "message" else entry
        # Summaries and sub-agents cost money too, though they are no reply of the model's.
        if body.get("usage"):
            usages.append(body["usage"])
        if entry["type"] == "session":
            session_id = entry["id"]
        elif body.get("role") == "toolResult" and body["toolCallId"] in callers:
            _observe(callers[body["toolCallId"]], body)
        elif fields := _step_fields(body):
            step = Step(step_id=len(steps) + 1, timestamp=entry["timestamp"], **fields)
            steps.append(step)
            callers |= {call.tool_call_id: step for call in step.tool_calls or []}
    if not steps:
        return None
    total = _metrics(usages)
    final_metrics = FinalMetrics(
        total_prompt_tokens=total.prompt_tokens,
        total_completion_tokens=total.completion_tokens,
        total_cached_tokens=total.cached_tokens,
        total_cost_usd=total.cost_usd,
        total_steps=len(steps),
    )
    return Trajectory(session_id=session_id, agent=agent, steps=steps, final_metrics=final_metrics)


def _step_fields(body: Any) -> JsonObject | None:
    match body.get("role") or body["type"]:
        case "user":
            return {"source": "user", "message": _text_of(body["content"])}
        case "assistant":
            return _reply_fields(body)
        case "custom_message":
            return {"source": "system", "message": _text_of(body["content"])}
        case "compaction" | "branch_summary" as kind:
            return {"source": "system", "message": body["summary"], "extra": {"kind": kind}}
        case _:
            return None


def _reply_fields(reply: AssistantMessage) -> JsonObject:
    blocks = reply["content"]
    calls = [
        ToolCall(tool_call_id=block["id"], function_name=block["name"], arguments=block["arguments"])
        for block in blocks
        if block["type"] == "toolCall"
    ]
    return {
        "source": "agent",
        "model_name": f"{reply['provider']}/{reply['model']}",
        "message": _text_of(blocks),
        "reasoning_content": "\n".join(block["thinking"] for block in blocks if block["type"] == "thinking") or None,
        "tool_calls": calls or None,
        "metrics": _metrics([reply["usage"]]),
        "llm_call_count": 1,
        "extra": {"error": reply["errorMessage"]} if "errorMessage" in reply else None,
    }


def _observe(step: Step, result: ToolResultMessage) -> None:
    step.observation = step.observation or Observation(results=[])
    step.observation.results.append(
        ObservationResult(
            source_call_id=result["toolCallId"],
            content=_text_of(result["content"]),
            extra={"is_error": True} if result["isError"] else None,
        )
    )


def _metrics(usages: list[Usage]) -> Metrics:
    return Metrics(
        prompt_tokens=sum(usage["input"] + usage["cacheRead"] + usage["cacheWrite"] for usage in usages),
        completion_tokens=sum(usage["output"] for usage in usages),
        cached_tokens=sum(usage["cacheRead"] for usage in usages),
        # Belay records zero for a model whose price it does not know, which must not pass for free.
        cost_usd=sum(usage["cost"]["total"] for usage in usages) or None,
    )


def _text_of(content: str | Sequence[ReplyBlock | Image]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(
        block["text"] if block["type"] == "text" else "[image]"
        for block in content
        if block["type"] in ("text", "image")
    )
