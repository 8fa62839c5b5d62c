import type { State } from "./state.ts";

/**
 * Why a change may not be the run's. "either": it happened while a command ran that no journal watched. "other": its
 * last change came while no command ran, so undo leaves it unless told otherwise.
 */
export type Doubt = "either" | "other";

/** `path` is relative to the workspace, or absolute when it lies outside. */
export interface Change {
  path: string;
  before?: State;
  after?: State;
  /** The name under which it is folded away. See `generatedNamer`. */
  generated?: string;
  doubt?: Doubt;
  /** Redo leaves it out: once git has an object back, anything may come to need it. */
  isOneWay?: boolean;
}

export interface Unsaved {
  path: string;
  reason: string;
}

export const byPath = (a: Change, b: Change): number => (a.path < b.path ? -1 : 1);

export const reversed = (change: Change): Change => ({ ...change, before: change.after, after: change.before });

/** Changes in the order in which they are to happen, as one for each path. A path stops where `follows` says no. */
export function combined(changes: Change[], follows: (first: Change, next: Change) => boolean = () => true): Change[] {
  const all = new Map<string, Change>();
  for (const next of changes) {
    const first = all.get(next.path);
    if (!first) all.set(next.path, next);
    else if (follows(first, next))
      all.set(next.path, { ...first, after: next.after, doubt: first.doubt ?? next.doubt });
  }
  return [...all.values()].sort(byPath);
}
