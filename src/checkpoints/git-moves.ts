// What a run did to a repository that was there before it and still is. Git is never run: a command may have set it up to run anything.

import fs from "node:fs";
import path from "node:path";
import { ancestorsOf, isWithin } from "../base/paths.ts";
import { bytesAt, entriesIn, smallText } from "../base/peek.ts";
import { valuesOf } from "../git/config.ts";
import {
  commonDirOf,
  gitDirOf,
  linkedGitDirsOf,
  linkedWorktreeOf,
  submoduleGitDirsOf,
  worktreeAround,
} from "../git/layout.ts";
import { type Head, headIn, headOf, packedIn, tipOf } from "../git/refs.ts";
import { stampOf } from "../journal/entries.ts";
import { withSlashes } from "../platform/paths.ts";
import type { Blobs } from "./blobs.ts";
import type { Change } from "./change.ts";
import { describeWork, hasWork, referenceTo, type WorkMove, workFilesIn, workMoveIn } from "./git-work.ts";
import { gitFolderOf, statsOf } from "./paths.ts";
import { contentOf, type State } from "./state.ts";
import type { Trail } from "./trails.ts";

export interface GitMove {
  worktree: string;
  /** Those that moved, with their commits. */
  branches: { name: string; from?: string; to?: string }[];
  /** A branch's name, or a commit where HEAD was detached. */
  head: { from: string; to: string };
  addedWorktrees: string[];
  work?: Omit<WorkMove, "changes">;
  /** The files that take HEAD, the branches and the unfinished work from before the run to after it. */
  changes: Change[];
  /** Someone else moved them further before the prompt ended. */
  isShared: boolean;
  /** No branch moved and a journal saw who did the rest, so it goes back with the files, without a question. */
  goesWithFiles?: boolean;
}

/** Changes with any reference, in a repository that keeps them in this format. */
const REFTABLE = "reftable/tables.list";
/** The parts of a git folder that depend on no other part, so that they can go back as any file does. */
const STANDS_ALONE =
  /^(?:config(?:\.worktree)?|description|info\/(?:exclude|attributes|sparse-checkout)|(?:hooks|modules)(?:\/.+)?|refs\/(?:tags|notes|replace)\/.+)$/;
/** What the run added to these may stay, but what it deleted there may be the only copy. */
const ARCHIVES = /^(?:objects|lfs|annex|rr-cache|refs\/remotes)(?:[\\/]|$)/;

const nameOf = (head: Head | undefined): string => head?.branch ?? head?.commit ?? "";

/** The files that say where the repository around `root` stands, with its submodules and its worktrees in `root`. */
export function referenceFilesAround(root: string): string[] {
  const gitDir = gitDirOf(worktreeAround(root) ?? root);
  if (!gitDir) return [];
  const inner = linkedGitDirsOf(commonDirOf(gitDir)).filter((one) => isWithin(linkedWorktreeOf(one) ?? one, root));
  return [...new Set([gitDir, ...inner].flatMap(referenceFilesIn))];
}

function referenceFilesIn(gitDir: string): string[] {
  const common = commonDirOf(gitDir);
  const heads = path.join(common, "refs/heads");
  const branches = fs.existsSync(heads) ? fs.readdirSync(heads, { recursive: true, encoding: "utf8" }) : [];
  return [
    path.join(gitDir, "HEAD"),
    ...workFilesIn(gitDir),
    ...["packed-refs", REFTABLE].map((name) => path.join(common, name)),
    ...branches.map((name) => path.join(heads, name)),
    ...linkedGitDirsOf(common).map((linked) => path.join(linked, "gitdir")),
    ...submoduleGitDirsOf(gitDir).flatMap(referenceFilesIn),
  ].filter((file) => statsOf(file));
}

/** Takes the insides of lasting repositories out of `trails`. One that the run made or destroyed is just files. */
export function separateGit(
  root: string,
  trails: Map<string, Trail>,
  blobs: Blobs,
  isJournaled: boolean,
): { rest: Map<string, Trail>; git: GitMove[] } {
  const own = worktreeAround(root) ?? root;
  const ownGitDir = gitDirOf(own);
  const ownCommon = ownGitDir && commonDirOf(ownGitDir);
  const byRepository = new Map<string, Map<string, Trail>>();
  for (const [file, trail] of trails) {
    const outer = ownCommon && isWithin(file, ownCommon) ? ownCommon : gitFolderOf(file);
    const common = outer && innermostOf(outer, file, trails);
    if (common) byRepository.set(common, (byRepository.get(common) ?? new Map()).set(file, trail));
  }
  const rest = new Map(trails);
  const git: GitMove[] = [];
  for (const [common, inside] of byRepository) {
    const head = path.join(common, "HEAD");
    // Of a submodule's git folder, snapshots have too little to make it or remove it.
    if (!isJournaled && ownCommon && common !== ownCommon && isWithin(common, ownCommon))
      for (const file of inside.keys()) rest.delete(file);
    if (!statsOf(head) || (inside.has(head) && !inside.get(head)?.before)) continue;
    // It was removed, and another was made or cloned in its place.
    const [born = 0, began = 0] = [common, blobs.folder].map((folder) => statsOf(folder)?.birthtimeMs);
    if (inside.has(common) && began > 0 && born > began) continue;
    const registrations = worktreesMadeOrRemoved(common, trails, blobs);
    const mayStandAlone = isJournaled && !inside.has(path.join(common, REFTABLE));
    for (const [file, trail] of inside) {
      const { before, left } = trail;
      const name = path.relative(common, file);
      const isDestroyed = ARCHIVES.test(name) && (left === null || (left === undefined && !statsOf(file)));
      if (isDestroyed && !name.startsWith("refs")) trail.isOneWay = true;
      // A lock that a killed git has left would stop every later one.
      const standsAlone = mayStandAlone && (STANDS_ALONE.test(name) || (!before && name.endsWith(".lock")));
      if (!isDestroyed && !standsAlone && !registrations.some((folder) => isWithin(file, folder))) rest.delete(file);
    }
    for (const kind of isJournaled ? (["tags", "remotes"] as const) : [])
      for (const [file, trail] of deletedPacked(kind, common, inside, blobs)) rest.set(file, trail);

    // Another worktree answers for the branch that it has checked out, and the first for the rest.
    const [first, ...others] = worktreesOf(common, common === ownCommon ? own : undefined, trails);
    const theirs = others.flatMap((other) => (other && moveIn(other, inside, blobs)) || []);
    const taken = theirs.flatMap((move) => move.branches.map(({ name }) => name));
    for (const move of [first && moveIn(first, inside, blobs, taken), ...theirs])
      if (move) git.push({ ...move, goesWithFiles: isJournaled && move.work?.to.commit !== undefined });
  }
  return { rest, git };
}

/** A submodule's git folder lies inside its parent's, and is a repository of its own. */
function innermostOf(common: string, file: string, trails: Map<string, Trail>): string {
  const modules = path.join(common, "modules");
  const hasHead = (folder: string): unknown =>
    trails.has(path.join(folder, "HEAD")) || statsOf(path.join(folder, "HEAD"));
  const inner =
    isWithin(file, modules) && ancestorsOf(file).findLast((one) => one.length > modules.length && hasHead(one));
  return inner ? innermostOf(inner, file, trails) : common;
}

/** The session's own or else the main one, and then those in which the run used git. One that it made is just files. */
function worktreesOf(common: string, own: string | undefined, trails: Map<string, Trail>): (string | undefined)[] {
  const [named = ".."] = valuesOf(smallText(path.join(common, "config")) ?? "", /^core\.worktree$/);
  const lasting = (gitDir: string, top = ""): string | undefined => {
    const pointer = trails.get(path.join(top, ".git"));
    const isNew = pointer !== undefined && !pointer.before;
    return top && !isNew && gitDirOf(top) === gitDir ? top : undefined;
  };
  const first = own ?? lasting(common, path.resolve(common, named));
  const used = [common, ...linkedGitDirsOf(common)]
    .filter((gitDir) => ["HEAD", "index"].some((name) => trails.get(path.join(gitDir, name))?.before))
    .map((gitDir) => lasting(gitDir, gitDir === common ? path.resolve(common, named) : linkedWorktreeOf(gitDir)));
  return [first, ...used.filter((top) => top !== first)];
}

/** Each as if it had had a file of its own, which is how it comes back. */
function deletedPacked(
  kind: "tags" | "remotes",
  common: string,
  trails: Map<string, Trail>,
  blobs: Blobs,
): [string, Trail][] {
  const [packedFile, folder] = [path.join(common, "packed-refs"), path.join(common, "refs", kind)];
  const trail = trails.get(packedFile);
  if (trail?.left !== stampOf(packedFile)) return [];
  const now = packedIn(statsOf(packedFile) ? fs.readFileSync(packedFile, "utf8") : "", kind);
  return [...packedIn(contentOf(trail.before, blobs)?.toString() ?? "", kind)].flatMap(([name, target]) => {
    const file = path.join(folder, name);
    if (now.has(name) || trails.get(file)?.before || !isWithin(file, folder)) return [];
    return [[file, { before: referenceTo(target, blobs), stamps: [undefined], left: trails.get(file)?.left ?? null }]];
  });
}

/** Git's folders for the linked worktrees that come and go with the files. */
function worktreesMadeOrRemoved(common: string, trails: Map<string, Trail>, blobs: Blobs): string[] {
  const hasComeOrGone = (file: string): boolean => trails.has(file) && !trails.get(file)?.before !== !statsOf(file);
  return [...trails.keys()].filter((folder) => {
    if (path.dirname(folder) !== path.join(common, "worktrees") || !hasComeOrGone(folder)) return false;
    const pointer = path.join(folder, "gitdir");
    const text = contentOf(trails.get(pointer)?.before, blobs)?.toString() ?? smallText(pointer) ?? "";
    return hasComeOrGone(path.resolve(folder, text.trim()));
  });
}

/** With `taken`, it covers the whole repository but for those branches. Without, only what this worktree has checked out. */
function moveIn(worktree: string, all: Map<string, Trail>, blobs: Blobs, taken?: string[]): GitMove | undefined {
  const gitDir = gitDirOf(worktree) ?? "";
  const common = commonDirOf(gitDir);
  const [headFile, packedFile, heads] = [
    path.join(gitDir, "HEAD"),
    path.join(common, "packed-refs"),
    path.join(common, "refs/heads"),
  ];
  const trails = new Map([...all].filter(([, { stamps, left, doubt }]) => left !== stamps[0] && doubt !== "other"));
  const textBefore = (file: string): string | undefined => contentOf(trails.get(file)?.before, blobs)?.toString();
  const textNow = (file: string): string => (statsOf(file)?.isFile() ? fs.readFileSync(file, "utf8") : "");
  const asFile = (text: string | undefined): State | undefined => referenceTo(text, blobs);

  const headTexts = [textBefore(headFile) ?? textNow(headFile), textNow(headFile)];
  const [from = "", to = ""] = headTexts.map((text) => nameOf(headIn(text)));
  const loose = [...trails.keys()].filter((file) => isWithin(file, heads) && !file.endsWith(".lock"));
  const mayHaveMoved = loose.length > 0 || trails.has(packedFile);
  const packed = packedIn(
    mayHaveMoved ? (trails.has(packedFile) ? (textBefore(packedFile) ?? "") : textNow(packedFile)) : "",
    "heads",
  );
  const unpacked = trails.has(packedFile) ? [...packed.keys()].filter((name) => !statsOf(path.join(heads, name))) : [];
  const branches = [...new Set([...loose.map((file) => withSlashes(path.relative(heads, file))), ...unpacked])]
    .filter((name) => (taken ? !taken.includes(name) : [from, to].includes(name)))
    .map((name) => ({
      name,
      from: textBefore(path.join(heads, name))?.trim() ?? packed.get(name),
      to: tipOf(worktree, name),
    }))
    .filter(({ from, to }) => from !== to);
  const addedWorktrees = (taken ? linkedGitDirsOf(common) : [])
    .filter((linked) => trails.has(path.join(linked, "gitdir")) && !trails.get(path.join(linked, "gitdir"))?.before)
    .flatMap((linked) => linkedWorktreeOf(linked) ?? []);

  // A branch that the run made stays, so its commits do, unless HEAD was waiting for it.
  const movedBack = branches.filter((branch) => branch.from || branch.name === from);
  const references: Change[] = [
    ...movedBack.map((one) => ({ path: path.join(heads, one.name), before: asFile(one.from), after: asFile(one.to) })),
    ...(from === to ? [] : [{ path: headFile, before: asFile(headTexts[0]), after: asFile(headTexts[1]) }]),
  ];
  // Where the references are not understood, the index could end up belonging to another commit.
  const isReftable = [gitDir, common].some((folder) => trails.has(path.join(folder, REFTABLE)));
  const { changes: workChanges, ...work } = workMoveIn(
    worktree,
    isReftable ? new Map() : trails,
    blobs,
    references.length > 0,
  );
  const hasMoved = references.length + branches.length + addedWorktrees.length + workChanges.length > 0;
  if (!hasMoved && !isReftable) return undefined;

  // The old commits need any objects that the run deleted, and a branch comes back with its log.
  const logs = movedBack.map(({ name }) => path.join(common, "logs/refs/heads", name));
  const objects = [...trails].flatMap(([file, { before, isOneWay }]): Change[] =>
    before && (isOneWay || (logs.includes(file) && !statsOf(file))) ? [{ path: file, before, isOneWay }] : [],
  );
  const isShared = references.some(({ path: file }) => ![undefined, stampOf(file)].includes(trails.get(file)?.left));
  const changes = references.length + workChanges.length > 0 ? [...objects, ...workChanges, ...references] : [];
  return { worktree, branches: movedBack, head: { from, to }, addedWorktrees, work, changes, isShared };
}

/** Whether HEAD and all that moved are where they were at one end of the move. */
export function standsAt({ worktree, head, branches, work, isShared }: GitMove, end: "from" | "to"): boolean {
  return (
    !isShared &&
    nameOf(headOf(worktree)) === head[end] &&
    branches.every((one) => tipOf(worktree, one.name) === one[end]) &&
    hasWork(worktree, work?.[end])
  );
}

/** Whether git has collected a commit that one end of the move needs, and the move cannot bring it back. */
export function lacksCommit({ worktree, head, branches, changes }: GitMove, end: "from" | "to"): boolean {
  const objects = path.join(commonDirOf(gitDirOf(worktree) ?? worktree), "objects");
  if (statsOf(`${objects}/info/alternates`) || changes.some((one) => isWithin(one.path, objects))) return false;
  const indexes = entriesIn(`${objects}/pack`).filter(({ name }) => name.endsWith(".idx"));
  const isStored = (commit: string): unknown =>
    statsOf(`${objects}/${commit.slice(0, 2)}/${commit.slice(2)}`) ??
    indexes.some(({ name }) => bytesAt(`${objects}/pack/${name}`, 1 << 28)?.includes(commit, 0, "hex") ?? true);
  return [head, ...branches].some(({ [end]: name = "" }) => /^[\da-f]{40,}$/.test(name) && !isStored(name));
}

export function describeMove({ worktree, head, branches, work, addedWorktrees }: GitMove, root: string): string {
  const short = (name: string): string => name.replace(/^([\da-f]{7})[\da-f]{33,}$/, "$1");
  const deeds = [
    ...(head.from === head.to ? [] : [`switched HEAD from ${short(head.from)} to ${short(head.to)}`]),
    ...branches.map(({ name, from, to }) => {
      if (!to) return `deleted the branch ${name}`;
      return `moved the branch ${name}${from ? ` from commit ${short(from)}` : ""} to commit ${short(to)}`;
    }),
    ...(work ? describeWork(work) : []),
    ...addedWorktrees.map((added) => `added the worktree ${added}`),
  ];
  const place = isWithin(root, worktree) ? "" : ` in ${path.relative(root, worktree)}`;
  return `The run ${deeds.join(", and ") || "changed git's branches or HEAD, which undo leaves as they are"}${place}.`;
}
