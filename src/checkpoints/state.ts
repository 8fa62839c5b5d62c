import fs from "node:fs";
import path from "node:path";
import { codeOf } from "../base/errors.ts";
import { changedInThisTick } from "../base/stats.ts";
import { linkTarget, nativePath } from "../base/stray-bytes.ts";
import { type Stamp, stampFrom } from "../journal/entries.ts";
import type { Traits } from "../journal/traits.ts";
import type { Address, Blobs } from "./blobs.ts";
import { statsOf, whileOpen } from "./paths.ts";

/** The content is at `content` in a pack, or in the file `saved`, or nowhere. */
export interface FileState {
  kind: "file";
  mode: number;
  content?: Address;
  saved?: string;
  inode?: number;
  size?: number;
  mtimeMs?: number;
  /** It is too large or too unimportant to read, so its size and time stand for its content, and are restored with it. */
  isKnownByTime?: boolean;
  /** While this is what `settledStamp` gives, the content has not changed. Without it, the content must be read. */
  stamp?: number;
}

interface FolderState {
  kind: "folder";
  mode: number;
  stamp?: number;
  /** Absent when only the folder itself is meant. */
  listing?: Address;
}

/** Something that is there, but whose content is not stored. Its stamp tells whether it changed. */
export interface UnsavedState {
  kind: "unsaved";
  reason: string;
  stamp: number;
  isFolder: boolean;
  /** How many of a folder's entries were looked at. */
  entries?: number;
}

/** What is at a path. `undefined` stands for nothing. A snapshot notes the journal's stamp as `mark`. */
export type State = (FileState | FolderState | UnsavedState | { kind: "link"; target: string }) & {
  mark?: Stamp;
  traits?: Traits;
};

export const MEGABYTE = 1024 * 1024;
export const HIDDEN_IN_HOME = "hidden in the home folder";
export const NOT_REGULAR = "not a regular file";
export const MAX_FILE_BYTES = 32 * MEGABYTE;

export const modeOf = (stats: fs.Stats): number => stats.mode & 0o7777;

/**
 * Any write moves the change time, which no program can set back. The other terms guard against file systems where it
 * is coarse; their weights are irrational so that changes cannot cancel out.
 */
export const changeStampOf = (stats: fs.Stats): number =>
  stats.ctimeMs + stats.mtimeMs / Math.PI + stats.size * Math.E + (stats.ino % 2 ** 32) * Math.SQRT2;

/** Undefined while a further write could leave the stamp as it is. */
export const settledStamp = (stats: fs.Stats): number | undefined =>
  changedInThisTick(stats) ? undefined : changeStampOf(stats);

export function unsaved(stats: fs.Stats, reason: string): UnsavedState & State {
  return {
    kind: "unsaved",
    reason,
    stamp: changeStampOf(stats),
    isFolder: stats.isDirectory(),
    mark: stampFrom(stats),
  };
}

/** Neither follows a link nor waits on a pipe, should one have just taken the file's place. */
function readContent(file: string): Buffer {
  const descriptor = fs.openSync(nativePath(file), fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
  try {
    return fs.readFileSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** What is at `file`, without reading a file's content or looking inside a folder. */
export function glanceAt(file: string, stats: fs.Stats): State {
  const mode = modeOf(stats);
  if (stats.isDirectory()) return { kind: "folder", mode };
  if (stats.isSymbolicLink()) return { kind: "link", target: linkTarget(file) };
  if (!stats.isFile()) return unsaved(stats, NOT_REGULAR);
  return { kind: "file", mode, size: stats.size, mtimeMs: stats.mtimeMs, isKnownByTime: true };
}

/** Stores what is at `file`, without looking inside a folder. Content equal to that of `earlier` is shared with it. */
export function capture(file: string, stats: fs.Stats, blobs: Blobs, earlier?: State): State {
  if (stats.size > MAX_FILE_BYTES) return unsaved(stats, `too large (over ${MAX_FILE_BYTES / MEGABYTE} MB)`);
  const [stamp, mark] = [settledStamp(stats), stampFrom(stats)];
  let bytes: Buffer;
  try {
    if (!stats.isFile()) return { ...glanceAt(file, stats), mark };
    bytes = readContent(file);
  } catch (error) {
    return unsaved(stats, `unreadable (${codeOf(error)})`);
  }
  const shared = earlier?.kind === "file" && contentOf(earlier, blobs)?.equals(bytes) ? earlier.content : undefined;
  return { kind: "file", mode: modeOf(stats), stamp, mark, content: shared ?? blobs.put(bytes) };
}

export const sizeOf = (state: FileState): number => state.size ?? Number(state.content?.split(":")[2]);

/** Undefined for anything but a file whose content is stored and small enough to read. */
export function contentOf(state: State | undefined, blobs: Blobs): Buffer | undefined {
  if (state?.kind !== "file" || sizeOf(state) > MAX_FILE_BYTES) return undefined;
  if (state.content) return blobs.get(state.content);
  const file = state.saved && path.resolve(blobs.folder, state.saved);
  return file ? whileOpen(file, "read", () => statsOf(file) && readContent(file)) : undefined;
}

/** Whether two states are the same to a user. What is inside a folder does not count. */
export function isSame(a: State | undefined, b: State | undefined, blobs: Blobs): boolean {
  if (a?.kind === "file" && b?.kind === "file") {
    if (a.mode !== b.mode || sizeOf(a) !== sizeOf(b)) return false;
    if (a.content && a.content === b.content) return true;
    // Setting a time rounds it to microseconds.
    const isTimed = a.isKnownByTime || b.isKnownByTime;
    if (isTimed && !(Math.abs(Number(a.mtimeMs) - Number(b.mtimeMs)) < 0.01)) return false;
    // Archives give every version of a file the same time, so content still counts where there is any.
    const first = (b.content ?? b.saved) ? contentOf(a, blobs) : undefined;
    const second = first && contentOf(b, blobs);
    return first && second ? first.equals(second) : isTimed === true;
  }
  if (a?.kind === "folder" && b?.kind === "folder") return a.mode === b.mode;
  if (a?.kind === "link" && b?.kind === "link") return a.target === b.target;
  if (a?.kind === "unsaved" && b?.kind === "unsaved") return a.stamp === b.stamp;
  return a === b;
}

/** What is at `file` now, as a state whose content is that very file. */
export function inPlace(file: string, stats: fs.Stats): State {
  const state = glanceAt(file, stats);
  return state.kind === "file" ? { ...state, saved: file, isKnownByTime: stats.size > MAX_FILE_BYTES } : state;
}

/** A state from the item `item`, in the form that reads its content from the store as a whole. */
export function storedIn(item: string, state: State | undefined): State | undefined {
  if (state?.kind !== "file") return state;
  const inItem = (name: string | undefined): string | undefined => name && `${item}/${name}`;
  return { ...state, content: inItem(state.content), saved: inItem(state.saved) };
}

export type Listing = Map<string, State>;

export function readListing(state: State | undefined, blobs: Blobs): Listing {
  return new Map(state?.kind === "folder" && state.listing ? JSON.parse(blobs.get(state.listing).toString()) : []);
}

export const writeListing = (listing: Listing, blobs: Blobs): Address =>
  blobs.put(Buffer.from(JSON.stringify([...listing])));
