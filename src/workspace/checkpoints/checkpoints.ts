import fs from "node:fs";
import path from "node:path";
import { codeOf, ExitStatus, UserError } from "../../base/errors.ts";
import { Blobs, MissingBlob, randomName } from "./blobs.ts";
import type { Change, ChangeSet, Unsaved } from "./changes.ts";
import { describeChange, type FileChange, type FileDiff, isFolderChange, notable, type Side } from "./describe.ts";
import { destinationOf } from "./paths.ts";
import { Pauses } from "./pauses.ts";
import { type Ending, Recorder } from "./recorder.ts";
import { applyChanges } from "./restore.ts";
import type { Budget } from "./snapshot.ts";
import { Store } from "./store.ts";

export interface CheckpointOptions {
  cwd: string;
  /** `<agentDir>/belay`. It is never part of a checkpoint, nor are the sessions and credentials beside it. */
  stateDir: string;
  /** Other absolute paths that undo must leave alone, such as a session file kept in the workspace. */
  exclude?: readonly string[];
  budget?: Budget;
}

export interface Recording {
  /** Usable at once: a recording that never finishes can be reverted too. */
  readonly id: string;
  /** Call before a file tool writes. It covers the file even if that is ignored or outside the workspace. */
  include(absolutePath: string): void;
  /** Says that the run writes nothing until `resume` or `include`. A file that is changed meanwhile is someone else's. */
  pause(): void;
  resume(): void;
  /**
   * Undefined if nothing changed. Pass `ranCommands: false` when only included files can have been written: what
   * else has changed is then known to be someone else's work.
   */
  finish(options?: { ranCommands?: boolean }): Promise<ChangeSummary | undefined>;
}

export interface ChangeSummary {
  id: string;
  files: FileChange[];
  /** How many more files changed than are listed. */
  omitted: number;
  unsaved: Unsaved[];
}

export interface Restoration {
  restored: string[];
  /** Changed by someone else since, and left as they are. */
  kept: string[];
  unsaved: Unsaved[];
}

/** Met when the workspace is `/`. Their files are not data, and some never end. */
const KERNEL_FOLDERS = ["/proc", "/sys", "/dev"];
const MAX_LISTED_FILES = 200;
const MAX_LISTED_UNSAVED = 50;

/** Records what a run does to a workspace, and takes it back. Paths in results are relative to the workspace. */
export class Checkpoints {
  readonly #options: CheckpointOptions;
  readonly #store: Store;

  constructor(options: CheckpointOptions) {
    this.#options = options;
    this.#store = new Store(path.join(options.stateDir, "checkpoints"));
  }

  async begin(): Promise<Recording> {
    const id = `${Date.now().toString(36)}-${randomName()}`;
    const recorder = this.#recorder();
    const blobs = new Blobs(this.#store.path(await this.#explained(() => recorder.start(id))));
    const included = new Set<string>();
    const pauses = new Pauses();
    const stopPulse = recorder.keepAlive(id);
    return {
      id,
      pause: () => pauses.begin(),
      resume: () => pauses.end(),
      include(file: string): void {
        pauses.end();
        try {
          recorder.include(id, blobs, file, included, pauses);
        } finally {
          blobs.close();
        }
      },
      finish: ({ ranCommands = true } = {}) =>
        this.#explained(async () => {
          stopPulse();
          return this.#summarize(id, await this.#load(id, { seal: true, ending: { ranCommands, pauses } }));
        }),
    };
  }

  /** A recording that never finished is compared with the workspace as it is now. */
  revert(id: string): Promise<Restoration> {
    return this.#apply(id, (changes) =>
      changes.map(({ path, before, after }) => ({ path, before: after, after: before })),
    );
  }

  reapply(id: string): Promise<Restoration> {
    return this.#apply(id, (changes) => changes);
  }

  /** Makes the changes of a checkpoint in another folder, of which this workspace is a copy, within its recording. */
  applyTo(id: string, folder: string, recording: Recording): Promise<Restoration> {
    const root = fs.realpathSync.native(folder);
    const select = (changes: Change[]): Change[] => {
      const inside = changes.filter((change) => !path.isAbsolute(change.path));
      for (const change of inside) recording.include(path.join(root, change.path));
      return inside;
    };
    return this.#apply(id, select, root);
  }

  /** The combined effect of checkpoints, given oldest first. */
  diff(ids: readonly string[]): Promise<FileDiff[]> {
    return this.#explained(async () => {
      const spans = new Map<string, { path: string; before: Side; after: Side }>();
      for (const id of ids) {
        const blobs = new Blobs(this.#store.path(id));
        for (const { path, before, after } of (await this.#load(id, { seal: false })).changes) {
          spans.set(path, {
            path,
            before: spans.get(path)?.before ?? { state: before, blobs },
            after: { state: after, blobs },
          });
        }
      }
      const diffs: FileDiff[] = [];
      const sorted = [...spans.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
      for (const span of notable(sorted, (one) =>
        isFolderChange({ before: one.before.state, after: one.after.state }),
      )) {
        const diff = await describeChange(span.path, span.before, span.after);
        if (diff) diffs.push(diff);
      }
      return diffs;
    });
  }

  #apply(id: string, select: (changes: Change[]) => Change[], root?: string): Promise<Restoration> {
    return this.#explained(async () => {
      const { changes, unsaved, later } = await this.#load(id, { seal: true });
      const blobs = new Blobs(this.#store.path(id));
      const names = (list: Change[]): string[] => notable(list, isFolderChange).map((one) => one.path.toWellFormed());
      try {
        const { restored, kept, failed } = await applyChanges(root ?? this.#recorder().root, select(changes), blobs);
        return {
          restored: names(restored),
          kept: [...names(kept), ...later],
          unsaved: shorten([...failed, ...unsaved]),
        };
      } finally {
        blobs.close();
      }
    });
  }

  async #load(id: string, { seal, ending }: { seal: boolean; ending?: Ending }): Promise<ChangeSet> {
    // An id comes from a session file, which anyone may have written.
    if (!/^[a-z0-9]+-[a-z0-9]+$/.test(id)) throw new MissingBlob(`${id} is not an id`);
    const recorder = this.#recorder();
    const result = this.#store.read(id, "result");
    const root = (result ?? this.#store.read(id, "start"))?.root;
    if (root && root !== recorder.root) {
      throw new UserError(`That checkpoint was taken in ${root}. Run Belay there to use it.`, ExitStatus.failed);
    }
    if (result) return result;
    const found = await recorder.compare(id, ending);
    if (seal) recorder.seal(id, found);
    return found;
  }

  async #summarize(id: string, { changes, unsaved }: ChangeSet): Promise<ChangeSummary | undefined> {
    if (changes.length === 0 && unsaved.length === 0) return undefined;
    const blobs = new Blobs(this.#store.path(id));
    const listed = notable(changes, isFolderChange);
    const files: FileChange[] = [];
    for (const { path, before, after } of listed.slice(0, MAX_LISTED_FILES)) {
      const diff = await describeChange(path, { state: before, blobs }, { state: after, blobs });
      if (diff) files.push({ path: diff.path, status: diff.status, added: diff.added, removed: diff.removed });
    }
    return { id, files, omitted: Math.max(0, listed.length - MAX_LISTED_FILES), unsaved: shorten(unsaved) };
  }

  #recorder(): Recorder {
    const { cwd, stateDir, exclude = [], budget } = this.#options;
    const own = [stateDir, path.join(stateDir, "../sessions"), path.join(stateDir, "../auth.json"), ...exclude];
    const excluded = [...own, ...KERNEL_FOLDERS].map((file) => destinationOf(path.resolve(file)));
    return new Recorder(this.#store, destinationOf(path.resolve(cwd)), excluded, budget);
  }

  async #explained<T>(action: () => Promise<T>): Promise<T> {
    try {
      return await action();
    } catch (error) {
      if (error instanceof MissingBlob) throw new UserError(PRUNED, ExitStatus.failed);
      if (!codeOf(error)) throw error;
      const advice = `Check that the workspace exists and that ${this.#store.path("")} is writable and has room.`;
      throw new UserError(`A checkpoint failed (${(error as Error).message}). ${advice}`, ExitStatus.failed);
    }
  }
}

const PRUNED =
  "That checkpoint is no longer stored: it was pruned, or taken on another machine. No file was changed. " +
  "Use version control to go back that far.";

function shorten(unsaved: Unsaved[]): Unsaved[] {
  const listed = unsaved.slice(0, MAX_LISTED_UNSAVED).map((one) => ({ ...one, path: one.path.toWellFormed() }));
  const rest = unsaved.length - listed.length;
  return rest > 0 ? [...listed, { path: `${rest} more`, reason: "not listed" }] : listed;
}
