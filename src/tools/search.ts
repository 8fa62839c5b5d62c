// The three tools that look around: grep, find and ls.
import path from "node:path";
import picomatch from "picomatch";
import { type AgentToolResult, textResult } from "../agent/tool.ts";
import { UserError } from "../base/errors.ts";
import { formatSize, type TruncationResult, truncateHead, truncateLine } from "../base/truncate.ts";
import type { FindToolInput, GrepToolInput, LsToolInput } from "./declarations.ts";
import type { ToolEnvironment } from "./environment.ts";
import { locateExisting } from "./locate.ts";
import { ripgrep } from "./ripgrep.ts";

export interface SearchToolDetails {
  /** Each holds the limit, if grep, find or ls reached it. */
  matchLimitReached?: number;
  resultLimitReached?: number;
  entryLimitReached?: number;
  linesTruncated?: boolean;
  /** Present if the result was cut. Its `content` is empty, since the result holds the text. */
  truncation?: TruncationResult;
}

type Result = AgentToolResult<SearchToolDetails>;

const MAX_CONTEXT_LINES = 100;
/** ripgrep cuts lines here: far enough past what is shown for a secret across that cut to be masked first. */
const MAX_COLUMNS = 4096;

const limitOf = (given: number | undefined, usual: number): number => (given && given > 0 ? Math.ceil(given) : usual);

export async function grep(env: ToolEnvironment, args: GrepToolInput, signal?: AbortSignal): Promise<Result> {
  const { file, info } = await locateExisting(env.workspace, args.path || ".");
  if (info.kind === "other") throw new UserError(`${args.path} is a device, pipe or socket, not a file.`);
  const [cwd, target] = info.kind === "folder" ? [file, "."] : [path.dirname(file), `./${path.basename(file)}`];
  const limit = limitOf(args.limit, 100);
  const context = Math.min(limitOf(args.context, 0), MAX_CONTEXT_LINES);
  // ripgrep's own --glob would bring back ignored files.
  const isWanted = args.glob ? globMatcher(args.glob) : (): boolean => true;
  const found: { name: string; number: number; label: string; text: string }[] = [];
  let matches = 0;
  await ripgrep(env.workspace, {
    args: [
      ...["--line-number", "--with-filename", "--no-heading", "--no-context-separator", "--crlf"],
      ...[`--max-columns=${MAX_COLUMNS}`, "--max-columns-preview", `--context=${context}`],
      ...(args.ignoreCase ? ["--ignore-case"] : []),
      ...(args.literal ? ["--fixed-strings"] : ["--engine=auto"]),
      ...[`--regexp=${args.pattern}`, "--", target],
    ],
    cwd,
    separator: "\n",
    signal,
    onRecord(record) {
      const [, name, number, mark, text = ""] = /^\.\/([^\0]*)\0(\d+)([:-])(.*?)\r?$/s.exec(record) ?? [];
      if (name === undefined || !isWanted(name)) return true;
      if (mark === ":" && ++matches > limit) return false;
      found.push({ name, number: Number(number), label: `${name}${mark}${number}${mark}`, text });
      return found.length <= env.limits().maxLines;
    },
  });
  if (found.length === 0) return textResult("No matches.", {});
  found.sort((one, other) => compareNames(one.name, other.name) || one.number - other.number);
  const lines = env.mask(found.map(({ label, text }) => `${label} ${text}`).join("\n")).split("\n");
  const shown = lines.map((line) => truncateLine(line, line.indexOf(" ") + 501));
  return listing(
    env,
    shown.map(({ text }) => text),
    {
      ...(matches > limit && { matchLimitReached: limit }),
      ...(shown.some(({ wasTruncated }) => wasTruncated) && { linesTruncated: true }),
    },
  );
}

export async function find(env: ToolEnvironment, args: FindToolInput, signal?: AbortSignal): Promise<Result> {
  const folder = await locateFolder(env, args.path);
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
  return listing(
    env,
    found.sort(compareNames).slice(0, limit),
    found.length > limit ? { resultLimitReached: limit } : {},
  );
}

export async function ls(env: ToolEnvironment, args: LsToolInput): Promise<Result> {
  const entries = await env.workspace.list(await locateFolder(env, args.path));
  if (entries.length === 0) return textResult("(empty folder)", {});
  const limit = limitOf(args.limit, 500);
  const names = entries
    .sort((one, other) => compareNames(one.name, other.name))
    .map(({ name, isFolder }) => (isFolder ? `${name}/` : name));
  return listing(env, names.slice(0, limit), names.length > limit ? { entryLimitReached: limit } : {});
}

async function locateFolder({ workspace }: ToolEnvironment, name: string | undefined): Promise<string> {
  const { file, info } = await locateExisting(workspace, name || ".");
  if (info.kind !== "folder") throw new UserError(`${name} is not a folder.`);
  return file;
}

/** A glob matches at any depth, unless it starts with `./`. A leading `!` inverts it. */
function globMatcher(glob: string): (name: string) => boolean {
  const isInverted = glob.startsWith("!");
  const pattern = glob.slice(isInverted ? 1 : 0).replace(/\/$/, "") || "*";
  const matches = picomatch(/^(\.\/|\*\*\/)/.test(pattern) ? pattern : `**/${pattern}`, { dot: true });
  return (name) => matches(name) !== isInverted;
}

function compareNames(one: string, other: string): number {
  const order = (first: string, second: string): number => Number(first > second) - Number(first < second);
  return order(one.toLowerCase(), other.toLowerCase()) || order(one, other);
}

function listing(env: ToolEnvironment, lines: string[], details: SearchToolDetails): Result {
  const cut = truncateHead(env.mask(lines.join("\n")), env.limits());
  const limit = details.matchLimitReached ?? details.resultLimitReached ?? details.entryLimitReached;
  const notes = [
    cut.truncated && `Cut after ${cut.outputLines} lines, ${formatSize(cut.outputBytes)}. Narrow the search.`,
    !cut.truncated && limit && `There are more than these ${limit}. Narrow the search or raise limit.`,
    details.linesTruncated && "Long lines are cut; read the file for the rest.",
  ].filter(Boolean);
  const text = notes.length > 0 ? `${cut.content}\n\n[${notes.join(" ")}]` : cut.content;
  return textResult(text, cut.truncated ? { ...details, truncation: { ...cut, content: "" } } : details);
}
