import type { Message } from "../../ai/messages.ts";
import type { SessionEntry } from "../entries.ts";
import { type SessionMessage, toLlmMessage } from "../messages.ts";
import { messageOfEntry } from "../projection.ts";
import type { ReadonlySessionManager } from "../session-view.ts";
import { amount } from "../totals.ts";

/** About what providers charge for a large image. */
const IMAGE_TOKENS = 1600;
/** The role and the markers around a message. */
const FRAME_TOKENS = 4;

const estimates = new WeakMap<SessionMessage, number>();

/** Four characters a token holds only for English words. Tokenizers split everything else more finely. */
function tokensFor(code: number): number {
  if ((code >= 0x61 && code <= 0x7a) || code === 0x20) return 0.25;
  if (code >= 0x41 && code <= 0x5a) return 0.5; // Capitals, which base64 and constants are full of.
  if (code >= 0x30 && code <= 0x39) return 0.75; // Some models take digits in threes, others one by one.
  if (code < 0x800) return 0.5; // Punctuation, line ends, and alphabets such as Cyrillic, Greek and Arabic.
  return 1; // Chinese, Japanese, Korean, Indic scripts, and each half of an emoji.
}

export function estimateTextTokens(text: string): number {
  let tokens = 0;
  for (let index = 0; index < text.length; index++) tokens += tokensFor(text.charCodeAt(index));
  return Math.ceil(tokens);
}

/** How many characters from one end of `text` fit in `tokens`. */
export function charactersWithin(text: string, tokens: number, from: "start" | "end"): number {
  let count = 0;
  for (let used = 0; count < text.length; count++) {
    used += tokensFor(text.charCodeAt(from === "start" ? count : text.length - 1 - count));
    if (used > tokens) break;
  }
  return count;
}

/** What a message adds to a request, without a tokenizer. */
export function estimateTokens(message: SessionMessage): number {
  let tokens = estimates.get(message);
  if (tokens === undefined) {
    const sent = toLlmMessage(message);
    tokens = sent ? FRAME_TOKENS + contentTokens(sent.content) : 0;
    estimates.set(message, tokens);
  }
  return tokens;
}

export function estimateAllTokens(messages: readonly SessionMessage[]): number {
  return messages.reduce((sum, message) => sum + estimateTokens(message), 0);
}

/**
 * The size of the next request: the last usage that a server reported, plus an estimate of what came after.
 * A compaction or an edit voids earlier reports. Then it is all estimate, and `overheadTokens` (the system prompt and
 * the tools) is added.
 */
export function estimateContextTokens(history: ReadonlySessionManager, overheadTokens = 0): number {
  const later: SessionMessage[] = [];
  for (const entry of history.recentBranch()) {
    if (entry.type === "compaction" || entry.type === "context_edit") break;
    const reported = reportedTokens(entry);
    if (reported > 0) return reported + estimateAllTokens(later);
    const message = messageOfEntry(entry);
    if (message) later.push(message);
  }
  return overheadTokens + estimateAllTokens(history.buildSessionContext().messages);
}

function reportedTokens(entry: SessionEntry): number {
  if (entry.type !== "message" || entry.message.role !== "assistant") return 0;
  const { usage, stopReason } = entry.message;
  if (stopReason === "error" || stopReason === "aborted") return 0;
  const prompt = amount(usage.input) + amount(usage.cacheRead) + amount(usage.cacheWrite);
  return prompt > 0 ? prompt + amount(usage.output) : amount(usage.totalTokens);
}

function contentTokens(content: Message["content"]): number {
  if (typeof content === "string") return estimateTextTokens(content);
  let tokens = 0;
  for (const block of content) {
    if (block.type === "text") tokens += estimateTextTokens(block.text);
    else if (block.type === "thinking") tokens += estimateTextTokens(block.thinking);
    else if (block.type === "image") tokens += IMAGE_TOKENS;
    else if (block.type === "toolCall") {
      tokens += FRAME_TOKENS + estimateTextTokens(block.name + JSON.stringify(block.arguments));
    }
  }
  return tokens;
}
