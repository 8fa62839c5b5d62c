import type { StreamOptions } from "./contract.ts";
import type { Context, Message, Tool } from "./messages.ts";
import { clampThinkingLevel, type Model, type ThinkingLevel } from "./model.ts";
import { repairHistory } from "./repair.ts";
import { wellFormed } from "./sanitize.ts";
import type { Prompt } from "./wires/wire.ts";

const THINKING_BUDGETS: Record<ThinkingLevel, number> = {
  off: 0,
  minimal: 1024,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
  max: 32_000,
};
/** What thinking must leave of the output limit for the answer. */
const ANSWER_TOKENS = 1024;
/** With less room than this a reply is of little use, and the server's overflow error is the better outcome. */
const MIN_ROOM = 4096;
/** On the cautious side: code and JSON are denser than prose. */
const CHARS_PER_TOKEN = 3;
const IMAGE_TOKENS = 1600;

const messageTokens = new WeakMap<Message, number>();
const preparedTools = new WeakMap<Tool, { tool: Tool; tokens: number }>();

/** Makes the choices that do not depend on the wire. */
export function preparePrompt(model: Model, context: Context, options: StreamOptions): Prompt {
  const systemPrompt = context.systemPrompt?.trim() ? context.systemPrompt.toWellFormed() : "";
  const messages = repairHistory(context.messages, model);
  const tools = (context.tools ?? []).map(prepareTool);
  const level = clampThinkingLevel(model, options.reasoning ?? "off");
  const wanted = level === "off" ? 0 : (options.thinkingBudgets?.[level] ?? THINKING_BUDGETS[level]);

  // Many servers refuse a request whose prompt and output limit together exceed the window.
  const preamble = tools.reduce((sum, { tokens }) => sum + tokens, systemPrompt.length / CHARS_PER_TOKEN);
  const room = Math.max(
    model.contextWindow - promptTokens(messages, preamble),
    Math.min(MIN_ROOM, model.contextWindow / 4),
  );
  const limit = options.maxTokens ? options.maxTokens + wanted : model.maxTokens;
  const maxTokens = Math.floor(Math.min(limit, model.maxTokens, room));

  const budget = Math.max(0, Math.min(wanted, maxTokens - ANSWER_TOKENS));
  const thinking = level === "off" ? undefined : { level, effort: model.thinkingLevelMap?.[level] ?? level, budget };
  const cache = options.cacheRetention ?? "short";
  return { model, options, systemPrompt, messages, tools: tools.map(({ tool }) => tool), maxTokens, thinking, cache };
}

function prepareTool(given: Tool): { tool: Tool; tokens: number } {
  let prepared = preparedTools.get(given);
  if (!prepared) {
    const { name, description, parameters } = given;
    const tool = wellFormed({ name, description, parameters: { type: "object", properties: {}, ...parameters } });
    prepared = { tool, tokens: JSON.stringify(tool).length / CHARS_PER_TOKEN };
    preparedTools.set(given, prepared);
  }
  return prepared;
}

/** A server's last count is better than an estimate, unless the history has shrunk since. */
function promptTokens(messages: Message[], preamble: number): number {
  let estimated = preamble;
  let counted = preamble;
  for (const message of messages) {
    const tokens = estimateTokens(message);
    estimated += tokens;
    counted = (message.role === "assistant" && Number(message.usage?.totalTokens)) || counted + tokens;
  }
  return Math.min(estimated, counted);
}

function estimateTokens(message: Message): number {
  let tokens = messageTokens.get(message);
  if (tokens !== undefined) return tokens;
  tokens = 0;
  for (const block of typeof message.content === "string" ? [] : message.content) {
    if (block.type === "image") tokens += IMAGE_TOKENS;
    else if (block.type === "toolCall") tokens += JSON.stringify(block.arguments).length / CHARS_PER_TOKEN;
    else tokens += (block.type === "text" ? block.text : block.thinking).length / CHARS_PER_TOKEN;
  }
  messageTokens.set(message, tokens);
  return tokens;
}
