// The one pass between what is stored and what is sent. It is deterministic, so each request extends the last.
import type { Failure } from "./failure.ts";
import {
  type AssistantMessage,
  type Message,
  type ToolCall,
  type ToolResultMessage,
  toolCallsOf,
  type UserMessage,
} from "./messages.ts";
import type { Model } from "./model.ts";
import { legalCallId, sanitize } from "./sanitize.ts";

const INTERRUPTED = "This call was interrupted and its outcome is unknown. Check its effects before repeating it.";

/**
 * Stored messages never change, so each is sanitized once for the model in use.
 * The copy belongs to that model alone, which lets a wire cache its encoding by identity.
 */
const sanitized = new WeakMap<Message, { target: string; copy: Message | undefined }>();

function targetOf(model: Model): string {
  return JSON.stringify([
    model.api,
    model.provider,
    model.id,
    model.baseUrl,
    model.reasoning,
    model.input,
    model.compat,
  ]);
}

/**
 * A history that `model` accepts, whatever was stored: it starts with the user and does not end with the assistant,
 * no block is empty, call ids are legal and unique, and each call is followed at once by exactly one result.
 */
export function repairHistory(messages: readonly Message[], model: Model): Message[] {
  const target = targetOf(model);
  const repaired: Message[] = [];
  const usedIds = new Set<string>();
  let reply: AssistantMessage | undefined;
  let results: ToolResultMessage[] = [];
  let prompts: UserMessage[] = [];

  const endTurn = (): void => {
    if (reply) repaired.push(...withResults(reply, results, usedIds, model));
    for (const prompt of prompts) repaired.push(prompt);
    results = [];
    prompts = [];
  };

  for (const stored of messages) {
    if (typeof stored !== "object" || stored === null) continue;
    let entry = sanitized.get(stored);
    if (entry?.target !== target) {
      entry = { target, copy: sanitize(stored, model) };
      sanitized.set(stored, entry);
    }
    const message = entry.copy;
    if (message?.role === "user") prompts.push(message);
    else if (message?.role === "toolResult") results.push(message);
    else if (message) {
      endTurn();
      reply = message;
    }
  }
  endTurn();

  if (repaired[0]?.role !== "user") repaired.unshift(userNote("(The conversation starts here.)"));
  if (repaired.at(-1)?.role === "assistant") repaired.push(userNote("Continue."));
  return repaired;
}

/**
 * Leaves the part that a server rejected out of these messages in every later request to `model`.
 * Returns a function that takes this back, or undefined if they hold no such part.
 */
export function withhold(
  messages: readonly Message[],
  model: Model,
  part: NonNullable<Failure["rejected"]>,
): (() => void) | undefined {
  const undo: (() => void)[] = [];
  for (const stored of messages) {
    const entry = sanitized.get(stored);
    const before = entry?.copy;
    if (!entry || !before) continue;
    const after = sanitize(before, model, part);
    if (JSON.stringify(after) === JSON.stringify(before)) continue;
    entry.copy = after;
    undo.push(() => Object.assign(entry, { copy: before }));
  }
  if (undo.length === 0) return undefined;
  return () => {
    for (const step of undo) step();
  };
}

/** The reply, then a result for each of its calls, in call order. Results that answer no call are dropped. */
function withResults(
  reply: AssistantMessage,
  results: ToolResultMessage[],
  usedIds: Set<string>,
  model: Model,
): Message[] {
  let { content } = reply;
  const answers = toolCallsOf(reply).map((call) => {
    const index = results.findIndex((result) => result.toolCallId === call.id);
    const result = (index >= 0 && results.splice(index, 1)[0]) || interrupted(call, reply.timestamp);
    let { id } = call;
    while (usedIds.has(id)) id = legalCallId(`${id}#${usedIds.size}`, model);
    usedIds.add(id);
    if (id !== call.id) content = content.map((block) => (block === call ? { ...call, id } : block));
    return id === call.id && result.toolName === call.name
      ? result
      : { ...result, toolCallId: id, toolName: call.name };
  });
  return [content === reply.content ? reply : { ...reply, content }, ...answers];
}

function interrupted(call: ToolCall, timestamp: number): ToolResultMessage {
  const content = [{ type: "text" as const, text: INTERRUPTED }];
  return { role: "toolResult", toolCallId: call.id, toolName: call.name, content, isError: true, timestamp };
}

function userNote(text: string): UserMessage {
  return { role: "user", content: [{ type: "text", text }], timestamp: 0 };
}
