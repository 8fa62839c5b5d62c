// A conversation as plain text, so that a model reads it rather than continues it.

import { charactersWithin, estimateTextTokens } from "../../ai/estimate.ts";
import { type Message, textOf, toolCallsOf } from "../../ai/messages.ts";

/** Tokens allowed for each call and each result, from generous to the least that still says what happened. */
const TOOL_DETAIL = [600, 200, 60] as const;
/** A longer history loses the parts after its first: the start holds the task, and the end its present state. */
const MAX_PARTS = 8;
const GAP = "\n[… left out …]\n";

/** `text`, or its start and its end within about `tokens`. */
export function clip(text: string, tokens: number): string {
  if (charactersWithin(text, tokens, "start") === text.length) return text;
  const room = Math.max(0, tokens - estimateTextTokens(GAP) - 1);
  const start = text.slice(0, charactersWithin(text, room * 0.7, "start"));
  const end = text.slice(text.length - charactersWithin(text, room * 0.3, "end"));
  return `${start}${GAP}${end}`.toWellFormed();
}

/** Thinking is left out, and long calls and results are clipped. Pass the messages through `convertToLlm` first. */
export function serializeConversation(messages: readonly Message[]): string {
  return passagesOf(messages, TOOL_DETAIL[0], Infinity).join("\n\n");
}

/** The conversation in as few parts as will hold it, each within `tokens`. Tool detail is given up first. */
export function transcriptParts(messages: readonly Message[], tokens: number): string[] {
  const room = tokens - estimateTextTokens(GAP);
  let parts: string[] = [];
  for (const detail of TOOL_DETAIL) {
    parts = pack(passagesOf(messages, Math.min(detail, room / 2), room * 0.9), room);
    if (parts.length === 1) break;
  }
  if (parts.length <= MAX_PARTS) return parts;
  return [`${parts[0]}${GAP}`, ...parts.slice(1 - MAX_PARTS)];
}

function passagesOf(messages: readonly Message[], toolTokens: number, speechTokens: number): string[] {
  return messages.flatMap((message) => {
    const images = typeof message.content === "string" ? [] : message.content.filter(({ type }) => type === "image");
    const text = `${textOf(message.content)}${" [image]".repeat(images.length)}`;
    if (message.role === "user") return `User: ${clip(text, speechTokens)}`;
    if (message.role === "toolResult") {
      return `${message.isError ? "Error" : "Result"} from ${clip(`${message.toolName}: ${text}`, toolTokens)}`;
    }
    const calls = toolCallsOf(message).map(
      (call) => `Assistant called ${clip(`${call.name} ${JSON.stringify(call.arguments)}`, toolTokens)}`,
    );
    return text.trim() ? [`Assistant: ${clip(text, speechTokens)}`, ...calls] : calls;
  });
}

function pack(passages: readonly string[], tokens: number): string[] {
  const parts: string[][] = [[]];
  let used = 0;
  for (const passage of passages) {
    const size = estimateTextTokens(passage) + 1;
    if (used > 0 && used + size > tokens) {
      parts.push([]);
      used = 0;
    }
    parts.at(-1)?.push(passage);
    used += size;
  }
  return parts.map((part) => part.join("\n\n"));
}
