// From a path through the tree to what the model sees. Pure, and stable: an entry always gives the same message object.
import type { ContextEditEntry, SessionEntry } from "./entries.ts";
import type { SessionMessage } from "./messages.ts";

export interface ModelReference {
  provider: string;
  modelId: string;
}

export interface SessionContext {
  messages: SessionMessage[];
  readonly thinkingLevel: string;
  readonly model: ModelReference | null;
}

export interface ProjectedSessionEntry {
  sourceEntry: SessionEntry;
  /** Empty for an entry that the model does not see. */
  messages: SessionMessage[];
}

export interface SessionProjection extends SessionContext {
  entries: ProjectedSessionEntry[];
}

/** Messages made from entries, and edited messages, by the entry that defines them. */
const derived = new WeakMap<SessionEntry, SessionMessage>();

/** The newest compaction on a path, then what it kept, then what followed it. */
export function contextEntriesOf(path: readonly SessionEntry[]): SessionEntry[] {
  const index = path.findLastIndex((entry) => entry.type === "compaction");
  const compaction = path[index];
  if (compaction?.type !== "compaction") return [...path];
  const { firstKeptEntryId } = compaction;
  const before = path.slice(0, index);
  // If the first kept entry is damaged, its child is the first that is left.
  const from = before.findIndex((entry) => entry.id === firstKeptEntryId || entry.parentId === firstKeptEntryId);
  const kept = from < 0 ? [] : before.slice(from).filter((entry) => entry.type !== "compaction");
  return [compaction, ...kept, ...path.slice(index + 1)];
}

/** Each entry with its message, after the newest edit of it. */
export function project(entries: readonly SessionEntry[]): ProjectedSessionEntry[] {
  const edits = new Map<string, ContextEditEntry>();
  for (const entry of entries) if (entry.type === "context_edit") edits.set(entry.targetId, entry);
  return entries.map((sourceEntry) => {
    const edit = edits.get(sourceEntry.id);
    const stored = messageOfEntry(sourceEntry);
    const message = stored && edit ? edited(stored, edit) : stored;
    return { sourceEntry, messages: message ? [message] : [] };
  });
}

export function messageOfEntry(entry: SessionEntry): SessionMessage | undefined {
  switch (entry.type) {
    case "message":
      return entry.message.role === "system" ? undefined : entry.message;
    case "custom_message": {
      const { customType, content, display, details } = entry;
      return once(entry, () => ({ role: "custom", customType, content, display, details, timestamp: timeOf(entry) }));
    }
    case "branch_summary": {
      const { summary, fromId } = entry;
      if (!summary) return undefined;
      return once(entry, () => ({ role: "branchSummary", summary, fromId, timestamp: timeOf(entry) }));
    }
    case "compaction": {
      const { summary, tokensBefore } = entry;
      return once(entry, () => ({ role: "compactionSummary", summary, tokensBefore, timestamp: timeOf(entry) }));
    }
    default:
      return undefined;
  }
}

export function modelOf(entry: SessionEntry): ModelReference | undefined {
  if (entry.type === "model_change") return { provider: entry.provider, modelId: entry.modelId };
  if (entry.type !== "message" || entry.message.role !== "assistant") return undefined;
  const { provider, model } = entry.message;
  return typeof provider === "string" && typeof model === "string" ? { provider, modelId: model } : undefined;
}

function edited(message: SessionMessage, edit: ContextEditEntry): SessionMessage | undefined {
  if (!edit.replacement) return undefined;
  if (!("content" in message)) return message;
  const given = edit.replacement.content;
  const needsBlocks = message.role === "assistant" || message.role === "toolResult";
  const content = needsBlocks && typeof given === "string" ? [{ type: "text", text: given }] : given;
  return once(edit, () => ({ ...message, content }) as SessionMessage);
}

function once(entry: SessionEntry, make: () => SessionMessage): SessionMessage {
  const message = derived.get(entry) ?? make();
  derived.set(entry, message);
  return message;
}

function timeOf(entry: SessionEntry): number {
  return (typeof entry.timestamp === "string" && Date.parse(entry.timestamp)) || 0;
}
