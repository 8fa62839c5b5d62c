import path from "node:path";
import { within } from "../base/sleep.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { gitignoreIn } from "./ignored.ts";

const FIND_LINKS = "find . ( -name .git -o -name node_modules ) -prune -o -type l -print0".split(" ");

/** The symbolic links under `folder`, or none once `signal` has aborted. ripgrep lists none, so this asks the system's find. */
export async function linksIn(workspace: Workspace, folder: string, signal: AbortSignal): Promise<string[]> {
  const chunks: Uint8Array[] = [];
  const options = { cwd: folder, onOutput: (chunk: Uint8Array) => void chunks.push(chunk), onErrorOutput() {} };
  const running = await workspace.start(FIND_LINKS, options).catch(() => undefined);
  if (!running) return [];
  await within(running.ended, Infinity, signal);
  if (!signal.aborted) return Buffer.concat(chunks).toString().split("\0").slice(0, -1).map(path.posix.normalize);
  running.stop();
  return [];
}

/** Those of `links` that git does not ignore. Each costs several looks at the workspace, so take no more than needed. */
export async function* unignored(workspace: Workspace, folder: string, links: string[]): AsyncGenerator<string> {
  if (links.length === 0) return;
  const { rules } = await gitignoreIn(workspace, folder);
  // Whoever asks for an ignored folder wants to see inside it.
  if (rules.ignores(folder, true)) return yield* links;
  for (const name of links) {
    const [file, parent] = [path.join(folder, name), path.join(folder, name, "..")];
    // An ignored folder may hold thousands of links, so its own rules are not fetched for each.
    if (rules.ignores(parent, true)) continue;
    if (!(await gitignoreIn(workspace, parent)).rules.ignores(file, false)) yield name;
  }
}
