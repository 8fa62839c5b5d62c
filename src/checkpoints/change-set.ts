import path from "node:path";
import { isRealFolder, statsAt } from "../base/stats.ts";
import { stampFrom } from "../journal/entries.ts";
import type { Blobs } from "./blobs.ts";
import { byPath, type Change, type Unsaved } from "./change.ts";
import { generatedNamer, isRebuildable } from "./generated.ts";
import { type GitMove, separateGit } from "./git-moves.ts";
import { pacer } from "./pacer.ts";
import { isSpelledSo, nameIn, whileOpen } from "./paths.ts";
import { capture, glanceAt, inPlace, isSame, MAX_FILE_BYTES, NOT_REGULAR, type State } from "./state.ts";
import { type LogEntry, type Trail, trailsIn } from "./trails.ts";

const PARTIAL = "what the prompt did to it before someone else changed it";

export interface ChangeSet {
  /** Each folder comes before its content. */
  changes: Change[];
  /** What may have changed too, of which nothing is stored. */
  unsaved: Unsaved[];
  git?: GitMove[];
  /** The branch that was checked out at the end. */
  branch?: string;
  /** Files that were someone else's, in a checkpoint of the first release. */
  later?: string[];
}

export interface Comparison {
  root: string;
  blobs: Blobs;
  log: LogEntry[];
  /** The last moment at which the run can have written. */
  endedBy: number;
  /** No snapshot was needed. */
  isJournaled: boolean;
}

/** Compares what the log says was there with what is there now. The content of source is stored, for diffs. */
export async function findChanges({ root, blobs, log, endedBy, isJournaled }: Comparison): Promise<ChangeSet> {
  const { rest, git } = separateGit(root, trailsIn(log), blobs, isJournaled);
  const generatedNameOf = generatedNamer(root);
  const realFolders = new Set<string>();

  function changeOf(file: string, { before, stamps, left, doubt, isOneWay }: Trail): Change | undefined {
    // What the run made and removed again, or only tried to make, may be someone else's by now.
    if (!before && left === null) return undefined;
    const found = isRealFolder(path.dirname(file), realFolders) ? statsAt(file) : undefined;
    // Where case does not count, a file that was renamed only in its case still answers to its old name.
    const stats = found && left === null && !isSpelledSo(root, file) ? undefined : found;
    const stamp = stampFrom(stats);
    const isOthers = left === undefined ? !stats?.isDirectory() && (stats?.ctimeMs ?? 0) > endedBy : left !== stamp;
    if (left === stamps[0] && !doubt && (isOthers || before?.kind === "unsaved")) return undefined;

    const isFolder =
      stats?.isDirectory() ?? (before?.kind === "folder" || (before?.kind === "unsaved" && before.isFolder));
    const generated = generatedNameOf(file, isFolder);
    // Copying what an install or a build has made would double its cost. An undo keeps what it replaces.
    const isBulk = generated?.endsWith("/") === true;
    const isRead = stats && !isBulk && stats.size <= MAX_FILE_BYTES;
    const read = (): State | undefined => stats && whileOpen(file, "read", () => capture(file, stats, blobs));
    let after = isRead ? read() : stats && glanceAt(file, stats);
    if (before?.kind === "file" && before.content) before.content = blobs.keep(before.content);
    if (before?.kind === "file" && before.saved && isBulk) before.isKnownByTime = true;
    // Sockets and pipes hold no data.
    if ([before, after].every((state) => !state || (state.kind === "unsaved" && state.reason === NOT_REGULAR)))
      return undefined;
    if (isSame(before, after, blobs)) {
      if (!stats || !after || isRead || isSame(before, inPlace(file, stats), blobs)) return undefined;
      after = { ...after, ...read() };
    }
    return { path: nameIn(root, file), before, after, generated, doubt: isOthers ? "other" : doubt, isOneWay };
  }

  const changes: Change[] = [];
  const pace = pacer();
  const unsaved = new Map<string, Unsaved>();
  for (const [file, trail] of rest) {
    const change = whileOpen(path.dirname(file), "enter", () => changeOf(file, trail));
    if (change) changes.push(change);
    if (trail.isPartial && !isRebuildable(generatedNameOf(file, false)))
      unsaved.set(file, { path: nameIn(root, file), reason: PARTIAL });
    if (pace.isDue()) await pace.rest();
  }
  for (const entry of log) {
    if ("gap" in entry) unsaved.set(entry.gap, { path: ".", reason: entry.gap });
    if ("skipped" in entry) unsaved.set(entry.file, { path: nameIn(root, entry.file), reason: entry.skipped });
  }
  return { changes: changes.sort(byPath), unsaved: [...unsaved.values()], git };
}
