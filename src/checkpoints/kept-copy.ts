// A copy of the workspace that outlives its process, and whose changes are merged with those made meanwhile.
import fs from "node:fs";
import path from "node:path";
import { shortId } from "../base/ids.ts";
import { type Lock, tryLock } from "../base/lock.ts";
import { mergeTexts } from "../base/merge.ts";
import { entriesIn } from "../base/peek.ts";
import { fieldsOf, parseJson } from "../base/schema.ts";
import { makePrivateFolder, replaceFile } from "../base/write-file.ts";
import { startReaper } from "../platform/reaper.ts";
import type { Diff, UnsavedPath } from "../protocol/changes.ts";
import type { Change } from "./change.ts";
import { type CopyOptions, plainCopy, reopenedCopy, type Stamps } from "./copy.ts";
import { CopyChanges, IN_PLACE } from "./copy-changes.ts";
import { describe, isText } from "./describe.ts";
import { generatedNamer } from "./generated.ts";
import { statsOf } from "./paths.ts";
import type { Recording } from "./recording.ts";
import { restore } from "./restore.ts";
import { contentOf, inPlace, isSame, type State } from "./state.ts";

const OWN_REF = /(^|[\\/])\.git[\\/]refs[\\/](heads|tags|stash)\b/;

/** A change, with the state from which the worker started. */
type Proposal = Change & { base: State | undefined };

/**
 * Its holder has the copy in `work/`, the source as it was in `base/`, and `stamps.json`. `about.json` is written last
 * and removed first. One object at a time has a holder, by its lock.
 */
export class KeptCopy {
  readonly original: string;
  readonly folder: string;
  readonly label: string;
  readonly #holder: string;
  readonly #lock: Lock;
  /** The paths that each diff found touched. Finding them takes a walk of the whole copy. */
  readonly #touched = new WeakMap<Diff, string[]>();

  private constructor(holder: string, lock: Lock, original: string, label: string) {
    this.#holder = holder;
    this.#lock = lock;
    this.original = original;
    this.label = label;
    this.folder = path.join(holder, "work", path.basename(original));
  }

  static async make(shelf: string, original: string, label: string, options: CopyOptions): Promise<KeptCopy> {
    const holder = path.join(shelf, `${Date.now().toString(36)}-${shortId()}`);
    makePrivateFolder(shelf);
    const copy = new KeptCopy(holder, tryLock(holder) as Lock, original, label);
    try {
      // Keeps a copy that is no repository from passing for a part of one above it.
      fs.mkdirSync(path.join(holder, "work", ".git"), { recursive: true });
      const generatedNameOf = generatedNamer(original);
      const skips = (file: string, stats: fs.Stats): boolean => Boolean(generatedNameOf(file, stats.isDirectory()));
      const twin = { folder: path.join(holder, "base"), skips };
      const { stamps } = await plainCopy(original, copy.folder, { ...options, twin });
      replaceFile(path.join(holder, "stamps.json"), JSON.stringify([...stamps]));
      replaceFile(path.join(holder, "about.json"), JSON.stringify({ original, label }));
      return copy;
    } catch (error) {
      await copy.remove();
      throw error;
    }
  }

  /** Takes the copies of `original` that nobody has, oldest first. It clears away any that a crash left half made. */
  static takeLeft(shelf: string, original: string): KeptCopy[] {
    const holders = entriesIn(shelf).flatMap((entry) => (entry.isDirectory() ? path.join(shelf, entry.name) : []));
    return holders.sort().flatMap((holder) => {
      const lock = tryLock(holder);
      if ("heldBy" in lock) return [];
      const file = path.join(holder, "about.json");
      const about = statsOf(file) && fieldsOf(parseJson(fs.readFileSync(file, "utf8")));
      const copy = new KeptCopy(holder, lock, original, String(about?.label));
      if (about?.original === original) return copy;
      if (about) copy.release();
      else copy.remove().catch(() => {});
      return [];
    });
  }

  /** What the worker changed, and the original lacks. */
  async diff(): Promise<Diff & { hasCommits: boolean }> {
    const { proposals, touched } = this.#work();
    const changes = proposals.map((change) => ({ ...change, before: change.base }));
    const diff = {
      ...(await describe(changes, IN_PLACE, true)),
      hasCommits: touched.some((name) => OWN_REF.test(name)),
    };
    this.#touched.set(diff, touched);
    return diff;
  }

  /**
   * Makes every change that has no conflict and no objection, as a part of `recording`, and names the others. `shown`
   * is a diff since which nothing has worked in the copy.
   */
  async apply(
    recording: Recording | undefined,
    objectionTo: (file: string) => string | undefined,
    shown?: Diff,
  ): Promise<UnsavedPath[]> {
    const left: UnsavedPath[] = [];
    const changes = this.#work(shown && this.#touched.get(shown)).proposals.flatMap((change, index) => {
      const objection = objectionTo(path.join(this.original, change.path));
      const made = objection ? undefined : this.#merged(change, path.join(this.#holder, `merged-${index}`));
      if (!made) left.push({ path: change.path, reason: objection ?? "a conflict with a change made meanwhile" });
      return made ?? [];
    });
    const save: Recording["save"] = (file, fate) => recording?.save(file, fate);
    const { failed, kept } = await restore(changes, { root: this.original, blobs: IN_PLACE, save });
    recording?.settle();
    return [...left, ...kept.map(({ path }) => ({ path, reason: "a conflict with what is there now" })), ...failed];
  }

  /** Leaves it for `takeLeft`. */
  release(): void {
    this.#lock.release();
  }

  /** Another process deletes the files, and goes on with that if this one ends. */
  async remove(): Promise<void> {
    fs.rmSync(path.join(this.#holder, "about.json"), { force: true });
    this.release();
    await startReaper({ marker: "BELAY_COPY", mark: shortId(), folder: this.#holder }).reap();
  }

  #work(known?: string[]): { proposals: Proposal[]; touched: string[] } {
    const stamps: Stamps = new Map(JSON.parse(fs.readFileSync(path.join(this.#holder, "stamps.json"), "utf8")));
    const copy = reopenedCopy(this.original, this.folder, stamps);
    const { list, touched } = new CopyChanges(copy, known);
    const proposals = list.flatMap((change): Proposal | [] => {
      if (!copy.isOutdated(change.path)) return { ...change, base: change.before };
      const file = path.join(this.#holder, "base", change.path);
      const stats = statsOf(file);
      const base = stats && inPlace(file, stats);
      // It was touched in the copy, but changed only in the original.
      return base && isSame(base, change.after, IN_PLACE) ? [] : { ...change, base };
    });
    return { proposals, touched };
  }

  /** The change on top of what the original has now. A merged text is written to `draft`. */
  #merged(change: Proposal, draft: string): Change | undefined {
    const { base, before, after } = change;
    if (isSame(base, before, IN_PLACE)) return change;
    if (base?.kind !== "file" || before?.kind !== "file" || after?.kind !== "file") return undefined;
    const contents = [base, before, after].map((state) => contentOf(state, IN_PLACE));
    if (!contents.every(isText)) return undefined;
    // Latin-1 gives every byte back as it was.
    const [old = "", ours = "", theirs = ""] = contents.map((bytes) => bytes.toString("latin1"));
    const text = mergeTexts(old, ours, theirs);
    if (text === undefined) return undefined;
    fs.writeFileSync(draft, text, "latin1");
    const mode = after.mode === base.mode ? before.mode : after.mode;
    return { ...change, after: { kind: "file", mode, size: text.length, saved: draft } };
  }
}
