import fs from "node:fs";
import path from "node:path";
import { parseJson } from "../../base/schema.ts";
import { Blobs, MissingBlob, randomName } from "./blobs.ts";
import { type ChangeSet, findChanges, type Included } from "./changes.ts";
import { pacer } from "./pacer.ts";
import { destinationOf, gitFolderOf, statsOf } from "./paths.ts";
import type { Pauses } from "./pauses.ts";
import { type Budget, takeSnapshot } from "./snapshot.ts";
import { captureIfPresent, MEGABYTE, type State } from "./state.ts";
import type { Store } from "./store.ts";

/** A baseline only grows. Once it holds this much beyond twice the workspace, a fresh one replaces it. */
const BASELINE_SLACK_BYTES = 128 * MEGABYTE;
const INCLUDED_LOG = "included.jsonl";
/** Rewritten while a run lives, so that its time tells when a killed run ended. */
const PULSE = "pulse";
const PULSE_MS = 2000;
/** Room for missed beats, and for a command that outlives Belay by a moment. */
const PULSE_GRACE_MS = 10_000;

/** What a run that reaches its end knows about itself. */
export interface Ending {
  ranCommands: boolean;
  pauses: Pauses;
}

type IncludedLine = Included & { file: string };

/** Writes the checkpoints of one workspace. All that it knows is on disk, so any process can finish a recording. */
export class Recorder {
  readonly root: string;
  readonly #store: Store;
  readonly #exclude: string[];
  readonly #budget: Budget | undefined;
  readonly #headItem: string;

  constructor(store: Store, root: string, exclude: string[], budget?: Budget) {
    this.root = root;
    this.#store = store;
    this.#exclude = exclude;
    this.#budget = budget;
    // Two workspaces with one hash would only take turns in the cache.
    const hash = Buffer.from(root).reduce((sum, byte) => (Math.imul(sum, 31) + byte) >>> 0, 0);
    this.#headItem = `head-${hash.toString(36)}`;
  }

  /** Saves the workspace as it is, and returns the baseline that holds it. */
  async start(id: string): Promise<string> {
    const head = this.#store.read(this.#headItem, "head");
    if (head?.root === this.root && head.stored < 2 * head.live + BASELINE_SLACK_BYTES) {
      try {
        fs.utimesSync(this.#store.path(head.baseline), new Date(), new Date());
        return await this.#startIn(id, head.baseline, head.tree);
      } catch {
        // The baseline was pruned or damaged. Any other failure shows again below.
      }
    }
    const baseline = `baseline-${randomName()}`;
    this.#store.create(baseline);
    return this.#startIn(id, baseline, undefined);
  }

  /** Shows that the run is alive until the returned function is called. */
  keepAlive(id: string): () => void {
    // A missed beat only makes undo more careful.
    const beat = (): void => fs.writeFile(this.#store.path(id, PULSE), "1", { mode: 0o600 }, () => {});
    const timer = setInterval(beat, PULSE_MS).unref();
    return () => clearInterval(timer);
  }

  /** Saves what a write to `target` would change: the file, and the folders that are missing above it. */
  include(id: string, blobs: Blobs, target: string, seen: Set<string>, pauses: Pauses): void {
    let file = destinationOf(target);
    const isUsers = pauses.sawChangeOf(file);
    if (isUsers) seen.delete(file);
    while (!seen.has(file) && !gitFolderOf(path.relative(this.root, file))) {
      const line: IncludedLine = { file, state: captureIfPresent(file, blobs), isUsers };
      fs.appendFileSync(this.#store.path(id, INCLUDED_LOG), `\n${JSON.stringify(line)}`, { mode: 0o600 });
      seen.add(file);
      if (!fs.existsSync(path.dirname(file))) file = path.dirname(file);
    }
  }

  /** What has changed since the recording began, with its content copied into the checkpoint's own item. */
  async compare(id: string, ending: Ending | undefined): Promise<ChangeSet> {
    const start = this.#store.read(id, "start");
    if (!start) throw new MissingBlob(`${id} has no start`);
    const ranCommands = ending?.ranCommands ?? true;
    const startedAt = fs.statSync(this.#store.path(id, "start.json")).mtimeMs;
    const lastAlive = statsOf(this.#store.path(id, PULSE))?.mtimeMs ?? startedAt;
    const blobs = new Blobs(this.#store.path(start.baseline));
    const own = new Blobs(this.#store.path(id));
    try {
      const found = findChanges({
        root: this.root,
        blobs,
        before: start.tree,
        after: ranCommands ? await this.#snapshot(blobs, start.tree, true) : start.tree,
        included: this.#readIncluded(id),
        ranCommands,
        startedAt,
        isOthers: (file) =>
          ending ? ending.pauses.sawChangeOf(file) : (statsOf(file)?.ctimeMs ?? 0) > lastAlive + PULSE_GRACE_MS,
      });
      const keep = (state: State | undefined): State | undefined =>
        state?.kind === "file" ? { ...state, content: own.put(blobs.get(state.content)) } : state;
      const pace = pacer();
      for (const change of found.changes) {
        Object.assign(change, { before: keep(change.before), after: keep(change.after) });
        if (pace.isDue()) await pace.rest();
      }
      this.#store.pruneIfDue(blobs.written + own.written);
      return found;
    } finally {
      blobs.close();
      own.close();
    }
  }

  /** Makes a comparison the checkpoint's final content. */
  seal(id: string, found: ChangeSet): void {
    this.#store.write(id, "result", { ...found, root: this.root });
    for (const file of ["start.json", INCLUDED_LOG, PULSE]) fs.rmSync(this.#store.path(id, file), { force: true });
  }

  async #startIn(id: string, baseline: string, earlier: State | undefined): Promise<string> {
    const blobs = new Blobs(this.#store.path(baseline));
    try {
      const tree = await this.#snapshot(blobs, earlier, false);
      this.#store.write(id, "start", { root: this.root, baseline, tree });
      if (blobs.written > 8 * MEGABYTE) this.#store.pruneIfDue(blobs.written);
      return baseline;
    } finally {
      blobs.close();
    }
  }

  async #snapshot(blobs: Blobs, earlier: State | undefined, isClosing: boolean): Promise<State> {
    const { root } = this;
    const options = { root, blobs, earlier, isClosing, exclude: this.#exclude, budget: this.#budget };
    const { tree, bytes } = await takeSnapshot(options);
    if (tree === earlier) return tree;
    const baseline = path.basename(blobs.folder);
    const latest = this.#store.read(this.#headItem, "head");
    const head = latest?.baseline === baseline ? latest : undefined;
    const stored = (head?.stored ?? 0) + blobs.written;
    this.#store.write(this.#headItem, "head", {
      root,
      baseline,
      tree,
      stored,
      live: isClosing ? (head?.live ?? 0) : bytes,
    });
    return tree;
  }

  #readIncluded(id: string): Map<string, Included> {
    const log = this.#store.path(id, INCLUDED_LOG);
    const lines = fs.existsSync(log) ? fs.readFileSync(log, "utf8").split("\n") : [];
    // A line that a kill cut short came before the write that it announces.
    const entries = lines.flatMap((line) => (parseJson(line) as IncludedLine | undefined) ?? []);
    return new Map(entries.map((line) => [line.file, line]));
  }
}
