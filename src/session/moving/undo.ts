import { messageOf } from "../../base/errors.ts";
import { stateDirOf } from "../../config/folders.ts";
import type { SessionManager } from "../../history/session-manager.ts";
import type { Changes, FileChange } from "../../protocol/changes.ts";
import { CHANGES_ENTRY } from "../../protocol/changes.ts";
import type { Checkpoints, Recording } from "../../workspace/checkpoints/checkpoints.ts";
import type { AgentSession } from "../agent-session.ts";

/** Stored before a prompt's first write, so that a run which is killed can be undone too. */
export const CHECKPOINT_ENTRY = "belay.checkpoint";
export interface CheckpointData {
  id: string;
  /** The leaf before the prompt, to which undo goes back. */
  before: string | null;
}

/** What a `CHANGES_ENTRY` holds. */
export interface ChangesData extends Changes {
  id: string;
}

export async function openCheckpoints(history: SessionManager, agentDir: string): Promise<Checkpoints> {
  const { Checkpoints } = await import("../../workspace/checkpoints/checkpoints.ts");
  const file = history.getSessionFile();
  return new Checkpoints({
    cwd: history.getCwd(),
    stateDir: stateDirOf(agentDir),
    exclude: file ? [file, `${file}.owner`] : [],
  });
}

interface Prompt {
  before: string | null;
  recording?: Promise<Recording | undefined>;
  ranCommands: boolean;
  /** Something ran whose processes cannot be seen, so it may write at any time. */
  ranUnconfined?: boolean;
}

/** Records what each prompt does to the workspace. One that only reads costs nothing. */
export class UndoRecorder {
  private prompt: Prompt | undefined;
  private callsRunning = 0;
  private runChanges: Changes[] = [];
  private readonly session: AgentSession;

  constructor(session: AgentSession) {
    this.session = session;
  }

  /** Work that `carriesOn` from the last prompt, after a pause or a slow command, is undone together with it. */
  async beginPrompt(carriesOn = false): Promise<void> {
    await this.endPrompt();
    const { history } = this.session;
    this.prompt = { before: carriesOn ? beforeLastPrompt(history) : history.getLeafId(), ranCommands: false };
  }

  /** What the run's prompts changed, together. Never rejects. */
  async endRun(): Promise<Changes | undefined> {
    await this.endPrompt();
    const all = this.runChanges.splice(0);
    return all.length > 0
      ? { files: combined(all.flatMap(({ files }) => files)), unsaved: all.flatMap(({ unsaved }) => unsaved) }
      : undefined;
  }

  /** Runs a call. Between calls, with no process left, whatever changes a file is not the run. */
  async during<T>(isUnconfined: boolean, call: () => Promise<T>): Promise<T> {
    const prompt = this.current();
    // An extension may write at any time too, as one does that formats a file after each edit.
    if (prompt && (isUnconfined || this.session.library.resources.extensions.length > 0)) prompt.ranUnconfined = true;
    this.callsRunning++;
    try {
      (await prompt?.recording)?.resume();
      return await call();
    } finally {
      const recording = await prompt?.recording;
      const isQuiet = await this.session.workbench.site.sandbox.isQuiet();
      if (--this.callsRunning === 0 && isQuiet && !prompt?.ranUnconfined) recording?.pause();
    }
  }

  async beforeCommand(): Promise<void> {
    const prompt = this.current();
    if (prompt) prompt.ranCommands = true;
    await this.recording();
  }

  async include(file: string): Promise<void> {
    (await this.recording())?.include(file);
  }

  /** A child that works while its parent is idle counts as a prompt. Another machine's files cannot be saved. */
  private current(): Prompt | undefined {
    const { children, history, workbench, options } = this.session;
    if (workbench.site.remote || options.noUndo) return undefined;
    if (children.size > 0) this.prompt ??= { before: history.getLeafId(), ranCommands: false };
    return this.prompt;
  }

  private recording(): Promise<Recording | undefined> | undefined {
    const prompt = this.current();
    if (prompt) prompt.recording ??= this.begin(prompt).catch((error: unknown) => this.giveUp(error));
    return prompt?.recording;
  }

  private async begin({ before }: Prompt): Promise<Recording> {
    const { history, config } = this.session;
    const recording = await (await openCheckpoints(history, config.agentDir)).begin();
    history.appendCustomEntry(CHECKPOINT_ENTRY, { id: recording.id, before } satisfies CheckpointData);
    return recording;
  }

  private async endPrompt(): Promise<void> {
    const { prompt } = this;
    this.prompt = undefined;
    const recording = await prompt?.recording;
    if (!prompt || !recording) return;
    try {
      const summary = await recording.finish(prompt);
      const changes = { files: summary?.files ?? [], unsaved: summary?.unsaved ?? [] };
      if (summary) this.runChanges.push(changes);
      this.session.history.appendCustomEntry(CHANGES_ENTRY, { id: recording.id, ...changes } satisfies ChangesData);
    } catch (error) {
      this.giveUp(error);
    }
  }

  private giveUp(error: unknown): undefined {
    this.session.dialogs.notify(
      `The workspace could not be saved, so this prompt cannot be undone: ${messageOf(error)}`,
      "warning",
    );
  }
}

function beforeLastPrompt(history: SessionManager): string | null {
  for (const entry of history.recentBranch("message")) if (entry.message.role === "user") return entry.parentId;
  return history.getLeafId();
}

function combined(changes: FileChange[]): FileChange[] {
  const byPath = new Map<string, FileChange>();
  for (const change of changes) {
    const earlier = byPath.get(change.path);
    const status = earlier?.status === "added" && change.status === "modified" ? "added" : change.status;
    byPath.set(change.path, {
      ...change,
      status,
      added: change.added + (earlier?.added ?? 0),
      removed: change.removed + (earlier?.removed ?? 0),
    });
  }
  return [...byPath.values()];
}
