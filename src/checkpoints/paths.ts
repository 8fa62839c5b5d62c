import fs from "node:fs";
import path from "node:path";
import { codeOf } from "../base/errors.ts";
import { isWithin } from "../base/paths.ts";
import { namesIn, nativePath } from "../base/stray-bytes.ts";
import { SYSTEM } from "../platform/system.ts";

/** What is at `file` itself, or undefined if nothing is. */
export function statsOf(file: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(nativePath(file), { throwIfNoEntry: false });
  } catch (error) {
    if (["ENOTDIR", "ELOOP"].includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

/** Whether `folder` is a folder that is reached without passing through a link. */
export function isRealFolder(folder: string, known?: Set<string>): boolean {
  const parent = path.dirname(folder);
  if (parent === folder || known?.has(folder)) return true;
  const isReal = isRealFolder(parent, known) && statsOf(folder)?.isDirectory() === true;
  if (isReal) known?.add(folder);
  return isReal;
}

/** Whether the folders from `root` down list `file` in just this letter case. It must exist. */
export function isSpelledSo(root: string, file: string): boolean {
  if (!SYSTEM.ignoresCase || file === root || !isWithin(file, root)) return true;
  const folder = path.dirname(file);
  return isSpelledSo(root, folder) && namesIn(folder).includes(path.basename(file));
}

/** How a checkpoint names an absolute path: relative to the workspace if it lies inside. */
export const nameIn = (root: string, file: string): string =>
  isWithin(file, root) ? path.relative(root, file) || "." : file;

/** A link's target, turned to the folder `to` if it is an absolute path into `from`. */
export const rebased = (target: string, from: string, to: string): string =>
  isWithin(target, from) ? to + target.slice(from.length) : target;

/** The `.git` that a path is or lies in. */
export function gitFolderOf(file: string): string | undefined {
  const names = file.split(path.sep);
  const index = names.indexOf(".git");
  return index < 0 ? undefined : names.slice(0, index + 1).join(path.sep);
}
