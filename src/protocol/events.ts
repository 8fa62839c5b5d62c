import type { AgentEvent } from "../agent/events.ts";
import type { ThinkingLevel } from "../ai/model.ts";
import type { SessionEntry } from "../history/entries.ts";
import type { SessionMessage } from "../history/messages.ts";
import type { Changes } from "./changes.ts";
import type { CompactionResult } from "./results.ts";
import type { Activity, SessionFacts } from "./state.ts";
import type { Announcement, Dialog } from "./ui.ts";

export type CompactionReason = "manual" | "threshold" | "overflow";

/** How a run ended. The status maps to the command's exit status; `reason` is worded for the user. */
export type Outcome =
  { status: "done"; answer: string } | { status: "interrupted" } | { status: "failed" | "limit"; reason: string };

/** The events that JSON and RPC modes print. */
export type PrintedEvent =
  | AgentEvent<SessionMessage>
  /** Nothing more will happen by itself. `changes` and `cost` cover the whole run. */
  | { type: "agent_settled"; aborted: boolean; outcome: Outcome; cost: number; changes?: Changes }
  | { type: "queue_update"; steering: string[]; followUp: string[] }
  | { type: "compaction_start"; reason: CompactionReason }
  | {
      type: "compaction_end";
      reason: CompactionReason;
      result?: CompactionResult;
      aborted: boolean;
      willRetry: boolean;
      errorMessage?: string;
    }
  | {
      type: "summarization_retry_scheduled";
      attempt: number;
      maxAttempts: number;
      delayMs: number;
      errorMessage: string;
    }
  | { type: "summarization_retry_attempt_start"; source: "compaction" | "branchSummary" }
  | { type: "summarization_retry_finished" }
  | { type: "session_info_changed"; name?: string }
  | { type: "thinking_level_changed"; level: ThinkingLevel }
  | { type: "entry_appended"; entry: SessionEntry }
  | { type: "bash_execution_update"; id?: string | number; delta: string }
  | { type: "extension_error"; extensionPath: string; event: string; error: string }
  | ({ type: "extension_ui_request"; id: string } & (Dialog | Announcement));

/** The events that, with the printed ones, keep a client's state equal to the session's. */
export type SyncEvent =
  | { type: "facts_changed"; facts: Partial<SessionFacts> }
  /** The context was replaced, not extended. After a compaction the transcript on screen is still true. */
  | { type: "context_replaced"; reason: "compaction" | "edit" | "branch" | "session"; messages: SessionMessage[] }
  | { type: "question_closed"; id: string }
  /** A remote handle was away for too long to be sent every event. `context_replaced` follows. */
  | { type: "activity_replaced"; activity: Activity };

export type SessionEvent = PrintedEvent | SyncEvent;

const SYNC_TYPES: string[] = ["facts_changed", "context_replaced", "question_closed", "activity_replaced"];

export function isPrinted(event: SessionEvent): event is PrintedEvent {
  return !SYNC_TYPES.includes(event.type);
}
