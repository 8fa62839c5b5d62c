// The lines of a session file. Names and fields are pi's; a line may hold more, and keeps it.
import type { InputContent, Message, Usage } from "../ai/messages.ts";
import type { SessionMessage } from "./messages.ts";

export const CURRENT_SESSION_VERSION = 3;

export interface SessionHeader {
  type: "session";
  /** Absent in version 1. */
  version?: number;
  id: string;
  timestamp: string;
  cwd: string;
  /** The file that this session was forked from. */
  parentSession?: string;
}

export interface SessionEntryBase {
  type: string;
  id: string;
  parentId: string | null;
  /** ISO 8601. */
  timestamp: string;
}

/** pi's record of its own prompt and tools. It stays in the file and never enters the context. */
export interface StoredSystemMessage {
  role: "system";
  content: unknown;
  timestamp: number;
}

export interface SessionMessageEntry extends SessionEntryBase {
  type: "message";
  message: SessionMessage | StoredSystemMessage;
}

export interface ThinkingLevelChangeEntry extends SessionEntryBase {
  type: "thinking_level_change";
  thinkingLevel: string;
}

export interface ModelChangeEntry extends SessionEntryBase {
  type: "model_change";
  provider: string;
  modelId: string;
}

/** Model work that left no message. It counts towards the totals. */
export interface UsageEntry extends SessionEntryBase {
  type: "usage";
  kind: string;
  provider: string;
  model: string;
  usage: Usage;
  note?: string;
}

/** In the context, `summary` stands for everything on the path before `firstKeptEntryId`. */
export interface CompactionEntry<Details = unknown> extends SessionEntryBase {
  type: "compaction";
  summary: string;
  /** The entry's own id when nothing is kept. */
  firstKeptEntryId: string;
  tokensBefore: number;
  details?: Details;
  usage?: Usage;
  /** An extension wrote the summary. */
  fromHook?: boolean;
  systemMessage?: StoredSystemMessage;
}

/** What happened on the branch that ended at `fromId`. */
export interface BranchSummaryEntry<Details = unknown> extends SessionEntryBase {
  type: "branch_summary";
  fromId: string;
  summary: string;
  details?: Details;
  usage?: Usage;
  fromHook?: boolean;
}

/** Stored state that the model never sees. */
export interface CustomEntry<Data = unknown> extends SessionEntryBase {
  type: "custom";
  customType: string;
  data?: Data;
}

/** A message from an extension, which the model sees as the user's. */
export interface CustomMessageEntry<Details = unknown> extends SessionEntryBase {
  type: "custom_message";
  customType: string;
  content: string | InputContent[];
  display: boolean;
  details?: Details;
}

/** Changes what the model sees of an earlier entry, on this branch only. A null replacement hides it. */
export interface ContextEditEntry extends SessionEntryBase {
  type: "context_edit";
  targetId: string;
  replacement: { content: Message["content"] } | null;
}

/** Without `label`, it clears the target's label. */
export interface LabelEntry extends SessionEntryBase {
  type: "label";
  targetId: string;
  label?: string;
}

export interface SessionInfoEntry extends SessionEntryBase {
  type: "session_info";
  name?: string;
}

/** A file may also hold types that are not listed here, so a switch over `type` needs a default. */
export type SessionEntry =
  | SessionMessageEntry
  | ThinkingLevelChangeEntry
  | ModelChangeEntry
  | UsageEntry
  | CompactionEntry
  | BranchSummaryEntry
  | CustomEntry
  | CustomMessageEntry
  | ContextEditEntry
  | LabelEntry
  | SessionInfoEntry;

export type FileEntry = SessionHeader | SessionEntry;

export interface SessionTreeNode {
  entry: SessionEntry;
  /** Oldest first. */
  children: SessionTreeNode[];
  label?: string;
  labelTimestamp?: string;
}
