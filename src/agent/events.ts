import type { ContentEvent } from "../ai/contract.ts";
import type { AssistantMessage, Message, ToolResultMessage, Usage } from "../ai/messages.ts";
import type { AgentToolResult } from "./tool.ts";

interface CallIdentity {
  toolCallId: string;
  toolName: string;
}

/** What a run reports. `Custom` is the application's own message types. Every event is JSON and never changes. */
export type AgentEvent<Custom = never> =
  | { type: "agent_start" }
  | { type: "agent_end"; messages: (Message | Custom)[]; willRetry: boolean }
  | { type: "turn_start" }
  | { type: "turn_end"; message: AssistantMessage; toolResults: ToolResultMessage[] }
  | { type: "message_start"; message: Message | Custom }
  | { type: "message_update"; usage: Usage; assistantMessageEvent: ContentEvent }
  | { type: "message_end"; message: Message | Custom }
  | ({ type: "tool_execution_start"; args: Record<string, unknown> } & CallIdentity)
  | ({ type: "tool_execution_update"; args: Record<string, unknown>; partialResult: AgentToolResult } & CallIdentity)
  | ({ type: "tool_execution_end"; result: AgentToolResult; isError: boolean; durationMs?: number } & CallIdentity)
  | { type: "auto_retry_start"; attempt: number; maxAttempts: number; delayMs: number; errorMessage: string }
  | { type: "auto_retry_end"; success: boolean; attempt: number; finalError?: string };
