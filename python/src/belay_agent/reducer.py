"""Folds events into a session's state, as the server does."""

from collections.abc import Mapping
from typing import Any, cast

from .events import Event
from .types import JsonObject, SessionState, StreamingReply

_MAX_NOTICES = 50
_ACTIVITY = ("streaming", "runningTools", "retry", "queue", "questions", "notices", "statuses", "widgets", "title")


def reduce(state: SessionState, event: Event) -> SessionState:
    """The state after an event. Neither argument is changed."""
    change = _change(state, event)
    return cast(SessionState, {**state, **change}) if change else state


def events_leading_to(snapshot: SessionState) -> list[Event]:
    """The events that turn any state into `snapshot`."""
    return [
        {"type": "facts_changed", "facts": _without(snapshot, "messages", *_ACTIVITY)},
        {"type": "activity_replaced", "activity": _only(snapshot, *_ACTIVITY)},
        {"type": "context_replaced", "reason": "session", "messages": snapshot["messages"]},
    ]


def _change(state: SessionState, event: Mapping[str, Any]) -> JsonObject:
    tools = state["runningTools"]
    match event:
        case {"type": "facts_changed", "facts": change} | {"type": "activity_replaced", "activity": change}:
            return dict(change)
        case {"type": "context_replaced", "messages": messages}:
            return {"messages": messages}
        case {"type": "message_start", "message": {"role": "assistant"} as message}:
            return {"streaming": {"message": message, "argumentText": {}}}
        case {"type": "message_update", "assistantMessageEvent": update} if state["streaming"]:
            return {"streaming": _extend_reply(state["streaming"], update)}
        case {"type": "message_end", "message": message}:
            streaming = None if message["role"] == "assistant" else state["streaming"]
            return {"messages": [*state["messages"], message], "streaming": streaming}
        case {"type": "tool_execution_start"}:
            return {"runningTools": [*tools, _only(event, "toolCallId", "toolName", "args")]}
        case {"type": "tool_execution_update", "toolCallId": call}:
            progress = _only(event, "partialResult")
            return {"runningTools": [tool | progress if tool["toolCallId"] == call else tool for tool in tools]}
        case {"type": "tool_execution_end", "toolCallId": call}:
            return {"runningTools": [tool for tool in tools if tool["toolCallId"] != call]}
        case {"type": "auto_retry_start" | "summarization_retry_scheduled"}:
            return {"retry": _without(event, "type")}
        case {"type": "auto_retry_end" | "summarization_retry_finished"}:
            return {"retry": None}
        case {"type": "agent_settled"}:
            return {"streaming": None, "runningTools": [], "retry": None}
        case {"type": "queue_update"}:
            return {"queue": _only(event, "steering", "followUp")}
        case {"type": "extension_ui_request"}:
            return _screen_change(state, event)
        case {"type": "question_closed", "id": closed}:
            return {"questions": [question for question in state["questions"] if question["id"] != closed]}
        case _:
            return {}


def _screen_change(state: SessionState, request: Mapping[str, Any]) -> JsonObject:
    match request:
        case {"method": "notify"}:
            return {"notices": [*state["notices"], _only(request, "message", "notifyType")][-_MAX_NOTICES:]}
        case {"method": "setStatus", "statusKey": key, "statusText": text}:
            return {"statuses": state["statuses"] | {key: text}}
        case {"method": "setStatus", "statusKey": key}:
            return {"statuses": _without(state["statuses"], key)}
        case {"method": "setWidget", "widgetKey": key, "widgetLines": _}:
            return {"widgets": state["widgets"] | {key: _only(request, "widgetLines", "widgetView", "widgetPlacement")}}
        case {"method": "setWidget", "widgetKey": key}:
            return {"widgets": _without(state["widgets"], key)}
        case {"method": "setTitle", "title": title}:
            return {"title": title}
        case {"method": "set_editor_text"}:
            return {}
        case _:
            return {"questions": [*state["questions"], _without(request, "type")]}


def _extend_reply(reply: StreamingReply, update: JsonObject) -> JsonObject:
    index, arguments = update["contentIndex"], reply["argumentText"]
    if update["type"] == "toolcall_delta":
        return {**reply, "argumentText": arguments | {str(index): arguments.get(str(index), "") + update["delta"]}}
    if update["type"] == "toolcall_end":
        arguments = _without(arguments, str(index))
    blocks = reply["message"]["content"]
    block = _block_after(blocks[index] if index < len(blocks) else {}, update)
    content = [*blocks[:index], block, *blocks[index + 1 :]]
    return {"message": {**reply["message"], "content": content}, "argumentText": arguments}


def _block_after(block: Mapping[str, Any], update: JsonObject) -> JsonObject:
    if update["type"] == "toolcall_start":
        return {"type": "toolCall", "id": update["id"], "name": update["toolName"], "arguments": {}}
    if update["type"] == "toolcall_end":
        return dict(update["toolCall"])
    kind = "text" if update["type"].startswith("text") else "thinking"
    text = block.get(kind, "") + update["delta"] if "delta" in update else update.get("content", "")
    return {"type": kind, kind: text}


def _only(record: Mapping[str, Any], *keys: str) -> JsonObject:
    return {key: record[key] for key in keys if key in record}


def _without(record: Mapping[str, Any], *keys: str) -> JsonObject:
    return {key: value for key, value in record.items() if key not in keys}
