import { type Context, textOf, type Usage } from "../messages.ts";
import type { Model } from "../model.ts";

/** Smaller counts are not windows that a server would be set to. */
const SMALLEST_WINDOW = 1000;
/** Tokenizers average about four; with runs of spaces and rules counted once, none reaches this. */
const MOST_CHARACTERS_PER_TOKEN = 7;

const HOW_TO_WIDEN =
  "Restart the server with a larger window (Ollama: OLLAMA_CONTEXT_LENGTH=32768; llama.cpp: --ctx-size 32768; " +
  "LM Studio: Context Length; vLLM: --max-model-len 32768)";
/** The prompt, the tools and two or three source files. */
const WORKABLE_WINDOW = 16_000;

export function describeSmallWindow({ id, contextWindow }: Model): string | undefined {
  if (contextWindow >= WORKABLE_WINDOW) return undefined;
  return `${id} has a window of only ${contextWindow} tokens, which a few files will fill. ${HOW_TO_WIDEN}.`;
}

/**
 * Says how to fix a server that read far less than it was sent, which some do rather than refuse a prompt that is
 * longer than their window. The evidence is the server's own count of the prompt.
 */
export function describeCutPrompt(model: Model, context: Context, usage: Usage): string | undefined {
  const read = usage.input + usage.cacheRead + usage.cacheWrite;
  if (read < SMALLEST_WINDOW) return undefined;
  const limit = read * MOST_CHARACTERS_PER_TOKEN;
  const texts = [context.systemPrompt ?? "", ...context.messages.map((message) => textOf(message.content))];
  if (texts.reduce((sum, text) => sum + text.length, 0) <= limit) return undefined;
  const sent = texts.reduce((sum, text) => sum + text.replace(/[\s\-=_*#.]{2,}/g, " ").length, 0);
  if (sent <= limit) return undefined;
  return (
    `${model.provider} read ${read} tokens of a prompt of about ${Math.round(sent / 4)} and dropped the rest, so ` +
    `${model.id} has lost part of the conversation. ${HOW_TO_WIDEN}, or set the model's "contextWindow" in ` +
    "models.json to the real size so that Belay compacts in time."
  );
}
