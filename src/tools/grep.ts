import path from "node:path";
import { textResult } from "../agent/tool.ts";
import { UserError } from "../base/errors.ts";
import { decodeText } from "../base/text.ts";
import { truncateLine } from "../base/truncate.ts";
import { readWhole } from "../workspace/workspace.ts";
import type { ToolEnvironment } from "./environment.ts";
import { compareNames, limitOf, listing, type SearchResult } from "./listing.ts";
import { locateExisting } from "./locate.ts";
import { maskInPlace } from "./masking.ts";
import type { GrepToolInput } from "./parameters.ts";
import { globMatcher, ripgrep } from "./ripgrep.ts";

interface Hit {
  number: number;
  /** `:` for a match, `-` for a line of context. */
  mark: string;
  text: string;
}

const MAX_CONTEXT_LINES = 100;
/** ripgrep cuts lines here: far enough past what is shown for a secret across that cut to be masked first. */
const MAX_COLUMNS = 8192;
const MAX_KEY_FILE_BYTES = 1024 ** 2;

export async function grep(env: ToolEnvironment, args: GrepToolInput, signal?: AbortSignal): Promise<SearchResult> {
  const { file, info } = await locateExisting(env.workspace, args.path || ".");
  if (info.kind === "other") throw new UserError(`${args.path} is a device, pipe or socket, not a file.`);
  const cwd = info.kind === "folder" ? file : path.dirname(file);
  // Of a named file with a NUL in it, such as many a log, ripgrep would otherwise print no line.
  const target = info.kind === "folder" ? ["--", "."] : ["--text", "--", `./${path.basename(file)}`];
  const limit = limitOf(args.limit, 100);
  const isWanted = args.glob ? globMatcher(args.glob) : () => true;
  const hitsByFile = new Map<string, Hit[]>();
  let matches = 0;
  let room = env.limits().maxLines;
  await ripgrep(env.workspace, {
    args: [...flagsFor(args), `--regexp=${args.pattern}`, ...target],
    cwd,
    separator: "\n",
    signal,
    onRecord(record) {
      const [, name, number, mark = "", text = ""] = /^\.\/([^\0]*)\0(\d+)([:-])(.*?)\r?$/s.exec(record) ?? [];
      if (name === undefined || !isWanted(name)) return true;
      if (mark === ":" && ++matches > limit) return false;
      const hits = hitsByFile.get(name) ?? [];
      hits.push({ number: Number(number), mark, text });
      hitsByFile.set(name, hits);
      return room-- > 0;
    },
  });
  if (hitsByFile.size === 0) return textResult("No matches.", {});

  const lines: string[] = [];
  let linesTruncated = false;
  for (const [name, hits] of [...hitsByFile].sort(([one], [other]) => compareNames(one, other))) {
    const mask = await lineMasker(env, path.join(cwd, name));
    for (const hit of hits) {
      const { text, wasTruncated } = truncateLine(mask(hit));
      linesTruncated ||= wasTruncated;
      lines.push(`${name}${hit.mark}${hit.number}${hit.mark} ${text}`);
    }
  }
  const details = { ...(matches > limit && { matchLimitReached: limit }), ...(linesTruncated && { linesTruncated }) };
  return listing(env, lines, details, linesTruncated ? "Long lines are cut; read the file for the rest." : undefined);
}

function flagsFor({ context, ignoreCase, literal, glob = "" }: GrepToolInput): string[] {
  return [
    ...["--line-number", "--with-filename", "--no-heading", "--no-context-separator", "--crlf"],
    ...[`--max-columns=${MAX_COLUMNS}`, "--max-columns-preview"],
    `--context=${Math.min(limitOf(context, 0), MAX_CONTEXT_LINES)}`,
    literal ? "--fixed-strings" : "--engine=auto",
    ...(ignoreCase ? ["--ignore-case"] : []),
    // A file type spares ripgrep the other files and, unlike its globs, yields to .gitignore.
    ...(/^[\w*.-]+$/.test(glob) ? [`--type-add=wanted:${glob}`, "--type=wanted"] : []),
  ];
}

/**
 * Masks what the masking of the whole listing would miss: a secret across the place where a long line is cut, and a
 * line from the middle of a private key, which can be recognised only by the lines around it.
 */
async function lineMasker({ workspace, mask }: ToolEnvironment, file: string): Promise<(hit: Hit) => string> {
  const bytes = await readWhole(workspace, file, MAX_KEY_FILE_BYTES).catch(() => undefined);
  if (!bytes?.includes("-----BEGIN ")) return ({ text }) => (truncateLine(text).wasTruncated ? mask(text) : text);
  const text = decodeText(bytes);
  const starts = [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
  return (hit) => {
    const start = starts[hit.number - 1] ?? 0;
    return maskInPlace(mask, text, { start, end: start + hit.text.length }, hit.text);
  };
}
