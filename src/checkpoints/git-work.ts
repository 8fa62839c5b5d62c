// The unfinished work that a repository holds beside its files: what is staged, what is stashed, and a merge or rebase.
import fs from "node:fs";
import path from "node:path";
import { bytesAt, entriesIn } from "../base/peek.ts";
import { commonDirOf, gitDirOf } from "../git/layout.ts";
import { headOf } from "../git/refs.ts";
import { MAX_INDEX_BYTES, stagedDigest } from "../git/tracked.ts";
import { stampOf } from "../journal/entries.ts";
import type { Blobs } from "./blobs.ts";
import { byPath, type Change } from "./change.ts";
import { statsOf } from "./paths.ts";
import { contentOf, glanceAt, type State } from "./state.ts";
import type { Trail } from "./trails.ts";

/** Each is "" if there is none. */
export interface Work {
  commit: string;
  staged: string;
  /** The commits of the stashes, oldest first. */
  stashes: string;
  operation: string;
}

/** `from` and `to` have only what must be as the run found or left it, for `changes` to be safe. */
export interface WorkMove {
  from: Partial<Work>;
  to: Partial<Work>;
  changes: Change[];
}

const STASH_LOG = "logs/refs/stash";
const OPERATIONS = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  BISECT_LOG: "bisection",
};
const OPERATION_FILE =
  /^(?:(?:AUTO_)?MERGE\w*|(?:CHERRY_PICK|REVERT|REBASE)_HEAD|SQUASH_MSG|rebase-\w+|sequencer|BISECT_\w+|refs\/bisect)(?:[\\/]|$)/;

export function workFilesIn(gitDir: string): string[] {
  const operation = entriesIn(gitDir).flatMap((entry) => {
    const file = path.join(gitDir, entry.name);
    if (!OPERATION_FILE.test(entry.name)) return [];
    const inside = entry.isDirectory() ? fs.readdirSync(file, { recursive: true, encoding: "utf8" }) : [];
    return [file, ...inside.map((name) => path.join(file, name))];
  });
  return [path.join(gitDir, "index"), path.join(commonDirOf(gitDir), STASH_LOG), ...operation];
}

/** How to read each part: as it is now, or with `trails`, as it was before them. */
function readerOf(worktree: string, trails?: Map<string, Trail>, blobs?: Blobs): Record<keyof Work, () => string> {
  const gitDir = gitDirOf(worktree) ?? "";
  const isThere = (file: string): boolean => Boolean(trails?.has(file) ? trails.get(file)?.before : statsOf(file));
  function read(file: string): Buffer | undefined {
    if (!blobs || !trails?.has(file)) return bytesAt(file, MAX_INDEX_BYTES);
    const before = trails.get(file)?.before;
    const saved = before?.kind === "file" && before.saved;
    return saved ? bytesAt(path.resolve(blobs.folder, saved), MAX_INDEX_BYTES) : contentOf(before, blobs);
  }
  const stashLog = (): string => read(path.join(commonDirOf(gitDir), STASH_LOG))?.toString() ?? "";
  return {
    commit: () => headOf(worktree)?.commit ?? "",
    staged: () => stagedDigest(worktree, read(path.join(gitDir, "index"))),
    stashes: () => Array.from(stashLog().matchAll(/^\w+ (\w+)/gm), ([, commit]) => commit).join(" "),
    operation: () => Object.entries(OPERATIONS).find(([name]) => isThere(path.join(gitDir, name)))?.[1] ?? "",
  };
}

export function hasWork(worktree: string, work: Partial<Work> = {}): boolean {
  const now = readerOf(worktree);
  return (Object.keys(work) as (keyof Work)[]).every((part) => now[part]() === work[part]);
}

export const referenceTo = (text: string | undefined, blobs: Blobs): State | undefined =>
  text ? { kind: "file", mode: 0o644, content: blobs.put(Buffer.from(`${text.trim()}\n`)) } : undefined;

/** `trails` are those of the repository's own files. `isHeadMoving` says that HEAD or a branch goes back with this. */
export function workMoveIn(
  worktree: string,
  trails: Map<string, Trail>,
  blobs: Blobs,
  isHeadMoving: boolean,
): WorkMove {
  const gitDir = gitDirOf(worktree) ?? "";
  const common = commonDirOf(gitDir);
  const [was, is] = [readerOf(worktree, trails, blobs), readerOf(worktree)];
  const move: WorkMove = { from: {}, to: {}, changes: [] };
  const isTheRuns = (file: string): boolean =>
    trails.has(file) && (isHeadMoving || [undefined, stampOf(file)].includes(trails.get(file)?.left));
  function add(
    part: keyof Work,
    files: string[],
    matters = (from: string, to: string): boolean => from !== to,
  ): boolean {
    if (!files.some(isTheRuns)) return false;
    const [from, to] = [was[part](), is[part]()];
    if (!matters(from, to)) return false;
    [move.from[part], move.to[part]] = [from, to];
    for (const file of files) {
      const [before, stats] = [trails.get(file)?.before, statsOf(file)];
      if (before || stats) move.changes.push({ path: file, before, after: stats && glanceAt(file, stats) });
    }
    return true;
  }

  // Even `git status` rewrites the index, so its content is compared.
  add("staged", [path.join(gitDir, "index")]);
  const operation = [...trails.keys()].filter((file) => OPERATION_FILE.test(path.relative(gitDir, file)));
  add("operation", operation, (from, to) => isHeadMoving || from !== to);
  // A stash that the run only added stays, since it may hold the user's work.
  if (add("stashes", [path.join(common, STASH_LOG)], (from, to) => !to.startsWith(from))) {
    const [before, after] = [move.from, move.to].map(({ stashes }) => referenceTo(stashes?.split(" ").at(-1), blobs));
    move.changes.push({ path: path.join(common, "refs/stash"), before, after });
  }
  if (!isHeadMoving && move.changes.length > 0) move.from.commit = move.to.commit = is.commit();
  move.changes.sort(byPath);
  return move;
}

export function describeWork({ from, to }: Omit<WorkMove, "changes">): string[] {
  const operation = to.operation ? `left a ${to.operation} unfinished` : `ended the ${from.operation}`;
  return [
    // After a commit or a switch, that goes without saying.
    ...(to.staged !== undefined && to.commit !== undefined ? ["changed what is staged"] : []),
    ...(from.operation === to.operation ? [] : [operation]),
    ...(to.stashes === undefined ? [] : ["dropped a stash"]),
  ];
}
