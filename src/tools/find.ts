import path from "node:path";
import { textResult } from "../agent/tool.ts";
import type { FindToolInput } from "./declarations.ts";
import type { ToolEnvironment } from "./environment.ts";
import { compareNames, limitOf, listing, type SearchResult } from "./listing.ts";
import { locateFolder } from "./locate.ts";
import { globMatcher, ripgrep } from "./ripgrep.ts";

export async function find(env: ToolEnvironment, args: FindToolInput, signal?: AbortSignal): Promise<SearchResult> {
  const folder = await locateFolder(env.workspace, args.path);
  const limit = limitOf(args.limit, 1000);
  const isWanted = globMatcher(path.isAbsolute(args.pattern) ? path.relative(folder, args.pattern) : args.pattern);
  const folders = new Set(["."]);
  const found: string[] = [];
  await ripgrep(env.workspace, {
    args: ["--files"],
    cwd: folder,
    separator: "\0",
    signal,
    onRecord(name) {
      if (isWanted(name)) found.push(name);
      for (let parent = path.posix.dirname(name); !folders.has(parent); parent = path.posix.dirname(parent)) {
        folders.add(parent);
        if (isWanted(parent)) found.push(`${parent}/`);
      }
      return found.length <= limit;
    },
  });
  if (found.length === 0) return textResult("No files match.", {});
  const details = found.length > limit ? { resultLimitReached: limit } : {};
  return listing(env, found.sort(compareNames).slice(0, limit), details);
}
