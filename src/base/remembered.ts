import fs from "node:fs";
import path from "node:path";
import { changedInThisTick, statsAt } from "./stats.ts";

/** With more paths than this, checking costs what working it out does. It also ends a circle of links. */
const MAX_PATHS = 500;

interface Look {
  stats: fs.Stats | undefined;
  /** Whether its content matters too, and not only that it is there. */
  isRead: boolean;
}

let looks: Map<string, Look> | undefined;

/**
 * A value that is worked out from the file system, and kept for as long as every path that it rests on stands as it did.
 * The work must be synchronous, and see files only through `peek.ts` and `realPathOf`.
 */
export class Remembered<Value> {
  #last: { key: string; value: Value; looks: [string, Look][] } | undefined;

  /** `key` stands for all else that the value depends on. */
  get(work: () => Value, key = ""): Value {
    if (this.#last?.key === key && this.#last.looks.every(stillHolds)) return this.#last.value;
    const [startedAt, own] = [Date.now(), new Map<string, Look>()];
    looks = own;
    try {
      const value = work();
      const isReliable = own.size < MAX_PATHS && ![...own.values()].some((look) => isTooFresh(look, startedAt));
      this.#last = isReliable ? { key, value, looks: [...own] } : undefined;
      return value;
    } finally {
      looks = undefined;
    }
  }
}

/** Call it before looking at a path. The folders and links on the way there are noted too. */
export function noteLook(target: string, isRead = false): void {
  const known = looks?.get(target);
  if (!looks || looks.size >= MAX_PATHS || (known && (known.isRead || !isRead))) return;
  const folder = path.dirname(target);
  if (folder !== target) noteLook(folder);
  if (folder !== target && !looks.get(folder)?.stats) return;
  const stats = known ? known.stats : statsAt(target);
  looks.set(target, { stats, isRead });
  const link = stats?.isSymbolicLink() && linkAt(target);
  // Not `path.resolve`: a `..` in the link counts from where the links before it lead.
  if (link) noteLook(path.isAbsolute(link) ? link : `${folder}/${link}`, isRead);
}

function linkAt(target: string): string | undefined {
  try {
    return fs.readlinkSync(target);
  } catch {
    return undefined;
  }
}

const hasContent = ({ stats, isRead }: Look): boolean => isRead || stats?.isSymbolicLink() === true;

const isTooFresh = (look: Look, now: number): boolean =>
  look.stats !== undefined && hasContent(look) && changedInThisTick(look.stats, now);

function stillHolds([target, look]: [string, Look]): boolean {
  const [then, now] = [look.stats, statsAt(target)];
  if (!then || !now) return then === now;
  const isSameEntry = now.ino === then.ino && now.dev === then.dev && now.birthtimeMs === then.birthtimeMs;
  const hasSameRights = now.mode === then.mode && now.uid === then.uid && now.gid === then.gid;
  return isSameEntry && hasSameRights && (!hasContent(look) || now.ctimeMs === then.ctimeMs);
}
