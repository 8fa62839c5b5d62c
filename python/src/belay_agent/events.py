"""A session's events. Testing `event["type"]` narrows an `Event`."""

from typing import Literal, NotRequired, TypedDict

from .types import AssistantMessage, JsonObject, Message, Outcome, ToolCall, ToolResultMessage


class BlockStart(TypedDict):
    type: Literal["text_start", "thinking_start"]
    contentIndex: int


class BlockDelta(TypedDict):
    type: Literal["text_delta", "thinking_delta", "toolcall_delta"]
    contentIndex: int
    delta: str


class BlockEnd(TypedDict):
    type: Literal["text_end", "thinking_end"]
    contentIndex: int
    content: str


class CallStart(TypedDict):
    type: Literal["toolcall_start"]
    contentIndex: int
    id: str
    toolName: str


class CallEnd(TypedDict):
    type: Literal["toolcall_end"]
    contentIndex: int
    toolCall: ToolCall


ContentEvent = BlockStart | BlockDelta | BlockEnd | CallStart | CallEnd


class MessageEvent(TypedDict):
    type: Literal["message_start", "message_end"]
    message: Message


class MessageUpdate(TypedDict):
    type: Literal["message_update"]
    assistantMessageEvent: ContentEvent


class TurnEnd(TypedDict):
    type: Literal["turn_end"]
    message: AssistantMessage
    toolResults: list[ToolResultMessage]


class ToolProgress(TypedDict):
    type: Literal["tool_execution_start", "tool_execution_update"]
    toolCallId: str
    toolName: str
    args: JsonObject
    partialResult: NotRequired[JsonObject]


class ToolEnd(TypedDict):
    type: Literal["tool_execution_end"]
    toolCallId: str
    toolName: str
    result: JsonObject
    isError: bool


class RetryStart(TypedDict):
    type: Literal["auto_retry_start", "summarization_retry_scheduled"]
    attempt: int
    maxAttempts: int
    delayMs: float
    errorMessage: str


class Settled(TypedDict):
    """Nothing more will happen by itself."""

    type: Literal["agent_settled"]
    outcome: Outcome
    cost: float


class QueueUpdate(TypedDict):
    type: Literal["queue_update"]
    steering: list[str]
    followUp: list[str]


class UiRequest(TypedDict):
    """A question, which then is in the state's `questions`, or a change to the screen."""

    type: Literal["extension_ui_request"]
    id: str
    method: str


class QuestionClosed(TypedDict):
    type: Literal["question_closed"]
    id: str


class FactsChanged(TypedDict):
    type: Literal["facts_changed"]
    facts: JsonObject


class ActivityReplaced(TypedDict):
    type: Literal["activity_replaced"]
    activity: JsonObject


class ContextReplaced(TypedDict):
    type: Literal["context_replaced"]
    reason: Literal["compaction", "edit", "branch", "session"]
    messages: list[Message]


class OtherEvent(TypedDict):
    """The protocol's schema gives the fields of these."""

    type: Literal[
        "agent_start",
        "agent_end",
        "turn_start",
        "auto_retry_end",
        "compaction_start",
        "compaction_end",
        "summarization_retry_attempt_start",
        "summarization_retry_finished",
        "session_info_changed",
        "thinking_level_changed",
        "entry_appended",
        "bash_execution_update",
        "extension_error",
    ]


Event = (
    MessageEvent
    | MessageUpdate
    | TurnEnd
    | ToolProgress
    | ToolEnd
    | RetryStart
    | Settled
    | QueueUpdate
    | UiRequest
    | QuestionClosed
    | FactsChanged
    | ActivityReplaced
    | ContextReplaced
    | OtherEvent
)
