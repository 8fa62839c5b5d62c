import { messageOf } from "../../base/errors.ts";
import { shortId } from "../../base/ids.ts";
import { fieldsOf } from "../../base/schema.ts";
import { within } from "../../base/sleep.ts";
import type { Checkpoints } from "../../checkpoints/checkpoints.ts";
import type { Recording, Sealing } from "../../checkpoints/recording.ts";
import type { SnapshotWatch } from "../../checkpoints/snapshot-watch.ts";
import type { Reach } from "../../checkpoints/store.ts";
import { stateDirOf } from "../../config/folders.ts";
import type { SessionManager } from "../../history/session-manager.ts";
import type { Owner } from "../../processes/owner.ts";
import { CHANGES_ENTRY, type Changes, type FileChange } from "../../protocol/changes.ts";

/** A walk that takes longer after a command goes on beside the next request. */
const WALK_WAIT_MS = 50;

/** Stored before a prompt's first write, so that a run which is killed can be undone too. */
export const CHECKPOINT_ENTRY = "belay.checkpoint";
export interface CheckpointData {
  id: string;
  /** The leaf before the prompt, to which undo goes back. */
  before: string | null;
  /** What to call a step that no prompt began. */
  label?: string;
}

/** What a `CHANGES_ENTRY` holds. A later one with the same id replaces it. */
export interface ChangesData extends Changes {
  id: string;
  /** Why the checkpoint is missing or incomplete. */
  failure?: string;
}

export async function openCheckpoints(history: SessionManager, agentDir: string): Promise<Checkpoints> {
  const { Checkpoints } = await import("../../checkpoints/checkpoints.ts");
  const file = history.getSessionFile();
  return new Checkpoints({
    cwd: history.getCwd(),
    stateDir: stateDirOf(agentDir),
    exclude: file ? [file, `${file}.owner`] : [],
  });
}

/** Starts a checkpoint of the prompt that follows the entry `before`. */
export async function beginRecording(
  history: SessionManager,
  agentDir: string,
  before: string | null,
  label?: string,
): Promise<Recording> {
  const checkpoints = await openCheckpoints(history, agentDir);
  const idOfLast = (type: string): unknown => fieldsOf(history.lastCustomEntry(type)?.data).id;
  const last = idOfLast(CHECKPOINT_ENTRY);
  // That one may be pruned or from another folder, which is no reason to leave this prompt unrecorded.
  if (last && last !== idOfLast(CHANGES_ENTRY)) await checkpoints.sealIfKilled(String(last)).catch(() => {});
  const recording = await checkpoints.begin();
  history.appendCustomEntry(CHECKPOINT_ENTRY, { id: recording.id, before, label } satisfies CheckpointData);
  return recording;
}

export async function finishRecording(
  history: SessionManager,
  recording: Recording,
  { failure, ...sealing }: Sealing & { failure?: string } = {},
): Promise<Changes> {
  const changes = await recording.finish(sealing);
  history.appendCustomEntry(CHANGES_ENTRY, { id: recording.id, ...changes, failure } satisfies ChangesData);
  return changes;
}

export function isEmpty({ files, unsaved, generated, movedGit }: Changes): boolean {
  return files.length + unsaved.length === 0 && !generated && !movedGit;
}

interface PromptRecord extends Omit<CheckpointData, "id"> {
  recording?: Promise<Recording | undefined>;
  /** What is writing its journal, once a confined command has run. */
  journal?: CommandWatcher["owner"];
  snapshots?: SnapshotWatch;
  /** Whether a process outlived the last command that snapshots watched. */
  hasJobs?: boolean;
  failure?: string;
}

/** A prompt that has ended, while its recording goes on for the processes that it left. */
interface Outlived {
  prompt: PromptRecord;
  recording: Recording;
}

/** What can be known about the commands of a session. */
export interface CommandWatcher {
  /** Whether confined commands can be given a journal here. */
  isJournaled(): Promise<boolean>;
  owner: Pick<Owner, "record" | "stopRecording">;
  /** Whether nothing that a command started is alive. */
  isQuiet(): Promise<boolean>;
  places(): Reach & { roots: string[]; caches: string[] };
}

export interface UndoRecorderNeeds {
  history: SessionManager;
  agentDir: string;
  isOff(): boolean;
  isAttended(): boolean;
  /** A child that works while its parent is idle counts as a prompt. */
  hasChildren(): boolean;
  watcher(): CommandWatcher;
  warn(message: string): void;
}

/** Records what each prompt does to the workspace. One that only reads costs nothing. */
export class UndoRecorder {
  private prompt: PromptRecord | undefined;
  private outlived: Outlived | undefined;
  /** Noted as prompts begin, since no session is attended while it closes. */
  private wasAttended = false;
  private unjournaledCommands = 0;
  private steps: Promise<unknown> = Promise.resolve();
  private runChanges: Changes[] = [];
  private readonly needs: UndoRecorderNeeds;

  constructor(needs: UndoRecorderNeeds) {
    this.needs = needs;
  }

  /** Work that `carriesOn` from the last prompt, after a pause or a slow command, is undone together with it. */
  async beginPrompt(carriesOn = false, label?: string): Promise<void> {
    await this.endPrompt();
    const { history, isAttended } = this.needs;
    this.wasAttended ||= isAttended();
    this.prompt = { before: carriesOn ? beforeLastPrompt(history) : history.getLeafId(), label };
  }

  /** What the run's prompts changed, together. Never rejects. */
  async endRun(): Promise<Changes | undefined> {
    await this.endPrompt();
    const all = this.runChanges.splice(0);
    return all.length > 0 ? together(all) : undefined;
  }

  /**
   * Counts what has been written since the last prompt ended as that prompt's work. Call it when a job has succeeded,
   * which shows that it was a slow command and no server. Never rejects.
   */
  includeJobs(): Promise<unknown> {
    return this.withOutlived(async ({ prompt, recording }) => {
      if (prompt.hasJobs) await prompt.snapshots?.sinceLastCommand(true);
      await this.finish(prompt, recording);
    });
  }

  /** Stops following the last prompt's processes. Call it before anything else is recorded or moved. Never rejects. */
  leaveJobs(): Promise<unknown> {
    // What a server writes may be the work of a person who uses it.
    if (!this.wasAttended) void this.includeJobs();
    return this.withOutlived(async ({ prompt, recording }) => {
      await prompt.journal?.stopRecording();
      recording.close();
    });
  }

  /** Runs something that may write anywhere: under a journal if it is confined and there is one, else between snapshots. */
  async duringCommand<T>(isConfined: boolean, command: () => Promise<T>): Promise<T> {
    const prompt = this.current();
    const recording = prompt && (await this.recording(prompt));
    if (!prompt || !recording) return command();
    const watcher = this.needs.watcher();
    if (isConfined && (await watcher.isJournaled())) {
      if (!prompt.journal) watcher.owner.record(recording.target(watcher.places()));
      prompt.journal = watcher.owner;
      return command();
    }
    await this.inTurn(prompt, async () => {
      if (this.unjournaledCommands++ > 0) return;
      const { top, secret } = watcher.places();
      prompt.snapshots = await recording.snapshots({ top, secret });
      await prompt.snapshots.beforeCommand(prompt.hasJobs === true);
    });
    try {
      return await command();
    } finally {
      const hasJobs = !(await watcher.isQuiet());
      const walk = this.inTurn(prompt, async () => {
        if (--this.unjournaledCommands > 0 || prompt !== this.prompt) return;
        prompt.hasJobs = hasJobs;
        await prompt.snapshots?.afterCommand();
      });
      await within(walk, WALK_WAIT_MS);
    }
  }

  /** Runs something that saves each file itself. It gets no recording where undo is off or has failed. */
  async duringWrites<T>(write: (recording: Recording | undefined) => Promise<T>): Promise<T> {
    const prompt = this.current();
    return write(prompt && (await this.recording(prompt)));
  }

  /** Call before Belay itself writes a file. */
  async include(file: string): Promise<void> {
    const prompt = this.current();
    if (prompt)
      await this.recording(prompt)
        .then((recording) => recording?.include(file))
        .catch(this.giveUp(prompt));
  }

  /** Call when a tool and the hooks on its result are done, since a formatter's work is the run's too. */
  async settle(): Promise<void> {
    const { prompt } = this;
    const recording = await prompt?.recording;
    if (!prompt || !recording || recording.isSettled) return;
    // By the next turn of the event loop, a parallel call has written the file that it has just included.
    await new Promise(setImmediate).then(() => recording.settle()).catch(this.giveUp(prompt));
  }

  private current(): PromptRecord | undefined {
    const { history, isOff, hasChildren } = this.needs;
    if (isOff()) return undefined;
    if (hasChildren()) this.prompt ??= { before: history.getLeafId() };
    return this.prompt;
  }

  /** Resolves once no snapshot is under way, so that the caller may write. */
  private async recording(prompt: PromptRecord): Promise<Recording | undefined> {
    const { history, agentDir } = this.needs;
    prompt.recording ??= this.leaveJobs()
      .then(() => beginRecording(history, agentDir, prompt.before, prompt.label))
      .catch(this.giveUp(prompt));
    await this.steps;
    return prompt.recording;
  }

  /** Snapshots and the finishing of recordings happen one at a time. */
  private inTurn<T>(prompt: PromptRecord, step: () => Promise<T>): Promise<T | undefined> {
    const result = this.steps.then(step).catch(this.giveUp(prompt));
    this.steps = result;
    return result;
  }

  private withOutlived(step: (outlived: Outlived) => Promise<unknown>): Promise<unknown> {
    this.steps = this.steps.then(() => {
      const { outlived } = this;
      this.outlived = undefined;
      return outlived && step(outlived).catch(this.giveUp(outlived.prompt));
    });
    return this.steps;
  }

  private async endPrompt(): Promise<void> {
    const { prompt } = this;
    this.prompt = undefined;
    if (!prompt?.recording) return;
    const { history } = this.needs;
    const recording = await prompt.recording;
    await this.inTurn(prompt, async () => {
      if (this.unjournaledCommands > 0) await prompt.snapshots?.afterCommand();
      else if (prompt.hasJobs) await prompt.snapshots?.sinceLastCommand(true);
    });
    const changes = recording && (await this.inTurn(prompt, () => this.finish(prompt, recording)));
    if (changes && !isEmpty(changes)) this.runChanges.push(changes);
    if (changes) return;
    try {
      const id = recording?.id ?? `failed-${shortId()}`;
      if (!recording)
        history.appendCustomEntry(CHECKPOINT_ENTRY, { id, before: prompt.before } satisfies CheckpointData);
      history.appendCustomEntry(CHANGES_ENTRY, {
        id,
        files: [],
        unsaved: [],
        failure: prompt.failure,
      } satisfies ChangesData);
    } catch {
      // The history cannot be written either, which the run reports.
    }
  }

  private async finish(prompt: PromptRecord, recording: Recording): Promise<Changes> {
    const { history, watcher } = this.needs;
    const journal = await prompt.journal?.stopRecording({ onlyIfQuiet: true });
    if (journal?.problem) this.giveUp(prompt)(journal.problem);
    const goesOn = journal?.goesOn || (prompt.hasJobs && !(await watcher().isQuiet()));
    if (goesOn) this.outlived = { prompt, recording };
    const mayBeUsers = goesOn && this.wasAttended;
    return finishRecording(history, recording, { failure: prompt.failure, goesOn, mayBeUsers });
  }

  private giveUp(prompt: PromptRecord): (error: unknown) => undefined {
    return (error) => {
      if (!prompt.failure) this.needs.warn(`Saving failed, so this prompt cannot be fully undone: ${messageOf(error)}`);
      prompt.failure ??= messageOf(error);
    };
  }
}

function beforeLastPrompt(history: SessionManager): string | null {
  for (const entry of history.recentBranch("message")) if (entry.message.role === "user") return entry.parentId;
  return history.getLeafId();
}

/** The changes of several checkpoints as one. */
export function together(all: Changes[]): Changes {
  const byPath = new Map<string, FileChange>();
  for (const change of all.flatMap(({ files }) => files)) {
    const earlier = byPath.get(change.path);
    const status = earlier?.status === "added" && change.status === "modified" ? "added" : change.status;
    byPath.set(change.path, {
      ...change,
      status,
      added: change.added + (earlier?.added ?? 0),
      removed: change.removed + (earlier?.removed ?? 0),
    });
  }
  const parts = all.flatMap(({ generated }) => generated ?? []);
  const count = parts.reduce((sum, part) => sum + part.count, 0);
  return {
    files: [...byPath.values()],
    unsaved: all.flatMap(({ unsaved }) => unsaved),
    ...(count > 0 && { generated: { count, names: [...new Set(parts.flatMap(({ names }) => names))] } }),
  };
}
