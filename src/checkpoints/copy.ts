// The two ways to give a worker its own version of a workspace.
import fs from "node:fs";
import path from "node:path";
import { codeOf } from "../base/errors.ts";
import { ancestorsOf, isWithin } from "../base/paths.ts";
import { smallText } from "../base/peek.ts";
import { linkTarget, namesIn, nativePath } from "../base/stray-bytes.ts";
import { TO_NEW_FILE } from "../base/write-file.ts";
import { commonDirOf, gitDirOf } from "../git/layout.ts";
import { TrackedFiles } from "../git/tracked.ts";
import { openOverlay } from "../platform/linux/overlay.ts";
import { pacer } from "./pacer.ts";
import { rebased, statsOf } from "./paths.ts";
import { changeStampOf, MAX_FILE_BYTES, modeOf } from "./state.ts";

/** The time goes to making files, which Node's threads can do side by side. */
const COPIES_AT_ONCE = 32;

/** A version of the folder `original`, with uncommitted and ignored files, whose changes stay its own. */
export interface WorkspaceCopy {
  original: string;
  /** Where a worker sees it. If that is `original` itself, only a process started by `command` does. */
  folder: string;
  /** The command line that runs `argv` in `cwd`, which lies in `folder`. */
  command(cwd: string, argv: string[]): string[];
  /** The folder that holds the content of what was touched. */
  written: string;
  /** The relative paths that the worker may have changed. */
  touched(): string[];
  /** Whether someone has changed the original's version of a relative path since the copy was made. */
  isOutdated(name: string): boolean;
  close(): void;
}

type Skips = (file: string, stats: fs.Stats) => boolean;

/** Every path beneath `name`, which is relative to `top`. A folder comes before what it holds. */
function* entriesBelow(top: string, name = "", skips?: Skips): Generator<[name: string, stats: fs.Stats]> {
  const folders = [name];
  for (let parent = folders.pop(); parent !== undefined; parent = folders.pop()) {
    let children: string[] = [];
    try {
      children = namesIn(top + path.sep + parent);
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
    }
    for (const child of children) {
      const inner = parent ? parent + path.sep + child : child;
      const stats = statsOf(top + path.sep + inner);
      if (!stats || skips?.(top + path.sep + inner, stats)) continue;
      yield [inner, stats];
      if (stats.isDirectory()) folders.push(inner);
    }
  }
}

const namesBelow = (top: string, name = ""): string[] =>
  statsOf(path.join(top, name))?.isDirectory() ? Array.from(entriesBelow(top, name), ([one]) => one) : [];

/**
 * A copy that is made at once and lies at the original's own path, so that what points there, such as an editable
 * install, points into the copy. Undefined where the system cannot do that. Paths are real, and `scratch` is empty.
 */
export async function overlayCopy(original: string, scratch: string): Promise<WorkspaceCopy | undefined> {
  const madeAt = Date.now() + 1;
  const gitDir = gitDirOf(original);
  // A linked worktree's index and branch lie outside it.
  const outerGit = gitDir && !isWithin(gitDir, original) ? [commonDirOf(gitDir)] : [];
  const overlay = await openOverlay([original, ...outerGit], scratch);
  if (!overlay) return undefined;

  const wasTracked = new TrackedFiles(original).matcher();

  function removedFrom(name: string): string[] {
    if (!statsOf(path.join(original, name))?.isDirectory()) return [];
    const seen = path.join(`${overlay?.view}${original}`, name);
    const left = new Set(statsOf(seen)?.isDirectory() ? namesIn(seen) : []);
    const gone = namesIn(path.join(original, name)).flatMap((child) => (left.has(child) ? [] : path.join(name, child)));
    return gone.flatMap((one) => [one, ...namesBelow(original, one)]);
  }

  return {
    ...overlay,
    original,
    folder: original,
    touched: () => [...removedFrom(""), ...namesBelow(overlay.written).flatMap((name) => [name, ...removedFrom(name)])],
    isOutdated(name) {
      const file = path.join(original, name);
      const [own, ...above] = ancestorsOf(file).map(statsOf);
      if (own) return !own.isDirectory() && own.ctimeMs > madeAt;
      // Only git's index tells what has been deleted or moved from what was never there.
      return wasTracked(file) && Number(above.find(Boolean)?.ctimeMs) > madeAt;
    },
  };
}

export interface CopyOptions {
  /** Gets a count of files. */
  onProgress?(files: number): void;
  /** Whether to leave a path of the original out. */
  skips?: Skips;
  /** A second copy with the same content, which leaves out more. What skips a folder must skip all in it. */
  twin?: { folder: string; skips: Skips };
}

/** For each relative path, what told its version on both sides when it was copied. */
export type Stamps = Map<string, { original?: number; copy?: number }>;

const stampAt = (top: string, name: string, stats = statsOf(top + path.sep + name)): number | undefined =>
  stats && (stats.isDirectory() ? stats.mode : changeStampOf(stats));

/**
 * A copy in the new folder `folder`. Nothing in it leads back to the original: absolute links are turned to the copy,
 * and a `.git` that points elsewhere, as a linked worktree's does, is left out.
 */
export async function plainCopy(
  original: string,
  folder: string,
  { onProgress, skips, twin }: CopyOptions = {},
): Promise<WorkspaceCopy & { stamps: Stamps }> {
  const stamps: Stamps = new Map();
  const pace = pacer();
  const entries = entriesBelow(
    original,
    "",
    (file, stats) => file === folder || leadsBack(file) || !!skips?.(file, stats),
  );
  const folders: [top: string, name: string, stats: fs.Stats][] = [];
  const note = (name: string, stats: fs.Stats): unknown =>
    stamps.set(name, { original: stampAt(original, name, stats), copy: stampAt(folder, name) });

  async function copyEntries(): Promise<void> {
    next: for (const [name, stats] of entries) {
      if (!stats.isFile() && !stats.isDirectory() && !stats.isSymbolicLink()) continue;
      let source = original + path.sep + name;
      for (const top of twin && !twin.skips(source, stats) ? [folder, twin.folder] : [folder]) {
        const target = top + path.sep + name;
        if (stats.isDirectory()) {
          fs.mkdirSync(nativePath(target));
          folders.push([top, name, stats]);
        } else if (stats.isSymbolicLink()) {
          fs.symlinkSync(nativePath(rebased(linkTarget(source), original, top)), nativePath(target));
        } else {
          if (!(await copyIfThere(source, target))) continue next;
          // A twin is only compared with, and its times count only where a file is too large to read.
          if (top === folder || stats.size > MAX_FILE_BYTES)
            fs.utimesSync(nativePath(target), stats.atime, stats.mtime);
          source = target;
        }
      }
      if (!stats.isDirectory()) note(name, stats);
      if (pace.isDue()) await pace.rest().then(() => onProgress?.(stamps.size));
    }
  }

  function leadsBack(file: string): boolean {
    if (path.basename(file) !== ".git" || statsOf(file)?.isDirectory()) return false;
    const isAbsolute =
      statsOf(file)?.isSymbolicLink() || path.isAbsolute(smallText(file)?.replace("gitdir:", "").trim() ?? "");
    return isAbsolute || !isWithin(gitDirOf(path.dirname(file)) ?? "", original);
  }

  for (const top of twin ? [folder, twin.folder] : [folder]) fs.mkdirSync(top, { recursive: true });
  const lanes = Array.from({ length: COPIES_AT_ONCE }, copyEntries);
  // A failure ends the walk, but is told only once nothing is being written any more.
  await Promise.allSettled(lanes).then(() => Promise.all(lanes));
  // Last, since a folder may be read-only.
  for (const [top, name, stats] of folders.reverse()) {
    fs.chmodSync(nativePath(top + path.sep + name), modeOf(stats));
    if (top === folder) note(name, stats);
  }
  fs.chmodSync(folder, fs.statSync(original).mode);
  return { ...reopenedCopy(original, folder, stamps), stamps };
}

/** A watcher's files come and go while a copy is made. */
const copyIfThere = (source: string, target: string): Promise<boolean> =>
  fs.promises.copyFile(nativePath(source), nativePath(target), TO_NEW_FILE).then(
    () => true,
    (error: unknown) => (codeOf(error) === "ENOENT" ? false : Promise.reject(error)),
  );

/** A plain copy that exists already. */
export function reopenedCopy(original: string, folder: string, stamps: Stamps): WorkspaceCopy {
  return {
    original,
    folder,
    written: folder,
    command: (_, argv) => argv,
    touched() {
      const touched = new Set(stamps.keys());
      for (const [name, stats] of entriesBelow(folder)) {
        if (stampAt(folder, name, stats) === stamps.get(name)?.copy) touched.delete(name);
        else touched.add(name);
      }
      return [...touched];
    },
    isOutdated: (name) => stampAt(original, name) !== stamps.get(name)?.original,
    close() {},
  };
}
