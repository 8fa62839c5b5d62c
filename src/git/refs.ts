import path from "node:path";
import { bytesAt, smallText } from "../base/peek.ts";
import { commonDirOf, gitDirOf } from "./layout.ts";

const BRANCH = /^ref: refs\/heads\/(.+)/;
const COMMIT = /^[\da-f]{40,64}\b/;
const MAX_PACKED_BYTES = 1 << 28;

/** What is checked out. A detached HEAD has no branch, and a new branch has no commit. */
export interface Head {
  branch?: string;
  commit?: string;
}

/** Undefined outside a repository, and in one that keeps its references in a reftable. */
export function headOf(worktree: string): Head | undefined {
  const gitDir = gitDirOf(worktree);
  const text = gitDir && smallText(path.join(gitDir, "HEAD"));
  const head = text ? headIn(text) : undefined;
  return head?.branch ? { ...head, commit: tipOf(worktree, head.branch) } : head;
}

/** What the text of a HEAD file names: a branch or a commit. */
export function headIn(text: string): Head | undefined {
  const branch = BRANCH.exec(text)?.[1];
  if (branch === ".invalid") return undefined;
  return branch ? { branch } : { commit: COMMIT.exec(text)?.[0] };
}

/** What each reference of one kind points to, from the text of a `packed-refs` file. */
export function packedIn(text: string, kind: "heads" | "tags" | "remotes"): Map<string, string> {
  const lines = text.matchAll(new RegExp(`^(\\w+) refs/${kind}/(.+)$`, "gm"));
  return new Map(Array.from(lines, ([, commit = "", name = ""]) => [name, commit]));
}

/** The commit that a branch points to. */
export function tipOf(worktree: string, branch: string): string | undefined {
  const gitDir = gitDirOf(worktree);
  if (!gitDir) return undefined;
  const [common, name] = [commonDirOf(gitDir), `refs/heads/${branch}`];
  const loose = smallText(path.join(common, name));
  if (loose !== undefined) return COMMIT.exec(loose)?.[0];
  const packed = bytesAt(path.join(common, "packed-refs"), MAX_PACKED_BYTES);
  const end = packed?.indexOf(` ${name}\n`) ?? -1;
  return end < 0 ? undefined : packed?.toString("latin1", packed.lastIndexOf("\n", end) + 1, end);
}
