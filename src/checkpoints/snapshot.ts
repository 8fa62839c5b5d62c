import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { codeOf } from "../base/errors.ts";
import { isDotfile } from "../base/home.ts";
import { destinationOf, isWithin } from "../base/paths.ts";
import { namesIn } from "../base/stray-bytes.ts";
import type { Blobs } from "./blobs.ts";
import { isRebuildable } from "./generated.ts";
import { IgnoreRules, type Originals } from "./ignore-rules.ts";
import { pacer } from "./pacer.ts";
import { statsOf } from "./paths.ts";
import {
  capture,
  changeStampOf,
  HIDDEN_IN_HOME,
  type Listing,
  MEGABYTE,
  modeOf,
  readListing,
  type State,
  settledStamp,
  type UnsavedState,
  unsaved,
  writeListing,
} from "./state.ts";

/** How much a snapshot may hold. Large files have their own share, so that they cannot crowd out source code. */
export interface SnapshotLimits {
  entries: number;
  smallBytes: number;
  largeBytes: number;
}

const PROJECT_BUDGET: SnapshotLimits = { entries: 200_000, smallBytes: 512 * MEGABYTE, largeBytes: 256 * MEGABYTE };
/** For the home folder and what lies above it, for all nested `.git` folders together, and for all ignored ones. */
const MODEST_BUDGET: SnapshotLimits = { entries: 20_000, smallBytes: 64 * MEGABYTE, largeBytes: 64 * MEGABYTE };
const LARGE_FILE_BYTES = MEGABYTE;
const TIME_LIMIT_MS = 20_000;
/** How many entries of an unsaved folder are looked at, nearest first, to notice that it changed. */
const SAMPLED_ENTRIES = 300;
export const OVER_BUDGET = "past the size limit of a checkpoint";

export interface SnapshotOptions {
  root: string;
  blobs: Blobs;
  /** Paths that are treated as absent. */
  exclude: readonly string[];
  /** An earlier snapshot in `blobs`. What has not changed since is neither read nor stored again. */
  earlier: State | undefined;
  /** Cover exactly the folders that `earlier` covers, whatever the ignore rules now say, and charge only for what is new. */
  isClosing: boolean;
  budget?: SnapshotLimits;
  originals?: Originals;
}

interface Scope {
  /** Absent inside a `.git`. */
  rules: IgnoreRules | undefined;
  budget: SnapshotLimits;
}

/** Stores the tree at `root`. `bytes` is the size of the files that it was charged for. */
export async function takeSnapshot(
  options: SnapshotOptions,
): Promise<{ tree: State; bytes: number; skipped: string[] }> {
  const walk = new Walk(options);
  return { tree: await walk.run(), bytes: walk.bytes, skipped: walk.skipped };
}

class Walk {
  bytes = 0;
  /** The folders that were past the budget. Changes deep inside them go unnoticed. */
  readonly skipped: string[] = [];
  readonly #options: SnapshotOptions;
  readonly #excluded: Set<string>;
  readonly #home = destinationOf(os.homedir());
  readonly #deadline = Date.now() + TIME_LIMIT_MS;
  readonly #gitScope: Scope = { rules: undefined, budget: { ...MODEST_BUDGET } };
  readonly #ignoredBudget = { ...MODEST_BUDGET };
  readonly #pace = pacer();

  constructor(options: SnapshotOptions) {
    this.#options = options;
    this.#excluded = new Set(options.exclude);
  }

  run(): Promise<State> {
    const { root, earlier, budget = isWithin(this.#home, root) ? MODEST_BUDGET : PROJECT_BUDGET } = this.#options;
    const rules = IgnoreRules.above(root, this.#options.originals);
    return this.#folder(root, fs.statSync(root), earlier, { rules, budget: { ...budget } });
  }

  async #folder(folder: string, stats: fs.Stats, earlier: State | undefined, outer: Scope): Promise<State> {
    const { blobs, isClosing } = this.#options;
    const known = earlier?.kind === "folder" ? earlier : undefined;
    const before = readListing(known, blobs);
    const stamp = settledStamp(stats);
    const hasSameNames = stamp !== undefined && stamp === known?.stamp;
    const prefix = path.join(folder, path.sep);
    let found: [name: string, stats: fs.Stats | undefined][];
    try {
      const names = hasSameNames ? [...before.keys()] : namesIn(folder);
      const charge = isClosing ? Math.max(0, names.length - before.size) : names.length;
      const isLate = !known && Date.now() > this.#deadline;
      if (isLate || charge > outer.budget.entries) {
        this.skipped.push(folder);
        return unsaved(stats, OVER_BUDGET);
      }
      outer.budget.entries -= charge;
      found = names.map((name) => [name, this.#excluded.has(prefix + name) ? undefined : statsOf(prefix + name)]);
    } catch (error) {
      return unsaved(stats, `unreadable (${codeOf(error)})`);
    }

    const scope = {
      ...outer,
      rules: outer.rules?.within(
        folder,
        found.map(([name]) => name),
      ),
    };
    const listing: Listing = new Map();
    // Files go first: when the budget runs out, what is nearest the root has been saved.
    for (const [name, child] of found) {
      if (!child || child.isDirectory()) continue;
      listing.set(
        name,
        this.#offLimits(folder, name, child) ?? this.#file(prefix + name, child, before.get(name), scope),
      );
      if (this.#pace.isDue()) await this.#pace.rest();
    }
    for (const [name, child] of found) {
      if (!child?.isDirectory()) continue;
      const [inner, old] = [prefix + name, before.get(name)];
      const way = this.#offLimits(folder, name, child) ?? this.#wayInto(inner, child, old, scope);
      listing.set(name, "budget" in way ? await this.#folder(inner, child, old, way) : way);
    }

    if (known && isUnchanged(before, listing)) {
      return hasSameNames ? known : { ...known, mode: modeOf(stats), stamp };
    }
    return { kind: "folder", mode: modeOf(stats), stamp, listing: writeListing(listing, blobs) };
  }

  #file(file: string, stats: fs.Stats, earlier: State | undefined, { rules, budget }: Scope): State {
    const { blobs, isClosing } = this.#options;
    const stamp = changeStampOf(stats);
    const isKnown = earlier?.kind === "file" && earlier.stamp === stamp;
    if (isClosing && (isKnown || (earlier?.kind === "unsaved" && earlier.stamp === stamp))) return earlier;
    const share = stats.size > LARGE_FILE_BYTES ? "largeBytes" : "smallBytes";
    if (!(isClosing && earlier?.kind === "file")) {
      if (share === "largeBytes" && rules?.ignores(file, false)) return unsaved(stats, "ignored");
      if (stats.size > budget[share] || (!earlier && Date.now() > this.#deadline)) return unsaved(stats, OVER_BUDGET);
    }
    const state = isKnown ? earlier : capture(file, stats, blobs, earlier);
    if (state.kind === "file") {
      budget[share] -= stats.size;
      this.bytes += stats.size;
    }
    return state;
  }

  /** The user's repository is never read, nor the places in the home folder where programs keep credentials. */
  #offLimits(folder: string, name: string, stats: fs.Stats): UnsavedState | undefined {
    if (name === ".git" && folder === this.#options.root) return { ...unsaved(stats, "git's own data"), stamp: 0 };
    if (folder !== this.#home || !(isDotfile(name) || name === "AppData")) return undefined;
    return { ...unsaved(stats, HIDDEN_IN_HOME), ...(stats.isDirectory() && { stamp: 0 }) };
  }

  /** The scope in which to walk a folder, or what stands for it if it is passed over. */
  #wayInto(folder: string, stats: fs.Stats, earlier: State | undefined, outer: Scope): Scope | UnsavedState {
    const scope = path.basename(folder) === ".git" ? this.#gitScope : outer;
    if (this.#options.isClosing && earlier?.kind === "folder") return scope;
    const stays = this.#options.isClosing && earlier?.kind === "unsaved" && earlier.isFolder;
    if (stays && earlier.reason !== "ignored") return unsaved(stats, earlier.reason);
    if (!stays && !outer.rules?.ignores(folder, true)) return scope;
    const sampled = sample(folder, stats);
    // A small one, such as data/, holds what neither git nor a build can bring back.
    const isSmall = sampled.entries < Math.min(SAMPLED_ENTRIES, this.#ignoredBudget.entries);
    if (isSmall && !stays && !isRebuildable(`${folder}/`)) return { ...scope, budget: this.#ignoredBudget };
    return { ...unsaved(stats, "ignored"), ...sampled };
  }
}

function isUnchanged(before: Listing, now: Listing): boolean {
  if (before.size !== now.size) return false;
  for (const [name, state] of now) {
    const earlier = before.get(name);
    if (state !== earlier && JSON.stringify(state) !== JSON.stringify(earlier)) return false;
  }
  return true;
}

function sample(root: string, stats: fs.Stats): { stamp: number; entries: number } {
  let sum = changeStampOf(stats);
  let left = SAMPLED_ENTRIES;
  const folders = [root];
  for (const folder of folders) {
    if (left === 0) break;
    try {
      for (const name of namesIn(folder).slice(0, left)) {
        left--;
        const stats = statsOf(folder + path.sep + name);
        if (stats) sum += changeStampOf(stats) % 1e9;
        if (stats?.isDirectory()) folders.push(folder + path.sep + name);
      }
    } catch {
      // What cannot be listed gives no sign of change.
    }
  }
  return { stamp: sum, entries: SAMPLED_ENTRIES - left };
}
