import fs from "node:fs";
import { nativePath } from "./stray-bytes.ts";

/** What is at `target` itself. Undefined also where a folder above is a file, or closed to us. */
export function statsAt(target: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(nativePath(target), { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** File times move in ticks, on old file systems of two seconds. A second change within one leaves no trace. */
export function changedInThisTick({ ctimeMs }: fs.Stats, now: number = Date.now()): boolean {
  return Math.abs(now - ctimeMs) <= (ctimeMs % 1000 === 0 ? 2000 : 20);
}
