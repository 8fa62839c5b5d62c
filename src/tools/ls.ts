import path from "node:path";
import ignore, { type Ignore } from "ignore";
import { textResult } from "../agent/tool.ts";
import { decodeText } from "../base/text.ts";
import { readWhole, type Workspace } from "../workspace/workspace.ts";
import type { LsToolInput } from "./declarations.ts";
import type { ToolEnvironment } from "./environment.ts";
import { compareNames, limitOf, listing, type SearchResult } from "./listing.ts";
import { locateFolder } from "./locate.ts";

const MAX_GITIGNORE_BYTES = 1024 ** 2;

interface Gitignore {
  folder: string;
  rules: Ignore;
}

export async function ls(env: ToolEnvironment, args: LsToolInput): Promise<SearchResult> {
  const folder = await locateFolder(env.workspace, args.path);
  const entries = await env.workspace.list(folder);
  if (entries.length === 0) return textResult("(empty folder)", {});
  const gitignores = args.all ? [] : await gitignoresOver(env.workspace, folder);
  // Whoever asks for an ignored folder wants to see inside it.
  const showsAll = isIgnored(gitignores, folder, "/");
  const names = entries
    .sort((one, other) => compareNames(one.name, other.name))
    .filter(({ name, isFolder }) => showsAll || !isIgnored(gitignores, path.join(folder, name), isFolder ? "/" : ""))
    .map(({ name, isFolder }) => (isFolder ? `${name}/` : name));
  const limit = limitOf(args.limit, 500);
  const hidden = entries.length - names.length;
  const note = hidden > 0 ? `${hidden} more hidden by .gitignore; all=true shows them.` : undefined;
  return listing(env, names.slice(0, limit), names.length > limit ? { entryLimitReached: limit } : {}, note);
}

/** From `folder` up to the top of its repository, the nearest first. */
async function gitignoresOver(workspace: Workspace, folder: string): Promise<Gitignore[]> {
  const bytes = await readWhole(workspace, path.join(folder, ".gitignore"), MAX_GITIGNORE_BYTES).catch(() => undefined);
  const own = bytes
    ? [{ folder, rules: ignore({ ignorecase: false, allowRelativePaths: true }).add(decodeText(bytes)) }]
    : [];
  const parent = path.dirname(folder);
  const isTop = parent === folder || (await workspace.stat(path.join(folder, ".git")).catch(() => undefined));
  return isTop ? own : [...own, ...(await gitignoresOver(workspace, parent))];
}

function isIgnored(gitignores: Gitignore[], file: string, suffix: "/" | ""): boolean {
  for (const { folder, rules } of gitignores) {
    if (folder === file) continue;
    const { ignored, unignored } = rules.test(path.relative(folder, file) + suffix);
    if (ignored || unignored) return ignored;
  }
  return false;
}
