import fs from "node:fs";
import path from "node:path";
import { codeOf, messageOf } from "../base/errors.ts";
import { ancestorsOf, destinationOf } from "../base/paths.ts";
import { isRealFolder } from "../base/stats.ts";
import { namesIn, nativePath } from "../base/stray-bytes.ts";
import type { Fate } from "../journal/journal.ts";
import { giveTraits, type Traits, traitsOf } from "../journal/traits.ts";
import { heritable } from "../platform/attributes.ts";
import type { Blobs } from "./blobs.ts";
import type { Change, Unsaved } from "./change.ts";
import { inodeOf } from "./findings.ts";
import { pacer } from "./pacer.ts";
import { statsOf, whileOpen } from "./paths.ts";
import { needsRoom, setOf } from "./plan.ts";
import type { FileState, State } from "./state.ts";

/** Always the same, so that a second attempt clears what a killed one left. */
const DRAFT_NAME = ".belay-undo.tmp";

export interface Restorer {
  root: string;
  blobs: Blobs;
  /** Keeps what is about to be replaced or removed, or throws. */
  save(file: string, fate: Fate): void;
}

export interface RestoreResult {
  restored: Change[];
  /** Folders that hold something of someone else's, and paths that now lead through a link. */
  kept: Change[];
  failed: Unsaved[];
}

/** Takes each path from its `before` state, which it must be in, to its `after` state. */
export async function restore(changes: Change[], { root, blobs, save }: Restorer): Promise<RestoreResult> {
  const [restored, kept] = [new Set<Change>(), new Set<Change>()];
  const failed: Unsaved[] = [];
  const failedSets = new Set<string>();
  const pace = pacer();

  async function forEach(list: Change[], step: (file: string, change: Change) => boolean): Promise<void> {
    for (const change of list) {
      if (pace.isDue()) await pace.rest();
      if (kept.has(change) || failedSets.has(setOf(change))) continue;
      try {
        const file = path.resolve(root, change.path);
        (whileOpen(path.dirname(file), "write", () => step(file, change)) ? restored : kept).add(change);
      } catch (error) {
        restored.delete(change);
        failedSets.add(setOf(change));
        failed.push({ path: change.path, reason: `cannot be written (${codeOf(error) ?? messageOf(error)})` });
      }
    }
  }

  function remove(file: string): boolean {
    if (!isRealFolder(path.dirname(file))) return false;
    const stats = statsOf(file);
    if (stats?.isDirectory() && whileOpen(file, "read", () => namesIn(file)).length > 0) return false;
    save(file, "remove");
    if (stats) (stats.isDirectory() ? fs.rmdirSync : fs.unlinkSync)(nativePath(file));
    return true;
  }

  function write(file: string, { after: state }: Change): boolean {
    const folder = path.dirname(file);
    if (!statsOf(folder) && destinationOf(folder) === folder && !isUnderFile(folder))
      fs.mkdirSync(nativePath(folder), { recursive: true });
    if (!state || !isRealFolder(folder)) return false;
    const current = statsOf(file);
    // The file's other names changed with it, and go back with it.
    const isShared = state.kind === "file" && current?.isFile() && current.nlink > 1 && current.ino === inodeOf(state);
    save(file, isShared ? "write" : "remove");
    if (state.kind === "folder") {
      if (!current) fs.mkdirSync(nativePath(file), state.mode | 0o700);
      if (state.traits) giveTraits(file, state.traits);
      fs.chmodSync(nativePath(file), state.mode);
    } else if (state.kind === "file" && isShared) {
      fs.chmodSync(nativePath(file), 0o600);
      fill(file, state, blobs, "w", state.traits);
    } else {
      replace(file, state, blobs);
    }
    return true;
  }

  const written = changes.filter((change) => change.after);
  const places = new Set(written.map((change) => setOf(change).toLowerCase()));
  const isInTheWay = (change: Change): boolean =>
    ancestorsOf(setOf(change).toLowerCase()).some((one) => places.has(one));
  const removed = changes.filter(needsRoom).reverse();
  await forEach(removed.filter(isInTheWay), remove);
  await forEach(written, write);
  // What the run made goes only once all that it destroyed is back.
  if (failed.length === 0)
    await forEach(
      removed.filter((change) => !isInTheWay(change)),
      remove,
    );
  const among = (set: Set<Change>): Change[] => changes.filter((change) => set.has(change));
  return { restored: among(restored).filter((change) => !kept.has(change)), kept: among(kept), failed };
}

const isUnderFile = (folder: string): boolean =>
  ancestorsOf(folder).some((one) => statsOf(one)?.isDirectory() === false);

function fill(file: string, state: FileState, blobs: Blobs, flag: "w" | "wx", traits: Traits | undefined): void {
  const [target, saved] = [nativePath(file), path.resolve(blobs.folder, state.saved ?? "")];
  const copyFlags = fs.constants.COPYFILE_FICLONE | (flag === "wx" ? fs.constants.COPYFILE_EXCL : 0);
  if (state.content) fs.writeFileSync(target, blobs.get(state.content), { flag, mode: 0o600 });
  else whileOpen(saved, "read", () => fs.copyFileSync(nativePath(saved), target, copyFlags));
  // Attributes can be set only on a file that can be written.
  if (!(state.mode & 0o200)) fs.chmodSync(target, 0o600);
  if (traits) giveTraits(file, traits);
  fs.chmodSync(target, state.mode);
  // Source gets a new time, or a build would take its products for current.
  if (state.isKnownByTime && state.mtimeMs !== undefined) fs.utimesSync(target, new Date(), state.mtimeMs / 1000);
}

/** A rename replaces a link instead of following it, and leaves no half-written file. */
function replace(file: string, state: State, blobs: Blobs): void {
  const draft = path.join(path.dirname(file), DRAFT_NAME);
  const traits = state.traits ?? inheritedTraits(file);
  if (statsOf(draft)) fs.unlinkSync(nativePath(draft));
  try {
    if (state.kind === "file") fill(draft, state, blobs, "wx", traits);
    if (state.kind === "link") {
      fs.symlinkSync(nativePath(state.target), nativePath(draft));
      if (traits) giveTraits(draft, traits);
    }
    fs.renameSync(nativePath(draft), nativePath(file));
  } catch (error) {
    fs.rmSync(nativePath(draft), { force: true });
    throw error;
  }
}

/** Where none were saved, a file keeps what a write in place would leave it. What root makes is its folder's owner's. */
function inheritedTraits(file: string): Traits | undefined {
  const stats = statsOf(file);
  const folder = process.getuid?.() === 0 ? statsOf(path.dirname(file)) : undefined;
  if (!stats?.isFile()) return folder && { uid: folder.uid, gid: folder.gid };
  const { attributes, ...owner } = traitsOf(file, stats);
  return { ...owner, attributes: attributes && heritable(attributes) };
}
