// Decides what a move of the files may do, without changing any.
import fs from "node:fs";
import path from "node:path";
import { isWithin } from "../base/paths.ts";
import { bytesAt } from "../base/peek.ts";
import { isRealFolder } from "../base/stats.ts";
import { namesIn, nativePath } from "../base/stray-bytes.ts";
import { isIntact, type SavedFile } from "../journal/entries.ts";
import { programsByOpenFile } from "../platform/linux/proc.ts";
import type { UndoChoices } from "../protocol/changes.ts";
import type { Blobs } from "./blobs.ts";
import type { Change, Unsaved } from "./change.ts";
import { isRebuildable } from "./generated.ts";
import { pacer } from "./pacer.ts";
import { gitFolderOf, statsOf, whileOpen } from "./paths.ts";
import { changeStampOf, inPlace, isSame, MEGABYTE, type State, sizeOf } from "./state.ts";

/** `hasGap`: the run changed something, and what that was is not known. */
export type Choices = Pick<UndoChoices, "keep" | "force"> & { take?: string[] | "all"; hasGap?: boolean };

export interface Plan {
  /** Each `before` is what is there now. */
  pending: Change[];
  /** Someone else's by now, or in a set with something that is. */
  kept: Change[];
  /** What should come back and is not stored, and what waits for the user because of that. */
  blocked: Unsaved[];
  /** Deleted files that someone went on writing, as a server does to its log. Undeleted, they would hold the same. */
  grown: Set<State | undefined>;
}

export const LOG_ENDINGS: string[] = ["-wal", "-shm", "-journal"];
const DATABASE_LOG = /[-.](?:wal|shm|journal)$/;

/** Files that are of use only together: a repository, an ignored folder, or a database with its logs. */
export function setOf({ path: name, generated }: Pick<Change, "path" | "generated">): string {
  const submodules = /^.*?\.git\/modules(?=\/|$)/.exec(name)?.[0];
  if (submodules) return submodules;
  return generated?.endsWith("/") ? generated.slice(0, -1) : (gitFolderOf(name) ?? name.replace(DATABASE_LOG, ""));
}

/** A path that has arrived is passed over, so a move that was cut short can simply be repeated. */
export async function planMove(root: string, changes: Change[], blobs: Blobs, choices: Choices): Promise<Plan> {
  const realFolders = new Set<string>();
  const names = new Set(changes.map((change) => change.path));
  const isAmong = (file: string, chosen: Choices["take"] = []): boolean =>
    chosen === "all" || chosen.some((one) => isWithin(file, path.resolve(root, one)));
  // Where case does not count, a file that was renamed only in its case would seem to be back.
  const removed = new Set(changes.flatMap((change) => (change.after ? [] : [change.path.toLowerCase()])));

  /** Whether something that the run never saw belongs to the same set. */
  function hasStranger({ path: name }: Change, file: string, current: State | undefined): boolean {
    if (gitFolderOf(name))
      return current?.kind === "folder" && namesIn(file).some((child) => !names.has(path.join(name, child)));
    return (
      current?.kind === "file" &&
      ["-wal", "-journal"].some((log) => !names.has(name + log) && statsOf(file + log)?.size)
    );
  }

  const [open, kept, keptSets] = [[] as Change[], [] as Change[], new Set<string>()];
  function sort(change: Change, file: string): void {
    const stats = isRealFolder(path.dirname(file), realFolders) ? statsOf(file) : undefined;
    const current = stats && inPlace(file, stats);
    const holds = (state: State | undefined): boolean =>
      state?.kind === "unsaved"
        ? stats !== undefined && changeStampOf(stats) === state.stamp
        : isSame(state, current, blobs);
    const isTwin = change.after !== undefined && removed.has(change.path.toLowerCase());
    if (holds(change.after) && !isTwin) return;
    const isHalfway = isTwin ? holds(change.after) : !current && needsRoom(change) && change.after !== undefined;
    const isAsLeft =
      change.doubt !== "other" && (isHalfway || holds(change.before)) && !hasStranger(change, file, current);
    if (!isAmong(file, choices.keep) && (isAsLeft || isAmong(file, choices.take))) {
      open.push({ ...change, before: current });
      return;
    }
    kept.push(change);
    // In a folder of the user's own, such as data/, a text file stands alone.
    const isOwnFolder = change.generated?.endsWith("/") && !isRebuildable(change.generated);
    const standsAlone = isOwnFolder && bytesAt(file, MEGABYTE)?.includes(0) === false;
    if (!standsAlone) keptSets.add(setOf(change));
  }
  const pace = pacer();
  for (const change of changes) {
    if (pace.isDue()) await pace.rest();
    const file = path.resolve(root, change.path);
    whileOpen(path.dirname(file), "enter", () => sort(change, file));
  }
  const isKept = (change: Change): boolean => keptSets.has(setOf(change));
  const wanted = open.filter((change) => !isKept(change));
  const writers = writersOfSets(root, wanted);
  const grown: Plan["grown"] = new Set();
  const whyBlocked = (change: Change): string | undefined => {
    const writer = writers.get(setOf(change));
    return writer ? `${writer} has it open: stop that first` : whyLost(change.after, blobs, grown);
  };
  return { kept: [...kept, ...open.filter(isKept)], grown, ...withoutLosses(wanted, whyBlocked, choices) };
}

/** A program that has a database open would go on with the files that were replaced, and corrupt those that are back. */
function writersOfSets(root: string, changes: Change[]): Map<string, string> {
  const candidates = changes.filter(({ before, generated }) => before?.kind === "file" && !isRebuildable(generated));
  const writers = candidates.length > 0 ? programsByOpenFile() : new Map<string, string>();
  return new Map(
    candidates.flatMap((change) => {
      const file = path.resolve(root, change.path);
      const program = writers.get(file);
      return program && !isText(file) ? [[setOf(change), program]] : [];
    }),
  );
}

/** Goes by the start of the file. */
function isText(file: string): boolean {
  const [start, descriptor] = [Buffer.alloc(8192), fs.openSync(nativePath(file), "r")];
  try {
    return !start.subarray(0, fs.readSync(descriptor, start)).includes(0);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** A file or link is replaced in one step. Anything else must be removed first. */
export function needsRoom({ before, after }: Change): boolean {
  return before !== undefined && (!after || (before.kind === "folder") !== (after.kind === "folder"));
}

/** A new file may be all that is left of one that was lost, as an archive is. So after a loss nothing is removed. */
function withoutLosses(
  changes: Change[],
  whyBlocked: (change: Change) => string | undefined,
  { force, hasGap }: Choices,
): Omit<Plan, "kept" | "grown"> {
  const lost = new Map(
    changes.flatMap((change) => {
      const reason = whyBlocked(change);
      return reason ? [[change, reason] as const] : [];
    }),
  );
  const first = [...lost.keys()][0]?.path ?? (hasGap ? "an unknown change" : undefined);
  const lostSets = new Set([...lost.keys()].map(setOf));
  const waits = (change: Change): boolean =>
    !force && first !== undefined && (!change.after || lostSets.has(setOf(change)));
  const waiting = changes.filter((change) => !lost.has(change) && waits(change) && change.before?.kind !== "folder");
  return {
    pending: changes.filter((change) => !lost.has(change) && !waits(change)),
    blocked: [
      ...Array.from(lost, ([change, reason]) => ({ path: change.path, reason })),
      ...waiting.map((change) => ({ path: change.path, reason: `left, because ${first} cannot be restored` })),
    ],
  };
}

function whyLost(state: State | undefined, blobs: Blobs, grown: Plan["grown"]): string | undefined {
  if (state?.kind === "unsaved") return `not saved: ${state.reason}`;
  if (state?.kind !== "file" || state.content || path.isAbsolute(state.saved ?? "")) return undefined;
  if (isIntact(blobs.folder, state as SavedFile)) return undefined;
  const copy = state.saved ? statsOf(path.join(blobs.folder, state.saved)) : undefined;
  if (!copy || copy.size < sizeOf(state)) return "its saved copy is gone, or was cut short under another name";
  grown.add(state);
  return undefined;
}
