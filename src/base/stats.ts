import fs from "node:fs";
import path from "node:path";
import { nativePath } from "./stray-bytes.ts";

/** What is at `target` itself. Undefined also where a folder above is a file, or closed to us. */
export function statsAt(target: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(nativePath(target), { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Whether `folder` is a folder that is reached without passing through a link. */
export function isRealFolder(folder: string, known?: Set<string>): boolean {
  const parent = path.dirname(folder);
  if (parent === folder || known?.has(folder)) return true;
  const isReal = isRealFolder(parent, known) && statsAt(folder)?.isDirectory() === true;
  if (isReal) known?.add(folder);
  return isReal;
}

/** File times move in ticks, on old file systems of two seconds. A second change within one leaves no trace. */
export function changedInThisTick({ ctimeMs }: fs.Stats, now: number = Date.now()): boolean {
  return Math.abs(now - ctimeMs) <= (ctimeMs % 1000 === 0 ? 2000 : 20);
}
