import path from "node:path";
import type { StructuredPatchHunk } from "diff";
import { decodeText } from "../../base/text.ts";
import type { Blobs } from "./blobs.ts";
import type { Change } from "./changes.ts";
import { gitFolderOf } from "./paths.ts";
import { MEGABYTE, type State } from "./state.ts";

export interface FileChange {
  path: string;
  status: "added" | "modified" | "deleted";
  /** Lines. */
  added: number;
  removed: number;
}

export interface FileDiff extends FileChange {
  /** A unified diff, or a sentence where lines cannot tell the change. */
  patch: string;
}

/** One side of a change, with the store that holds its content. */
export interface Side {
  state: State | undefined;
  blobs: Blobs;
}

const MAX_TEXT_BYTES = 2 * MEGABYTE;
/** Finding the shortest diff takes time that grows with the square of this. */
const MAX_EDITED_LINES = 1500;

/** The changes worth naming: a `.git` stands for all that is in it, and a folder is implied by its content. */
export function notable<T extends { path: string }>(changes: T[], isFolderOnly: (change: T) => boolean): T[] {
  const visible = changes.filter((change) => (gitFolderOf(change.path) ?? change.path) === change.path);
  const parents = new Set(visible.map((change) => path.dirname(change.path)));
  return visible.filter((change) => !(isFolderOnly(change) && parents.has(change.path)));
}

export const isFolderChange = ({ before, after }: Pick<Change, "before" | "after">): boolean =>
  (before?.kind ?? "folder") === "folder" && (after?.kind ?? "folder") === "folder";

/** Undefined if the two sides are the same. */
export async function describeChange(name: string, before: Side, after: Side): Promise<FileDiff | undefined> {
  const [oldBytes, newBytes] = [bytesOf(before), bytesOf(after)];
  const [oldForm, newForm] = [formOf(before.state), formOf(after.state)];
  const hasSameBytes = oldBytes !== undefined && newBytes?.equals(oldBytes) === true;
  if (hasSameBytes && oldForm === newForm) return undefined;

  const status = !before.state ? "added" : after.state ? "modified" : "deleted";
  const change: FileChange = { path: name.toWellFormed(), status, added: 0, removed: 0 };
  const [oldName, newName] = [before.state ? `a/${name}` : "/dev/null", after.state ? `b/${name}` : "/dev/null"];
  const note = oldForm !== newForm && (hasSameBytes || status === "modified") ? `Was ${oldForm}, now ${newForm}\n` : "";
  if (hasSameBytes) return { ...change, patch: note };
  if (!isText(oldBytes) || !isText(newBytes)) {
    return { ...change, patch: `${note}Binary or large files ${oldName} and ${newName} differ\n` };
  }

  const { structuredPatch, formatPatch, FILE_HEADERS_ONLY } = await import("diff");
  const [oldText, newText] = [decodeText(oldBytes), decodeText(newBytes)];
  const options = { context: 3, maxEditLength: MAX_EDITED_LINES };
  const shortest = oldText && newText && structuredPatch(oldName, newName, oldText, newText, "", "", options);
  const hunks = shortest ? shortest.hunks : [wholeFileHunk(oldText, newText)];
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const patch = { oldFileName: oldName, newFileName: newName, oldHeader: undefined, newHeader: undefined, hunks };
  return {
    ...change,
    added: lines.filter((line) => line.startsWith("+")).length,
    removed: lines.filter((line) => line.startsWith("-")).length,
    patch: note + formatPatch(patch, FILE_HEADERS_ONLY),
  };
}

function wholeFileHunk(oldText: string, newText: string): StructuredPatchHunk {
  const split = (text: string): string[] => (text ? text.replace(/\n$/, "").split("\n") : []);
  const mark = (sign: string, text: string): string[] => [
    ...split(text).map((line) => sign + line),
    ...(text && !text.endsWith("\n") ? ["\\ No newline at end of file"] : []),
  ];
  const lines = [...mark("-", oldText), ...mark("+", newText)];
  return { oldStart: 1, oldLines: split(oldText).length, newStart: 1, newLines: split(newText).length, lines };
}

function bytesOf({ state, blobs }: Side): Buffer | undefined {
  if (state?.kind === "unsaved") return undefined;
  if (state?.kind !== "file") return Buffer.from(state?.kind === "link" ? `${state.target}\n` : "");
  try {
    return blobs.get(state.content);
  } finally {
    blobs.close();
  }
}

function formOf(state: State | undefined): string {
  if (!state) return "absent";
  if (state.kind === "unsaved") return state.reason;
  return state.kind === "link" ? "a link" : `a ${state.kind} with mode ${state.mode.toString(8)}`;
}

const isText = (bytes: Buffer | undefined): bytes is Buffer =>
  bytes !== undefined && bytes.length <= MAX_TEXT_BYTES && !bytes.includes(0);
