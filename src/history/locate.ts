// Where session files are kept, and how one is found.
import fs from "node:fs";
import path from "node:path";
import { UserError } from "../base/errors.ts";
import { expandHome } from "../base/paths.ts";
import type { SessionHeader } from "./entries.ts";
import { EXTENSION, readFileName } from "./file-name.ts";
import { readLayout } from "./session-file.ts";

/** The longest name that file systems take. */
const MAX_NAME_BYTES = 255;
const MAX_LISTED_MATCHES = 5;

export function sessionDirFor(agentDir: string, cwd: string): string {
  const name = `--${cwd.replace(/^[/\\]/, "").replace(/[/\\:]/g, "-")}--`;
  // A very deep folder shares its directory with others that end alike; the headers tell their sessions apart.
  const fitted = Buffer.byteLength(name) > MAX_NAME_BYTES ? `--${[...name].slice(-60).join("")}` : name;
  return path.join(agentDir, "sessions", fitted);
}

/** The files that may be sessions in a folder and, with `depth` 1, in the folders inside it. */
export function sessionFilesIn(folder: string, depth = 0): string[] {
  let names: string[];
  try {
    names = fs.readdirSync(folder);
  } catch {
    return [];
  }
  const prefix = path.resolve(folder) + path.sep;
  return names.flatMap((name) => {
    if (name.endsWith(EXTENSION)) return prefix + name;
    return depth > 0 ? sessionFilesIn(prefix + name, depth - 1) : [];
  });
}

export interface DatedFile {
  file: string;
  size: number;
  modified: number;
}

/** Leaves out those that cannot be seen. */
export function newestFirst(files: string[]): DatedFile[] {
  const dated = files.flatMap((file) => {
    try {
      const { size, mtimeMs } = fs.statSync(file);
      return { file, size, modified: mtimeMs };
    } catch {
      return [];
    }
  });
  return dated.sort((a, b) => b.modified - a.modified || (a.file < b.file ? 1 : -1));
}

export function belongsTo(session: { cwd: string }, cwd: string): boolean {
  return session.cwd === "" || path.relative(session.cwd, cwd) === "";
}

/** The session of `cwd` that was written to last. */
export function findMostRecent(cwd: string, sessionDir: string): string | undefined {
  return newestFirst(sessionFilesIn(sessionDir)).find(({ file }) => isSessionOf(file, cwd))?.file;
}

/** The session of `cwd` with exactly this id. */
export function findById(cwd: string, id: string, sessionDir: string): string | undefined {
  const files = sessionFilesIn(sessionDir);
  return files.find((file) => idOf(file) === id && headerOf(file)?.id === id && isSessionOf(file, cwd));
}

/**
 * The file that a user means by a path, an id or the start of an id. A whole id wins over the start of one, and
 * `sessionDir` over the other folders under `sessionsRoot`. A path need not exist.
 */
export function findSession(idOrPath: string, folders: { sessionDir: string; sessionsRoot: string }): string {
  if (/[/\\]|\.jsonl$/i.test(idOrPath)) return path.resolve(expandHome(idOrPath));
  const wanted = idOrPath.trim().toLowerCase();
  if (wanted === "") throw new UserError(`The session id is empty. Run "belay sessions" to list the ids.`);
  const matching = (files: string[]): { file: string; id: string }[] =>
    files.map((file) => ({ file, id: idOf(file) ?? "" })).filter(({ id }) => id.toLowerCase().startsWith(wanted));
  const isWhole = ({ id }: { id: string }): boolean => id.toLowerCase() === wanted;

  const near = matching(sessionFilesIn(folders.sessionDir));
  const far = near.some(isWhole) ? [] : matching(sessionFilesIn(folders.sessionsRoot, 1));
  const [first, ...others] = [near.filter(isWhole), far.filter(isWhole), near, far].find((list) => list.length) ?? [];
  if (first && others.length === 0) return first.file;
  if (first) {
    const listed = [first, ...others].slice(0, MAX_LISTED_MATCHES).map(({ file }) => `\n  ${file}`);
    const count = others.length + 1;
    throw new UserError(`${count} sessions match "${idOrPath}". Give more of the id, or a path:${listed.join("")}`);
  }
  if (headerOf(idOrPath)) return path.resolve(idOrPath);
  throw new UserError(`No session has an id that starts with "${idOrPath}". Run "belay sessions" to list them.`);
}

/** From the file's name where that has the usual form, which saves opening it. */
function idOf(file: string): string | undefined {
  return (readFileName(file) ?? headerOf(file))?.id;
}

function isSessionOf(file: string, cwd: string): boolean {
  const header = headerOf(file);
  return header !== undefined && belongsTo(header, cwd);
}

export function headerOf(file: string): SessionHeader | undefined {
  try {
    return readLayout(file)?.header;
  } catch {
    return undefined;
  }
}
