import type { Model, ThinkingLevel } from "../ai/model.ts";
import type { Ending } from "../history/ending.ts";
import type { SessionEntry, SessionHeader, SessionTreeNode } from "../history/entries.ts";
import type { SessionMessage } from "../history/messages.ts";
import type { SessionSummary } from "../history/search/summary.ts";
import type { SessionTotals } from "../history/totals.ts";
import type { UsageReport } from "../history/usage/report.ts";
import type { Diff, Restoration, UndoStep } from "./changes.ts";
import type { CommandType } from "./commands.ts";
import type { CompactionResult, Outcome } from "./events.ts";
import type { ContextUsage, SessionFacts } from "./state.ts";

export type Disposition = "started" | "queued" | "handled";

export type { CompactionResult };

export interface BashResult {
  output: string;
  exitCode: number | undefined;
  cancelled: boolean;
  truncated: boolean;
  fullOutputPath?: string;
}

export interface SessionStats extends SessionTotals {
  sessionFile?: string;
  sessionId: string;
  contextUsage?: ContextUsage;
}

export interface SlashCommandInfo {
  name: string;
  description?: string;
  argumentHint?: string;
  source: "extension" | "prompt" | "skill";
  sourceInfo: { path: string; source: string; scope: string; origin: string; baseDir?: string };
}

export interface StoredSession extends Omit<SessionSummary, "modified">, Ending {
  /** Epoch milliseconds. */
  modified: number;
}

/** An extension may cancel a change of session or branch. */
interface Cancellable {
  cancelled: boolean;
}

interface Data {
  prompt: { disposition: Disposition };
  steer: { disposition: Disposition };
  follow_up: { disposition: Disposition };
  clear_queue: { steering: string[]; followUp: string[] };
  new_session: Cancellable;
  switch_session: Cancellable;
  import_session: Cancellable;
  clone: Cancellable;
  fork: Cancellable & { text?: string };
  /** `editorText` is the prompt that was moved back over, to be edited and sent again. */
  navigate_tree: Cancellable & { editorText?: string; files?: Restoration };
  preview_undo: { undo: UndoStep | null; redo: UndoStep | null };
  undo: { editorText?: string; files: Restoration };
  redo: { files: Restoration };
  get_diff: Diff;
  get_state: Pick<
    SessionFacts,
    "sessionId" | "thinkingLevel" | "steeringMode" | "followUpMode" | "autoCompactionEnabled"
  > & {
    model?: Model;
    sessionFile?: string;
    sessionName?: string;
    isStreaming: boolean;
    isCompacting: boolean;
    messageCount: number;
    pendingMessageCount: number;
  };
  get_messages: { messages: SessionMessage[] };
  get_entries: { entries: SessionEntry[]; leafId: string | null };
  /** How the last run ended, if there was one. */
  wait: { outcome: Outcome | null };
  /** Whether a run was left unfinished. Queued messages stay queued. */
  pause: { paused: boolean };
  get_header: SessionHeader;
  get_branch: { entries: SessionEntry[] };
  get_tree: { tree: SessionTreeNode[]; leafId: string | null };
  get_fork_messages: { messages: { entryId: string; text: string }[] };
  get_last_assistant_text: { text: string | null };
  get_session_stats: SessionStats;
  get_commands: { commands: SlashCommandInfo[] };
  get_available_models: { models: Model[] };
  get_available_thinking_levels: { levels: ThinkingLevel[] };
  set_model: Model;
  cycle_model: { model: Model; thinkingLevel: ThinkingLevel; isScoped: boolean } | null;
  cycle_thinking_level: { level: ThinkingLevel } | null;
  compact: CompactionResult;
  bash: BashResult;
  read_terminal: { output?: string };
  /** `masked` counts the secrets that were left out. */
  export_html: { path: string; masked: number };
  share: { url: string; masked: number } | null;
  list_sessions: { sessions: StoredSession[] };
  background: { jobIds: string[] };
  get_job_log: { output: string };
  get_context_parts: {
    contextWindow: number;
    parts: { name: string; tokens: number }[];
    cleared?: { parts: number; tokens: number };
  };
  get_usage: UsageReport;
  list_files: { files: string[] };
  complete_command: { items: { value: string; label: string; description?: string }[] };
  get_optional_tools: { tools: { name: string; description: string; isOn: boolean }[] };
  get_settings: { settings: Record<string, unknown> };
}

/** What a command answers; undefined for those that only succeed. */
export type ResultOf<Type extends CommandType> = Type extends keyof Data ? Data[Type] : undefined;
