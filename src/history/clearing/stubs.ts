// What the model sees in the place of something that was cleared. The history itself keeps everything.
import { type InputContent, type TextContent, textOf } from "../../ai/messages.ts";
import { plural } from "../../base/format.ts";
import { fieldsOf, isRecord } from "../../base/schema.ts";
import { countLines } from "../../base/truncate.ts";
import type { SessionEntry } from "../entries.ts";
import type { SessionMessage } from "../messages.ts";
import type { ProjectedSessionEntry } from "../projection.ts";

/** The custom entry of one batch. pi passes over it, and so sends everything. */
export const CLEARED_ENTRY = "belay.cleared";
export interface ClearedData {
  /** Each is the id of a message's entry or, for one call of a reply, that id, a dot and the call's place in the reply. */
  parts: string[];
  /** About how much smaller the context became. */
  tokens: number;
}

/** What `read` takes for a path, followed by a part's name. */
export const RECALL_PREFIX = "cleared:";
/** Matches a stub, also one that a model has made up after the pattern. */
export const STUB = /\[Cleared: [^\]\n]{0,80}read cleared:[\w.-]+\]/;

/** Text below this length is not worth a stub. */
const SHORTEST_CLEARED = 120;
/** The start of a long argument stays, as a reminder of what it was. */
const KEPT_START = 40;

const stubbedMessages = new WeakMap<SessionMessage, { parts: string; message: SessionMessage }>();

export function clearedBy(entry: SessionEntry): ClearedData | undefined {
  if (entry.type !== "custom" || entry.customType !== CLEARED_ENTRY) return undefined;
  const { parts, tokens } = fieldsOf(entry.data);
  return Array.isArray(parts) ? { parts, tokens: Number(tokens) || 0 } : undefined;
}

/** The parts that are cleared in a context. A batch always comes after its parts, so none that matters is missed. */
export function clearedIn(entries: readonly ProjectedSessionEntry[]): Set<string> {
  const cleared = new Set<string>();
  for (const { sourceEntry } of entries) clearedBy(sourceEntry)?.parts.forEach(cleared.add, cleared);
  return cleared;
}

/** The messages of a context, as they are sent. Each request asks, and `flatMap` is slower than a loop. */
export function withStubs(entries: readonly ProjectedSessionEntry[]): SessionMessage[] {
  const cleared = clearedIn(entries);
  const sent: SessionMessage[] = [];
  for (const { sourceEntry, messages } of entries)
    for (const message of messages)
      sent.push(cleared.size === 0 ? message : stubbedOnce(message, sourceEntry.id, cleared));
  return sent;
}

/** Wires and estimates cache by identity, so the same stubs give the same object. */
function stubbedOnce(message: SessionMessage, id: string, cleared: ReadonlySet<string>): SessionMessage {
  const names = message.role === "assistant" ? message.content.map((_, place) => `${id}.${place}`) : [id];
  const parts = names.filter((name) => cleared.has(name)).join();
  if (!parts) return message;
  const known = stubbedMessages.get(message);
  if (known?.parts === parts) return known.message;
  const made = stubbed(message, id, cleared);
  stubbedMessages.set(message, { parts, message: made });
  return made;
}

function stubbed(message: SessionMessage, id: string, cleared: ReadonlySet<string>): SessionMessage {
  switch (message.role) {
    case "toolResult":
      return { ...message, content: [stubOfContent(message.content, id)] };
    case "user": {
      if (typeof message.content === "string") return message;
      const images = message.content.filter(({ type }) => type === "image");
      return {
        ...message,
        content: [...message.content.filter(({ type }) => type === "text"), stubOfContent(images, id)],
      };
    }
    case "assistant": {
      const content = message.content.map((block, place) =>
        block.type === "toolCall" && cleared.has(`${id}.${place}`)
          ? { ...block, arguments: stubbedArguments(block.arguments, `${id}.${place}`) }
          : block,
      );
      return { ...message, content };
    }
    default:
      return message;
  }
}

const stubOf = (what: string, part: string): string => `[Cleared: ${what}; read ${RECALL_PREFIX}${part}]`;

function stubOfContent(content: InputContent[], part: string): TextContent {
  const text = textOf(content);
  const images = content.filter(({ type }) => type === "image").length;
  const what = [text && plural(countLines(text), "line"), images && plural(images, "image")].filter(Boolean);
  return { type: "text", text: stubOf(what.join(" and "), part) };
}

/** The arguments keep their shape, since a model learns from its earlier calls how to make the next. */
export function stubbedArguments<Value>(value: Value, part: string): Value {
  if (Array.isArray(value)) return value.map((item) => stubbedArguments(item, part)) as Value;
  if (isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, stubbedArguments(item, part)])) as Value;
  if (typeof value !== "string" || value.length < SHORTEST_CLEARED) return value;
  const start = value.slice(0, KEPT_START).replace(/\n.*|[\ud800-\udbff]$/s, "");
  return `${start}${stubOf(plural(countLines(value), "line"), part)}` as Value;
}
