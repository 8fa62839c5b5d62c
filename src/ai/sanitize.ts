// Makes a single stored message fit for a model. Files are edited by hand and by extensions, so no field is trusted.

import { isRecord } from "../base/schema.ts";
import type { Failure } from "./failure.ts";
import type { AssistantMessage, InputContent, Message, TextContent, ToolCall } from "./messages.ts";
import type { Model } from "./model.ts";

type Block = Record<string, unknown>;

const IMAGE_TYPES = new Set(["image/png", "image/jpeg", "image/gif", "image/webp"]);

/** A copy of `message` that `model` accepts, without the `rejected` part, or undefined if nothing is left. */
export function sanitize(message: Message, model: Model, rejected?: Failure["rejected"]): Message | undefined {
  const blocks = blocksOf(message.content);
  switch (message.role) {
    case "user": {
      const content = blocks.flatMap((block) => inputBlock(block, model, rejected));
      return content.length > 0 ? { ...message, content } : undefined;
    }
    case "toolResult": {
      const content = blocks.flatMap((block) => inputBlock(block, model, rejected));
      if (content.length === 0) content.push(note("(no output)"));
      const toolCallId = legalCallId(stringOf(message.toolCallId), model);
      return { ...message, toolCallId, content, isError: Boolean(message.isError) };
    }
    case "assistant": {
      if (["error", "aborted", "pending"].includes(message.stopReason)) return undefined;
      const own = message.api === model.api && message.provider === model.provider && message.model === model.id;
      const content = blocks.flatMap((block) => replyBlock(block, model, own && rejected !== "signature"));
      return content.some((block) => block.type !== "thinking") ? { ...message, content } : undefined;
    }
    default:
      return undefined;
  }
}

/** `id` if the model's provider accepts it, else nine letters and digits derived from it, which all of them do. */
export function legalCallId(id: string, model: Model): string {
  const mistral = model.api === "mistral-conversations" || /mi[sx]tral|(?:code|dev|magi|mini)stral/i.test(model.id);
  if ((mistral ? /^[a-zA-Z0-9]{9}$/ : /^[\w-]{1,40}$/).test(id)) return id;
  // Kimi models read their own ids, and stop calling tools when the form changes.
  if (model.api === "openai-completions" && /kimi/i.test(model.id) && /^functions\.[\w-]+:\d+$/.test(id)) return id;
  let hash = 0xcbf29ce484222325n; // FNV-1a
  for (let at = 0; at < id.length; at++) hash = BigInt.asUintN(64, (hash ^ BigInt(id.charCodeAt(at))) * 0x100000001b3n);
  return hash.toString(36).padStart(9, "0").slice(-9);
}

/** Plain JSON data with half surrogate pairs replaced: strict parsers refuse a request that holds one. */
export function wellFormed<Value extends object>(value: Value): Value {
  const json = JSON.stringify(value);
  // JSON.stringify escapes a surrogate only when it stands alone.
  return JSON.parse(json.replace(/\\\\|\\ud[89a-f][0-9a-f]{2}/g, (match) => (match === "\\\\" ? match : "\ufffd")));
}

function blocksOf(content: unknown): Block[] {
  const list: unknown[] = Array.isArray(content) ? content : [content];
  return list.map((block) => (typeof block === "string" ? note(block) : block)).filter(isRecord);
}

function inputBlock(block: Block, model: Model, rejected: Failure["rejected"]): InputContent[] {
  if (block.type !== "image") return textBlock(block, false);
  const mimeType = stringOf(block.mimeType).toLowerCase().replace("/jpg", "/jpeg");
  const data = stringOf(block.data);
  if (!model.input.includes("image")) return [note("(An image is left out: this model cannot see images.)")];
  if (rejected === "image") return [note("(An image is left out: the provider refused it.)")];
  if (!data || !IMAGE_TYPES.has(mimeType)) return [note("(An image is left out: its format is not supported.)")];
  return [{ type: "image", data, mimeType }];
}

/** Thinking and signatures mean something only to the model that wrote them, so only an `own` block keeps them. */
function replyBlock(block: Block, model: Model, own: boolean): AssistantMessage["content"] {
  if (block.type === "toolCall") {
    const call: ToolCall = {
      type: "toolCall",
      id: legalCallId(stringOf(block.id), model),
      name:
        stringOf(block.name)
          .replace(/[^\w-]/g, "_")
          .slice(0, 64) || "unknown",
      arguments: isRecord(block.arguments) ? wellFormed(block.arguments) : {},
    };
    if (own && stringOf(block.thoughtSignature)) call.thoughtSignature = stringOf(block.thoughtSignature);
    return [call];
  }
  if (block.type !== "thinking") return textBlock(block, own);
  const thinking = stringOf(block.thinking);
  const thinkingSignature = stringOf(block.thinkingSignature) || undefined;
  if (!own || !(thinking.trim() || thinkingSignature)) return [];
  return [{ type: "thinking", thinking, thinkingSignature, redacted: block.redacted === true }];
}

function textBlock(block: Block, own: boolean): TextContent[] {
  const text = block.type === "text" ? stringOf(block.text) : "";
  if (!text.trim()) return [];
  const textSignature = own ? stringOf(block.textSignature) : "";
  return [textSignature ? { type: "text", text, textSignature } : note(text)];
}

function note(text: string): TextContent {
  return { type: "text", text };
}

function stringOf(value: unknown): string {
  return typeof value === "string" ? value.toWellFormed() : "";
}
