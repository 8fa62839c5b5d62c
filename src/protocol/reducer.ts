import type { ContentEvent } from "../ai/contract.ts";
import type { AssistantMessage } from "../ai/messages.ts";
import type { SessionEvent } from "./events.ts";
import type { Activity, SessionState, StreamingReply } from "./state.ts";

const MAX_NOTICES = 50;

/** The state after an event. A snapshot with its later events folded in equals a fresh snapshot. */
export function reduce(state: SessionState, event: SessionEvent): SessionState {
  switch (event.type) {
    case "facts_changed":
      return { ...state, ...event.facts };
    case "context_replaced":
      return { ...state, messages: event.messages };
    case "message_end":
      return { ...reduceActivity(state, event), messages: [...state.messages, event.message] };
    default:
      return reduceActivity(state, event);
  }
}

export function reduceActivity<State extends Activity>(state: State, event: SessionEvent): State {
  const change = activityChange(state, event);
  return change ? { ...state, ...change } : state;
}

function activityChange(state: Activity, event: SessionEvent): Partial<Activity> | undefined {
  switch (event.type) {
    case "message_start":
      return event.message.role === "assistant"
        ? { streaming: { message: event.message, argumentText: {} } }
        : undefined;
    case "message_update":
      return state.streaming ? { streaming: extendReply(state.streaming, event.assistantMessageEvent) } : undefined;
    case "message_end":
      return event.message.role === "assistant" ? { streaming: null } : undefined;
    case "tool_execution_start": {
      const { toolCallId, toolName, args } = event;
      return { runningTools: [...state.runningTools, { toolCallId, toolName, args }] };
    }
    case "tool_execution_update": {
      const { toolCallId, partialResult } = event;
      return {
        runningTools: state.runningTools.map((tool) =>
          tool.toolCallId === toolCallId ? { ...tool, partialResult } : tool,
        ),
      };
    }
    case "tool_execution_end":
      return { runningTools: state.runningTools.filter((tool) => tool.toolCallId !== event.toolCallId) };
    case "auto_retry_start":
    case "summarization_retry_scheduled": {
      const { type: _type, ...retry } = event;
      return { retry };
    }
    case "auto_retry_end":
    case "summarization_retry_finished":
      return { retry: null };
    case "agent_settled":
      return { streaming: null, runningTools: [], retry: null };
    case "queue_update":
      return { queue: { steering: event.steering, followUp: event.followUp } };
    case "extension_ui_request":
      return screenChange(state, event);
    case "activity_replaced":
      return event.activity;
    case "question_closed":
      return { questions: state.questions.filter((question) => question.id !== event.id) };
    default:
      return undefined;
  }
}

function screenChange(
  state: Activity,
  event: SessionEvent & { type: "extension_ui_request" },
): Partial<Activity> | undefined {
  const { type: _type, ...request } = event;
  switch (request.method) {
    case "notify":
      return {
        notices: [...state.notices, { message: request.message, notifyType: request.notifyType }].slice(-MAX_NOTICES),
      };
    case "setStatus":
      return { statuses: withKey(state.statuses, request.statusKey, request.statusText) };
    case "setWidget": {
      const { widgetKey, widgetLines, widgetView, widgetPlacement } = request;
      return {
        widgets: withKey(state.widgets, widgetKey, widgetLines && { widgetLines, widgetView, widgetPlacement }),
      };
    }
    case "setTitle":
      return { title: request.title };
    case "set_editor_text":
      return undefined;
    default:
      return { questions: [...state.questions, request] };
  }
}

function withKey<Value>(
  record: Record<string, Value>,
  key: string | number,
  value: Value | undefined,
): Record<string, Value> {
  if (value !== undefined) return { ...record, [key]: value };
  const { [key]: _removed, ...rest } = record;
  return rest;
}

function extendReply(reply: StreamingReply, event: ContentEvent): StreamingReply {
  const index = event.contentIndex;
  if (event.type === "toolcall_delta") {
    return {
      ...reply,
      argumentText: withKey(reply.argumentText, index, (reply.argumentText[index] ?? "") + event.delta),
    };
  }
  const content = [...reply.message.content];
  content[index] = blockAfter(content[index], event);
  const argumentText =
    event.type === "toolcall_end" ? withKey(reply.argumentText, index, undefined) : reply.argumentText;
  return { message: { ...reply.message, content }, argumentText };
}

type Block = AssistantMessage["content"][number];

function blockAfter(block: Block | undefined, event: ContentEvent): Block {
  if (event.type === "toolcall_start") return { type: "toolCall", id: event.id, name: event.toolName, arguments: {} };
  if (event.type === "toolcall_end") return event.toolCall;
  const before = block?.type === "text" ? block.text : block?.type === "thinking" ? block.thinking : "";
  const text = "content" in event ? event.content : "delta" in event ? before + event.delta : "";
  return event.type.startsWith("text") ? { type: "text", text } : { type: "thinking", thinking: text };
}
