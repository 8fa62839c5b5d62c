import fs from "node:fs";
import path from "node:path";
import { shortId } from "../base/ids.ts";
import { destinationOf, isWithin } from "../base/paths.ts";
import { parseJson } from "../base/schema.ts";
import { nativePath } from "../base/stray-bytes.ts";
import { draftOf, isDraft } from "../base/write-file.ts";
import { worktreeAround } from "../git/layout.ts";
import { headOf } from "../git/refs.ts";
import { type JournalTarget, LOG_NAME } from "../journal/entries.ts";
import { type Fate, Journal } from "../journal/journal.ts";
import type { Changes } from "../protocol/changes.ts";
import type { Subject } from "./baseline.ts";
import { Blobs } from "./blobs.ts";
import type { Change } from "./change.ts";
import { type ChangeSet, findChanges } from "./change-set.ts";
import { summarize } from "./describe.ts";
import { statsOf } from "./paths.ts";
import type { SnapshotWatch } from "./snapshot-watch.ts";
import { isSame, type State, sizeOf } from "./state.ts";
import { PULSE, type Reach, type Start } from "./store.ts";
import { type LogEntry, readLog } from "./trails.ts";

/** Room for missed beats, and for a command that outlives Belay by a moment. */
const PULSE_GRACE_MS = 10_000;
/** The first release's log of what file tools wrote. */
const INCLUDED_LOG = "included.jsonl";

export interface Sealing {
  /** It keeps its log until `close`, and can be sealed again with what has been added by then. */
  goesOn?: boolean;
  /** What was added since the last seal may be the work of a server that someone uses. */
  mayBeUsers?: boolean;
}

/** What a run does to the files. All that undo needs is on disk, so any process can finish a recording. */
export class Recording {
  /** Usable at once: a recording that never finishes can be reverted too. */
  readonly id: string;
  readonly #subject: Subject;
  readonly #folder: string;
  readonly #journal: Journal;
  readonly #start: Start;
  #watch: Promise<SnapshotWatch> | undefined;

  constructor(subject: Subject, id: string, start: Start) {
    this.id = id;
    this.#subject = subject;
    this.#folder = destinationOf(subject.store.path(id));
    this.#journal = new Journal({ folder: this.#folder });
    this.#start = { startedAt: fs.statSync(subject.store.path(id, "start.json")).mtimeMs, ...start };
  }

  static begin(subject: Subject): Recording {
    const id = `${Date.now().toString(36)}-${shortId()}`;
    const start = { root: subject.root };
    subject.store.write(id, "start", start);
    return new Recording(subject, id, start);
  }

  /** Where a journal is to record what commands do to the workspace and to other `roots`, but not to `caches`. */
  target({ roots = [], caches = [] }: { roots?: string[]; caches?: string[] } = {}): JournalTarget {
    const { root, exclude } = this.#subject;
    const except = [...exclude, ...caches].filter((place) => !isWithin(root, place));
    return { folder: this.#folder, roots: [root, ...roots], except };
  }

  /** Call before Belay itself writes a file. It saves the file, wherever that is, and notes the folders missing above it. */
  include(target: string): void {
    let file = destinationOf(target);
    for (const one of [file, draftOf(file)]) this.#journal.save(one, "write");
    for (file = path.dirname(file); !fs.existsSync(file); file = path.dirname(file)) this.#journal.save(file, "write");
  }

  /** Saves one path itself, even a link, before it is changed. */
  save(file: string, fate: Fate): void {
    this.#journal.save(file, fate);
  }

  get isSettled(): boolean {
    return this.#journal.isSettled;
  }

  /** Call once the included files are written. Any later change to them is someone else's. */
  settle(): void {
    this.#journal.settle();
  }

  /** For commands that no journal watches. Only the first call's `reach` counts. */
  snapshots(reach: Reach | undefined = this.#start.reach): Promise<SnapshotWatch> {
    const start = { ...this.#start, reach };
    this.#watch ??= import("./snapshot-watch.ts").then(
      ({ SnapshotWatch }) => new SnapshotWatch(this.#subject, this.id, start),
    );
    return this.#watch;
  }

  /** The last moment at which a run of another process can have written. */
  get deadBy(): number {
    const signs = [PULSE, "start.json", LOG_NAME].map((file) => statsOf(path.join(this.#folder, file))?.mtimeMs ?? 0);
    return Math.max(...signs) + PULSE_GRACE_MS;
  }

  finish(sealing?: Sealing): Promise<Changes> {
    return this.#subject.store.explaining(async () => {
      this.settle();
      return summarize(await this.seal(Infinity, sealing), new Blobs(this.#folder));
    });
  }

  /** Makes what has changed by now the checkpoint's final content. */
  async seal(endedBy: number = this.deadBy, { goesOn, mayBeUsers }: Sealing = {}): Promise<ChangeSet> {
    const { root, store } = this.#subject;
    const all = await this.compare(endedBy);
    // A kill can come between the writing of a draft and its renaming.
    const drafts = all.changes.filter((change) => !change.before && isDraft(change.path));
    for (const draft of drafts) fs.rmSync(nativePath(path.resolve(root, draft.path)), { force: true });
    const changes = all.changes.filter((change) => !drafts.includes(change));
    const sealed = mayBeUsers ? store.read(this.id, "result") : undefined;
    if (sealed) doubtAllSince(sealed.changes, changes, new Blobs(this.#folder));
    const found = { ...all, changes, branch: headOf(worktreeAround(root) ?? root)?.branch };
    store.write(this.id, "result", { ...found, root });
    const bytesOf = (state: State | undefined): number =>
      state?.kind === "file" && (state.content ?? state.saved) ? sizeOf(state) : 0;
    if (changes.length > 1000)
      store.write(
        this.id,
        "size",
        changes.reduce((sum, one) => sum + bytesOf(one.before) + bytesOf(one.after), 0),
      );
    if (!goesOn) this.close();
    store.pruneIfDue();
    return found;
  }

  /** Deletes what only a recording that is not sealed needs. */
  close(): void {
    for (const name of ["start.json", LOG_NAME, INCLUDED_LOG, PULSE]) {
      const file = path.join(this.#folder, name);
      if (fs.existsSync(file)) fs.unlinkSync(file);
    }
  }

  /** What has changed since the recording began, with its content in the checkpoint's own item. */
  async compare(endedBy: number = this.deadBy): Promise<ChangeSet> {
    const { root, store } = this.#subject;
    const { baseline, tree } = store.read(this.id, "start") ?? {};
    const unfinished = tree ? await (await this.snapshots()).findSince(tree, "either") : [];
    // When they were made is not known, only when the run ended.
    const undated = unfinished.map((entry) => ({ ...entry, left: undefined }));
    const [early, late] = this.#readIncluded();
    const log = [...early, ...readLog(this.#folder), ...undated, ...late];
    const blobs = new Blobs(this.#folder, baseline && store.path(baseline));
    return findChanges({ root, log, endedBy, blobs, isJournaled: !baseline });
  }

  /** Those that outrank the snapshot, and those that it outranks. */
  #readIncluded(): [LogEntry[], LogEntry[]] {
    const log = path.join(this.#folder, INCLUDED_LOG);
    type Line = { file: string; state?: State; isFirst?: boolean; isUsers?: boolean };
    const lines = fs.existsSync(log) ? fs.readFileSync(log, "utf8").split("\n") : [];
    const latest = new Map(
      lines.flatMap((line) => (parseJson(line) as Line | undefined) ?? []).map((one) => [one.file, one]),
    );
    const those = (isEarly: boolean): LogEntry[] =>
      [...latest.values()].flatMap((one) =>
        Boolean(one.isFirst || one.isUsers) === isEarly ? { file: one.file, found: one.state ?? null } : [],
      );
    return [those(true), those(false)];
  }
}

function doubtAllSince(earlier: Change[], changes: Change[], blobs: Blobs): void {
  const known = new Map(earlier.map((change) => [change.path, change]));
  for (const change of changes) {
    const first = known.get(change.path);
    const isAsItWas = first && first.doubt !== "other" && isSame(first.after, change.after, blobs);
    if (!isAsItWas) change.doubt = "other";
  }
}
