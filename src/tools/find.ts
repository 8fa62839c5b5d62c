import path from "node:path";
import { textResult } from "../agent/tool.ts";
import type { ToolEnvironment } from "./environment.ts";
import { linksIn, unignored } from "./links.ts";
import { compareNames, limitOf, listing, type SearchResult } from "./listing.ts";
import { locateFolder } from "./locate.ts";
import type { FindToolInput } from "./parameters.ts";
import { globMatcher, ripgrep } from "./ripgrep.ts";

export async function find(env: ToolEnvironment, args: FindToolInput, signal?: AbortSignal): Promise<SearchResult> {
  const folder = await locateFolder(env.workspace, args.path);
  const limit = limitOf(args.limit, 1000);
  const isWanted = globMatcher(path.isAbsolute(args.pattern) ? path.relative(folder, args.pattern) : args.pattern);
  const folders = new Set(["."]);
  const found = new Set<string>();
  const enough = new AbortController();
  const links = linksIn(env.workspace, folder, AbortSignal.any([enough.signal, signal ?? enough.signal]));
  const search = ripgrep(env.workspace, {
    args: ["--files"],
    cwd: folder,
    separator: "\0",
    signal,
    onRecord(name) {
      if (isWanted(name)) found.add(name);
      for (let parent = path.posix.dirname(name); !folders.has(parent); parent = path.posix.dirname(parent)) {
        folders.add(parent);
        if (isWanted(parent)) found.add(`${parent}/`);
      }
      return found.size <= limit;
    },
  });
  await search.catch((error) => {
    enough.abort();
    throw error;
  });
  if (found.size > limit) enough.abort();
  for await (const name of unignored(env.workspace, folder, (await links).filter(isWanted))) {
    if (found.size > limit || signal?.aborted) break;
    found.add(name);
  }
  signal?.throwIfAborted();
  if (found.size === 0) return textResult("No files match.", {});
  const details = found.size > limit ? { resultLimitReached: limit } : {};
  return listing(env, [...found].sort(compareNames).slice(0, limit), details);
}
