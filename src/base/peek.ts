// Looks at paths where a command may have left anything. None of these throws or waits.
import fs from "node:fs";
import { noteLook } from "./remembered.ts";
import { statsAt } from "./stats.ts";

const MAX_TEXT_BYTES = 4 << 20;

export function exists(target: string): boolean {
  noteLook(target);
  return fs.existsSync(target);
}

/** What is at `target` itself, if anything can be seen there. */
export function entryAt(target: string): fs.Stats | undefined {
  noteLook(target);
  return statsAt(target);
}

export function entriesIn(folder: string): fs.Dirent[] {
  noteLook(folder, true);
  try {
    return fs.existsSync(folder) ? fs.readdirSync(folder, { withFileTypes: true }) : [];
  } catch {
    return [];
  }
}

/** The bytes of a regular file. A pipe, which would never end, or a larger file counts as absent. */
export function bytesAt(file: string, maxBytes: number): Buffer | undefined {
  noteLook(file, true);
  try {
    const entry = fs.statSync(file, { throwIfNoEntry: false });
    return entry?.isFile() && entry.size <= maxBytes ? fs.readFileSync(file) : undefined;
  } catch {
    return undefined;
  }
}

export const smallText = (file: string): string | undefined => bytesAt(file, MAX_TEXT_BYTES)?.toString();
