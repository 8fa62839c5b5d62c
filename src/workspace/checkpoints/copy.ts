import fs from "node:fs";
import path from "node:path";
import { isWithin } from "../../base/paths.ts";
import { linkTarget, namesIn, native, statsOf } from "./paths.ts";
import { modeOf } from "./state.ts";

/**
 * Copies a workspace whole, with uncommitted and ignored files, into the new or empty folder `to`. Nothing in the
 * copy leads back to the original: absolute links into it are turned to the copy, and the `.git` file of a linked
 * worktree, through which git would change the original's index and branch, is left out.
 */
export async function copyWorkspace(from: string, to: string): Promise<void> {
  fs.mkdirSync(to, { recursive: true });
  const [source, copy] = [fs.realpathSync.native(from), fs.realpathSync.native(to)];

  async function copyContent(folder: string, destination: string): Promise<void> {
    for (const name of namesIn(folder)) {
      const [file, target] = [path.join(folder, name), path.join(destination, name)];
      const stats = file === copy ? undefined : statsOf(file);
      if (stats?.isDirectory()) {
        fs.mkdirSync(native(target));
        await copyContent(file, target);
        fs.chmodSync(native(target), modeOf(stats));
      } else if (stats?.isSymbolicLink()) {
        const link = linkTarget(file);
        fs.symlinkSync(native(isWithin(link, source) ? copy + link.slice(source.length) : link), native(target));
      } else if (stats?.isFile() && !(name === ".git" && leadsOutside(file))) {
        fs.copyFileSync(native(file), native(target), fs.constants.COPYFILE_FICLONE);
        fs.utimesSync(native(target), stats.atime, stats.mtime);
      }
    }
    await new Promise(setImmediate);
  }

  function leadsOutside(gitFile: string): boolean {
    const gitDir = fs.readFileSync(native(gitFile), "utf8").replace("gitdir:", "").trim();
    return path.isAbsolute(gitDir) || !isWithin(path.resolve(path.dirname(gitFile), gitDir), source);
  }

  await copyContent(source, copy);
}
