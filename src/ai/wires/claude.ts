// Claude's rules for thinking and caching, which hold on Anthropic's API and on Bedrock alike.
import type { MessageCreateParams, OutputConfig } from "@anthropic-ai/sdk/resources/messages";
import type { Message } from "../messages.ts";
import type { Prompt } from "./wire.ts";

const MIN_BUDGET = 1024;

type ClaudeSettings = Pick<MessageCreateParams, "thinking" | "output_config"> & { temperature?: number };

export function claudeSettings({ model, options, messages, thinking }: Prompt): ClaudeSettings {
  const { forceAdaptiveThinking, supportsTemperature } = model.compat ?? {};
  if (thinking && forceAdaptiveThinking) {
    const effort = (thinking.effort === "minimal" ? "low" : thinking.effort) as OutputConfig["effort"];
    return { thinking: { type: "adaptive", display: "summarized" }, output_config: { effort } };
  }
  const barred = /claude/i.test(model.id) && turnBeganWithoutThinking(messages);
  if (thinking && thinking.budget >= MIN_BUDGET && !barred) {
    return { thinking: { type: "enabled", budget_tokens: thinking.budget } };
  }
  return {
    thinking: model.reasoning ? { type: "disabled" } : undefined,
    temperature: supportsTemperature === false ? undefined : options.temperature,
  };
}

/** Thinking with a budget cannot start in the middle of a tool loop, such as one taken over from another model. */
function turnBeganWithoutThinking(messages: Message[]): boolean {
  const lastPrompt = messages.findLastIndex((message) => message.role === "user");
  const opening = messages[lastPrompt + 1];
  if (opening?.role !== "assistant") return false;
  const [first] = opening.content;
  return first?.type !== "thinking" || !first.thinkingSignature;
}

export function cacheTtl({ model, cache }: Prompt): "1h" | undefined {
  return cache === "long" && model.compat?.supportsLongCacheRetention !== false ? "1h" : undefined;
}

/**
 * `turns` with a cache marker on the last two from the user. The last writes the cache. The one before it reads what
 * the previous request wrote, which the server would miss if more than 20 blocks had been added since.
 */
export function markForCache<Turn extends { role: string }>(turns: Turn[], mark: (turn: Turn) => Turn): Turn[] {
  return turns.map((turn, index) => (turn.role === "user" && index >= turns.length - 3 ? mark(turn) : turn));
}
