// Reads a recording's log path by path. The log holds the journal's entries and what snapshots found.
import { type Entry, readJournal, type Saved, type Stamp } from "../journal/entries.ts";
import type { Doubt } from "./change.ts";
import { MAX_FILE_BYTES, NOT_REGULAR, type State } from "./state.ts";

/** A difference between two snapshots. A stamp is missing where the first release stored the older side. */
export interface Finding {
  file: string;
  found: State | null;
  stamp?: Stamp;
  left?: Stamp;
  doubt?: Doubt;
}

/** `skipped` says why a change to `file` can only be named. */
export type LogEntry = Entry | Finding | { file: string; skipped: string };

/** What a run did to one path since anyone else last changed it. */
export interface Trail {
  before: State | undefined;
  /** Every stamp that the path had on the way. */
  stamps: (Stamp | undefined)[];
  /** How the run left it. Undefined if the run was killed, or still has it open. */
  left: Stamp | undefined;
  doubt?: Doubt;
  /** The run had changed it before that other change too, which going back to `before` leaves in place. */
  isPartial?: boolean;
  /** See `Change`. */
  isOneWay?: boolean;
}

export const readLog = (folder: string): LogEntry[] => readJournal(folder);

export function trailsIn(log: LogEntry[]): Map<string, Trail> {
  const trails = new Map<string, Trail>();
  for (const entry of log) {
    if ("gap" in entry || "skipped" in entry) continue;
    const trail = trails.get(entry.file);
    if ("after" in entry) {
      if (trail) trail.left = entry.after;
      trail?.stamps.push(entry.after);
    } else if ("isReopened" in entry) {
      if (trail) trail.left = undefined;
    } else if ("before" in entry) {
      const goesOn = trail && trail.doubt !== "other" && (trail.left === undefined || trail.left === entry.stamp);
      if (goesOn) trail.left = undefined;
      else trails.set(entry.file, restarted(trail, stateOf(entry.before, entry.stamp), entry.stamp));
    } else {
      trails.set(entry.file, withFinding(trail, entry));
    }
  }
  return trails;
}

/** Snapshots also see what the journal has recorded, and there the journal knows better. */
function withFinding(trail: Trail | undefined, { found, stamp, left, doubt }: Finding): Trail {
  if (trail && (doubt === "other" || (left !== undefined && trail.left === left))) return trail;
  const goesOn = trail && trail.doubt !== "other" && (stamp === undefined || trail.stamps.includes(stamp));
  const start = goesOn ? trail : restarted(trail, found ?? undefined, stamp);
  return { ...start, stamps: [...start.stamps, left], left, doubt };
}

function restarted(earlier: Trail | undefined, before: State | undefined, stamp: Stamp | undefined): Trail {
  const hadChanged = earlier && earlier.doubt !== "other" && earlier.left !== earlier.stamps[0];
  return { before, stamps: [stamp], left: undefined, isPartial: earlier?.isPartial || hadChanged };
}

function stateOf(saved: Saved | null, mark: Stamp): State | undefined {
  if (saved?.kind === "other") return { kind: "unsaved", reason: NOT_REGULAR, stamp: 0, isFolder: false };
  if (saved?.kind !== "file") return saved ?? undefined;
  if (saved.unsaved) return { kind: "unsaved", reason: saved.unsaved, stamp: 0, isFolder: false, mark };
  return { ...saved, mark, isKnownByTime: saved.size > MAX_FILE_BYTES || undefined };
}
