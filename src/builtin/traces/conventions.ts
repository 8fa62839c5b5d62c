// Belay's messages in the terms of OpenTelemetry's GenAI semantic conventions.
import type { Attributes } from "@opentelemetry/api";
import { type AssistantMessage, type SessionMessage, textOf, type Usage } from "../../extensions/index.ts";

/** The providers that the conventions know by another name. */
const PROVIDER_NAMES = new Map([
  ["amazon-bedrock", "aws.bedrock"],
  ["azure-openai-responses", "azure.ai.openai"],
  ["google", "gcp.gemini"],
  ["google-vertex", "gcp.vertex_ai"],
  ["mistral", "mistral_ai"],
  ["openai-codex", "openai"],
  ["xai", "x_ai"],
]);

const finishReasonOf = ({ stopReason }: AssistantMessage): string =>
  stopReason === "toolUse" ? "tool_call" : stopReason;

export function modelAttributes(provider: string, model: string): Attributes {
  return { "gen_ai.provider.name": PROVIDER_NAMES.get(provider) ?? provider, "gen_ai.request.model": model };
}

/** The conventions count cached tokens as input too. */
export function usageAttributes({ input, output, cacheRead, cacheWrite, reasoning, cost }: Usage): Attributes {
  return {
    "gen_ai.usage.input_tokens": input + cacheRead + cacheWrite,
    "gen_ai.usage.output_tokens": output,
    "gen_ai.usage.cache_read.input_tokens": cacheRead,
    "gen_ai.usage.cache_creation.input_tokens": cacheWrite,
    "gen_ai.usage.reasoning.output_tokens": reasoning,
    "belay.cost": cost.total,
  };
}

export function replyAttributes(reply: AssistantMessage): Attributes {
  return {
    ...modelAttributes(reply.provider, reply.model),
    ...usageAttributes(reply.usage),
    "gen_ai.response.id": reply.responseId,
    "gen_ai.response.model": reply.responseModel,
    "gen_ai.response.finish_reasons": [finishReasonOf(reply)],
  };
}

/** Images are left out. */
export function inputMessagesOf(message: SessionMessage): object[] {
  if (message.role === "toolResult") {
    return [
      {
        role: "tool",
        parts: [{ type: "tool_call_response", id: message.toolCallId, response: textOf(message.content) }],
      },
    ];
  }
  return "content" in message ? [{ role: "user", parts: [{ type: "text", content: textOf(message.content) }] }] : [];
}

export function outputMessagesOf(reply: AssistantMessage): object[] {
  const parts = reply.content.map((block) => {
    if (block.type === "toolCall")
      return { type: "tool_call", id: block.id, name: block.name, arguments: block.arguments };
    return block.type === "text"
      ? { type: "text", content: block.text }
      : { type: "reasoning", content: block.thinking };
  });
  return [{ role: "assistant", parts, finish_reason: finishReasonOf(reply) }];
}
