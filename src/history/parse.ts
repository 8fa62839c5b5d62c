// Turns lines into entries. What passes here is safe for the rest of the program to use without further checks.
import { emptyUsage } from "../ai/messages.ts";
import { isRecord, isTooDeep, parseJson } from "../base/schema.ts";
import type { SessionEntry, SessionHeader } from "./entries.ts";

type Fields = Record<string, unknown>;

/** What places an entry in the tree. */
export type EntryHead = Pick<SessionEntry, "type" | "id" | "parentId">;

/** Enough for the head of an entry whose ids are UUIDs. */
export const HEAD_BYTES = 160;
const HEAD = /^\{"type":"(\w+)","id":"([\w-]+)","parentId":(?:null|"([\w-]+)")/;

const ENTRY_TEXT: Record<string, string[]> = {
  thinking_level_change: ["thinkingLevel"],
  model_change: ["provider", "modelId"],
  compaction: ["summary"],
  branch_summary: ["summary"],
  custom: ["customType"],
  label: ["targetId"],
  context_edit: ["targetId"],
};
const MESSAGE_TEXT: Record<string, string[]> = {
  toolResult: ["toolCallId"],
  bashExecution: ["command", "output"],
  branchSummary: ["summary"],
  compactionSummary: ["summary"],
};
const BLOCK_TEXT: Record<string, string[]> = {
  text: ["text"],
  thinking: ["thinking"],
  image: ["data", "mimeType"],
  toolCall: ["id", "name"],
};

export function parseHeader(line: string): SessionHeader | undefined {
  const value = parseJson(line.trim());
  if (!isRecord(value) || value.type !== "session" || typeof value.id !== "string") return undefined;
  return { ...value, cwd: typeof value.cwd === "string" ? value.cwd : "" } as SessionHeader;
}

/** Reads the head from the start of a line, where writers put it, so that the rest need not be parsed. */
export function peekHead(start: string): EntryHead | undefined {
  const match = HEAD.exec(start);
  return match ? ({ type: match[1], id: match[2], parentId: match[3] ?? null } as EntryHead) : undefined;
}

/** Undefined for a damaged line. Unknown types and fields pass through. */
export function parseEntry(line: string): SessionEntry | undefined {
  const value = parseJson(line);
  return isRecord(value) && isEntry(value) ? (value as unknown as SessionEntry) : undefined;
}

function isEntry(entry: Fields): boolean {
  if (typeof entry.id !== "string" || (entry.parentId !== null && typeof entry.parentId !== "string")) return false;
  if (!hasText(entry, entry.type, ENTRY_TEXT)) return false;
  switch (entry.type) {
    case "message":
      return isRecord(entry.message) && settleMessage(entry.message);
    case "custom_message":
      return isContent(entry.content);
    case "context_edit":
      return entry.replacement === null || (isRecord(entry.replacement) && isContent(entry.replacement.content));
    case "session_info":
      return typeof (entry.name ?? "") === "string";
    case "label":
      return typeof (entry.label ?? "") === "string";
    default:
      return true;
  }
}

/** Fills in what older writers left out, and says whether the message is then sound. */
function settleMessage(message: Fields): boolean {
  const { role } = message;
  if (!hasText(message, role, MESSAGE_TEXT)) return false;
  if (role !== "user" && role !== "custom" && role !== "assistant" && role !== "toolResult") return true;
  message.content ??= [];
  if (typeof message.content === "string" && (role === "assistant" || role === "toolResult")) {
    message.content = [{ type: "text", text: message.content }];
  }
  if (role === "assistant" && !(isRecord(message.usage) && isRecord(message.usage.cost))) {
    message.usage = { ...emptyUsage(), ...(isRecord(message.usage) && message.usage), cost: emptyUsage().cost };
  }
  return isContent(message.content);
}

function isContent(content: unknown): boolean {
  return typeof content === "string" || (Array.isArray(content) && content.every(isBlock));
}

function isBlock(block: unknown): boolean {
  if (!isRecord(block) || !hasText(block, block.type, BLOCK_TEXT)) return false;
  if (block.type === "toolCall" && (!isRecord(block.arguments) || isTooDeep(block.arguments))) block.arguments = {};
  return true;
}

function hasText(fields: Fields, kind: unknown, required: Record<string, string[]>): boolean {
  if (typeof kind !== "string") return false;
  return !Object.hasOwn(required, kind) || !required[kind]?.some((key) => typeof fields[key] !== "string");
}
