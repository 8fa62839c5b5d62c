import { fieldsOf } from "../base/schema.ts";
import type { SessionManager } from "../history/session-manager.ts";
import type { SeenFiles } from "../tools/seen.ts";
import type { EventHub } from "./event-hub.ts";
import type { SessionHooks } from "./hooks.ts";
import { Inbox, type InboxNeeds } from "./run/inbox.ts";
import { UserShell } from "./tools/user-shell.ts";
import { Transcript } from "./transcript.ts";
import type { UndoRecorder } from "./undo/recorder.ts";

export interface ConversationNeeds extends Pick<InboxNeeds, "modeOf"> {
  history: SessionManager;
  undo: UndoRecorder;
  events: EventHub;
  hooks(): SessionHooks;
}

/** One history and all that belongs to it. It lives until the session starts, resumes or forks into another. */
export class Conversation {
  readonly history: SessionManager;
  readonly transcript: Transcript;
  readonly inbox: Inbox;
  readonly undo: UndoRecorder;
  readonly shell: UserShell;
  /** What the model last saw of each file. */
  readonly seen: SeenFiles = new Map();
  /** The child sessions that outlive a run. They are closed when the extensions are unloaded. */
  readonly backgroundChildren: Set<{ close(): Promise<void> }> = new Set();

  constructor({ history, undo, events, hooks, modeOf }: ConversationNeeds) {
    this.history = history;
    this.undo = undo;
    this.transcript = new Transcript(history, events);
    this.inbox = new Inbox({ transcript: this.transcript, events, modeOf });
    this.shell = new UserShell({ inbox: this.inbox, events, hooks });
  }

  /** The highest number of a job that the model has heard of, or 0. */
  get lastJobId(): number {
    return this.transcript.messages.reduce(
      (last, message) =>
        Math.max(last, (message.role === "toolResult" && Number(fieldsOf(message.details).jobId)) || 0),
      0,
    );
  }

  /** A command that the user typed ends here, so that its result is stored where it was started. */
  async close(): Promise<void> {
    await this.shell.abort();
    await this.undo.leaveJobs();
    this.history.close();
  }
}
