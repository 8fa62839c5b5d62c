import fs from "node:fs";
import path from "node:path";
import { codeOf } from "../base/errors.ts";
import { ancestorsOf, isWithin } from "../base/paths.ts";
import { statsAt } from "../base/stats.ts";
import { namesIn, nativePath } from "../base/stray-bytes.ts";
import { SYSTEM } from "../platform/system.ts";

/** What is at `file` itself, or undefined if nothing is. */
export function statsOf(file: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(nativePath(file), { throwIfNoEntry: false });
  } catch (error) {
    if (["ENOTDIR", "ELOOP", "ENAMETOOLONG"].includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

/** A run may have taken the owner's rights away. Gives `target` these and opens the way to it, for as long as `action` runs. */
export function whileOpen<T>(target: string, rights: "read" | "write" | "enter", action: () => T): T {
  const bits = { read: 4, write: 3, enter: 1 }[rights];
  const closed: [string, number][] = [];
  try {
    for (const one of isDenied(target, bits) ? ancestorsOf(target).reverse() : []) {
      const [stats, needed] = [statsAt(one), (one === target ? bits : 1) << 6];
      if (!stats || !(stats.isDirectory() || (stats.isFile() && one === target && rights === "read"))) break;
      if (stats.uid !== process.getuid?.() || (stats.mode & needed) === needed) continue;
      fs.chmodSync(nativePath(one), stats.mode | needed);
      closed.unshift([one, stats.mode]);
    }
    return action();
  } finally {
    for (const [one, mode] of closed) fs.chmodSync(nativePath(one), mode);
  }
}

function isDenied(target: string, bits: number): boolean {
  try {
    fs.accessSync(nativePath(target), bits);
    return false;
  } catch (error) {
    return codeOf(error) === "EACCES";
  }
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
