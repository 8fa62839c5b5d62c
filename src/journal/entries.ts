// The stored form of a journal: a folder with one log, and the old content of files beside it.
import fs from "node:fs";
import path from "node:path";
import { statsAt } from "../base/stats.ts";
import type { Traits } from "./traits.ts";

export const LOG_NAME = "journal.jsonl";

/** All paths are absolute and real. */
export interface JournalTarget {
  /** Made when there is first something to put in it. */
  folder: string;
  /** What commands change is recorded beneath these, unless it is beneath one of `except`. */
  roots: string[];
  except?: string[];
}

export interface SavedFile {
  kind: "file";
  mode: number;
  size: number;
  mtimeMs: number;
  /** The name of its content in the journal's folder. That may be a hard link, so restore it by copying. */
  saved?: string;
  /** Why there is no content. */
  unsaved?: string;
}

type SavedKind = SavedFile | { kind: "link"; target: string } | { kind: "folder"; mode: number } | { kind: "other" };
export type Saved = SavedKind & { traits?: Traits };

/** Tells one state of a path from another without reading it. Null if nothing is there. */
export type Stamp = string | null;

export type Entry =
  /** The run is about to try a change. A path has a second such entry only if something else changed it in between. */
  | { file: string; before: Saved | null; stamp: Stamp }
  /** How the run left the path. */
  | { file: string; after: Stamp }
  /** The run is about to change the path again. After a kill, its last `after` would blame someone else. */
  | { file: string; isReopened: true }
  /** A sentence about writes that could not be seen. */
  | { gap: string };

export function readJournal(folder: string): Entry[] {
  const log = path.join(folder, LOG_NAME);
  return (fs.existsSync(log) ? fs.readFileSync(log, "utf8").split("\n") : []).flatMap((line) => {
    try {
      return [JSON.parse(line) as Entry];
    } catch {
      // A line that a kill cut short came before the change that it announces.
      return [];
    }
  });
}

/** False if the content is missing, or is a link to a file that has since been changed under another name. */
export function isIntact(folder: string, { saved, size, mtimeMs }: SavedFile): boolean {
  const stats = saved === undefined ? undefined : statsAt(path.join(folder, saved));
  return stats?.size === size && Math.abs(stats.mtimeMs - mtimeMs) < 0.01;
}

export function stampFrom(stats: fs.Stats | undefined): Stamp {
  if (!stats) return null;
  // Not the time of the last change of status, which saving a link would move.
  return stats.isDirectory() ? `${stats.mode}` : `${stats.mode}:${stats.ino}:${stats.size}:${stats.mtimeMs}`;
}

export const stampOf = (file: string): Stamp => stampFrom(statsAt(file));
