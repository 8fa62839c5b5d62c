import fs from "node:fs";
import path from "node:path";
import { changedInThisTick, statsAt } from "./stats.ts";

/** With more paths than this, checking costs what working it out does. It also ends a circle of links. */
const MAX_PATHS = 500;
/** A path that ends in a name of its folder, and not in a slash, `.` or `..`. */
const IS_NAME = /[^\\/.][^\\/]*$/;

interface Look {
  stats: fs.Stats | undefined;
  /** Whether its content matters too, and not only that it is there. */
  isRead: boolean;
  folder?: Look;
  /** Set on a folder in which something was looked for. It says whether its names are the same as at the last check. */
  hasSameNames?: boolean;
  /** The folder's time of change at the last check, unless another change could have the same time. */
  checkedCtime?: number;
}

let looks: Map<string, Look> | undefined;

/**
 * A value that is worked out from the file system, and kept for as long as every path that it rests on stands as it did.
 * The work must be synchronous, and see files only through `peek.ts` and `realPathOf`. It may rest on the mode and owner
 * of what it reads and of the folders on the way to a path, but not of anything else.
 */
export class Remembered<Value> {
  #last: { key: string; value: Value; looks: [string, Look][] } | undefined;

  /** `key` stands for all else that the value depends on. */
  get(work: () => Value, key = ""): Value {
    if (this.#last?.key === key && this.#last.looks.every(stillHolds)) return this.#last.value;
    this.#last = undefined;
    const [startedAt, own] = [Date.now(), new Map<string, Look>()];
    looks = own;
    try {
      const value = work();
      const isReliable = own.size < MAX_PATHS && ![...own.values()].some((look) => isTooFresh(look, startedAt));
      if (isReliable) this.#last = { key, value, looks: [...own] };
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
  const outer = folder === target ? undefined : looks.get(folder);
  if (folder !== target && !outer?.stats) return;
  if (outer) outer.hasSameNames = false;
  const stats = known ? known.stats : statsAt(target);
  looks.set(target, Object.assign(known ?? { stats, folder: IS_NAME.test(target) ? outer : undefined }, { isRead }));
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

/** A folder comes before what is in it, and one look at it answers for every name that is only there or missing. */
function stillHolds([target, look]: [string, Look]): boolean {
  const isFolder = look.hasSameNames !== undefined;
  if (!isFolder && !look.isRead && look.folder?.hasSameNames) return true;
  const [then, now] = [look.stats, statsAt(target)];
  if (!then || !now) return then === now;
  if (isFolder && now.isDirectory()) {
    look.hasSameNames = now.ctimeMs === look.checkedCtime;
    look.checkedCtime = look.hasSameNames || !changedInThisTick(now) ? now.ctimeMs : undefined;
  }
  const isSameEntry = now.ino === then.ino && now.dev === then.dev && now.birthtimeMs === then.birthtimeMs;
  const hasSameRights = now.mode === then.mode && now.uid === then.uid && now.gid === then.gid;
  return isSameEntry && hasSameRights && (!hasContent(look) || now.ctimeMs === then.ctimeMs);
}
