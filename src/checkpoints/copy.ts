// The two ways to give a worker its own version of a workspace.
import fs from "node:fs";
import path from "node:path";
import { isWithin } from "../base/paths.ts";
import { smallText } from "../base/peek.ts";
import { linkTarget, namesIn, nativePath } from "../base/stray-bytes.ts";
import { copyToNewFile } from "../base/write-file.ts";
import { commonDirOf, gitDirOf } from "../git/layout.ts";
import { openOverlay } from "../platform/linux/overlay.ts";
import { pacer } from "./pacer.ts";
import { rebased, statsOf } from "./paths.ts";
import { changeStampOf, modeOf } from "./state.ts";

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

/** Every path beneath `name`, which is relative to `top`. */
function* entriesBelow(top: string, name = ""): Generator<[name: string, stats: fs.Stats]> {
  for (const child of namesIn(path.join(top, name))) {
    const inner = name ? name + path.sep + child : child;
    const stats = statsOf(top + path.sep + inner);
    if (stats) yield [inner, stats];
    if (stats?.isDirectory()) yield* entriesBelow(top, inner);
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
      const stats = statsOf(path.join(original, name));
      return stats !== undefined && !stats.isDirectory() && stats.ctimeMs > madeAt;
    },
  };
}

export interface CopyOptions {
  /** Gets a count of files. */
  onProgress?(files: number): void;
  /** Whether to leave a path of the original out. */
  skips?(file: string, stats: fs.Stats): boolean;
}

/** For each relative path, what told its version on both sides when it was copied. */
export type Stamps = Map<string, { original?: number; copy?: number }>;

const stampAt = (top: string, name: string, stats = statsOf(path.join(top, name))): number | undefined =>
  stats && (stats.isDirectory() ? stats.mode : changeStampOf(stats));

/**
 * A copy in the new folder `folder`. Nothing in it leads back to the original: absolute links are turned to the copy,
 * and a `.git` that points elsewhere, as a linked worktree's does, is left out.
 */
export async function plainCopy(
  original: string,
  folder: string,
  { onProgress, skips }: CopyOptions = {},
): Promise<WorkspaceCopy & { stamps: Stamps }> {
  const stamps: Stamps = new Map();
  const pace = pacer();

  async function copyContent(parent: string): Promise<void> {
    for (const name of namesIn(path.join(original, parent)).map((child) => path.join(parent, child))) {
      const [file, target] = [path.join(original, name), path.join(folder, name)];
      const stats = statsOf(file);
      if (!stats || file === folder || leadsBack(file) || skips?.(file, stats)) continue;
      if (stats.isDirectory()) {
        fs.mkdirSync(nativePath(target));
        await copyContent(name);
        fs.chmodSync(nativePath(target), modeOf(stats));
      } else if (stats.isSymbolicLink()) {
        fs.symlinkSync(nativePath(rebased(linkTarget(file), original, folder)), nativePath(target));
      } else if (stats.isFile()) {
        copyToNewFile(nativePath(file), nativePath(target));
        fs.utimesSync(nativePath(target), stats.atime, stats.mtime);
      } else continue;
      stamps.set(name, { original: stampAt(original, name, stats), copy: stampAt(folder, name) });
      if (pace.isDue()) await pace.rest().then(() => onProgress?.(stamps.size));
    }
  }

  function leadsBack(file: string): boolean {
    if (path.basename(file) !== ".git" || statsOf(file)?.isDirectory()) return false;
    const isAbsolute =
      statsOf(file)?.isSymbolicLink() || path.isAbsolute(smallText(file)?.replace("gitdir:", "").trim() ?? "");
    return isAbsolute || !isWithin(gitDirOf(path.dirname(file)) ?? "", original);
  }

  fs.mkdirSync(folder, { recursive: true });
  await copyContent("");
  fs.chmodSync(folder, fs.statSync(original).mode);
  return { ...reopenedCopy(original, folder, stamps), stamps };
}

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
