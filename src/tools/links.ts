import path from "node:path";
import { within } from "../base/sleep.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { gitignoreIn } from "./ignored.ts";

const FIND_LINKS = "find . ( -name .git -o -name node_modules ) -prune -o -type l -print0".split(" ");

/**
 * The symbolic links under `folder` that are wanted and not ignored, or none once `signal` has aborted. ripgrep lists no
 * links, so this asks the system's find.
 */
export async function linksIn(
  workspace: Workspace,
  folder: string,
  isWanted: (name: string) => boolean,
  signal: AbortSignal,
): Promise<string[]> {
  const chunks: Uint8Array[] = [];
  const options = { cwd: folder, onOutput: (chunk: Uint8Array) => void chunks.push(chunk), onErrorOutput() {} };
  const running = await workspace.start(FIND_LINKS, options).catch(() => undefined);
  if (!running) return [];
  await within(running.ended, Infinity, signal);
  if (signal.aborted) {
    running.stop();
    return [];
  }
  const names = Buffer.concat(chunks).toString().split("\0").slice(0, -1).map(path.posix.normalize);
  const { rules } = await gitignoreIn(workspace, folder);
  // Whoever asks for an ignored folder wants to see inside it.
  if (rules.ignores(folder, true)) return names.filter(isWanted);
  const links: string[] = [];
  for (const name of names.filter(isWanted)) {
    const [file, parent] = [path.join(folder, name), path.join(folder, name, "..")];
    // An ignored folder may hold thousands of links, so its own rules are not fetched for each.
    if (rules.ignores(parent, true)) continue;
    if (!(await gitignoreIn(workspace, parent)).rules.ignores(file, false)) links.push(name);
  }
  return links;
}
