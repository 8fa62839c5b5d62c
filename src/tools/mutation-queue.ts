import fs from "node:fs";
import path from "node:path";

/** The last change queued for each file. */
const queues = new Map<string, Promise<unknown>>();

/** Runs `change` after every earlier change to the same file, by whatever link, has finished. */
export async function withFileMutationQueue<Result>(file: string, change: () => Promise<Result>): Promise<Result> {
  const key = realPathOf(path.resolve(file));
  const turn = (queues.get(key) ?? Promise.resolve()).then(change, change);
  queues.set(key, turn);
  try {
    return await turn;
  } finally {
    if (queues.get(key) === turn) queues.delete(key);
  }
}

/** For a file yet to be made, the real path that it will have. */
function realPathOf(file: string): string {
  try {
    return fs.realpathSync.native(file);
  } catch {
    const parent = path.dirname(file);
    return parent === file ? file : path.join(realPathOf(parent), path.basename(file));
  }
}
