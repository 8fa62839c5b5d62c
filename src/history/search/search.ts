import fs from "node:fs";
import path from "node:path";
import { escapeRegExp, singleSpaced } from "../../base/format.ts";
import { type Lock, tryLock } from "../../base/lock.ts";
import { sleep } from "../../base/sleep.ts";
import { makePrivateFolder } from "../../base/write-file.ts";
import { readSessionInfo } from "../listing.ts";
import { belongsTo, headerOf, newestFirst, sessionFilesIn } from "../locate.ts";
import {
  INDEX_NAME,
  type IndexQuery,
  type IndexRow,
  listedStartOf,
  prepareIndex,
  queryIndex,
  refreshIndex,
} from "./session-index.ts";
import type { SessionSummary } from "./summary.ts";

export interface SearchOptions {
  /** Sessions lie in it, or in the folders directly inside it. */
  sessionsRoot: string;
  /** The index is kept in `search/` there. */
  stateDir: string;
  /** All must occur. With none, every session matches. */
  words?: string | readonly string[];
  /** Only the sessions started in this folder. */
  cwd?: string;
  limit?: number;
}

export const DEFAULT_SEARCH_LIMIT = 20;
const LOCK_WAIT_MS = 1000;
const LOCK_POLL_MS = 20;
/** How much of a session can be read in the time that it takes to read a header, or to open the index. */
const COST_IN_BYTES = { header: 2 ** 14, index: 2 ** 23 };
const FEW = 10;
const SNIPPET = { before: 30, after: 130 };

/** Searches in one process take turns, so that typing in a picker does not build the index many times over. */
let lastSearch: Promise<unknown> | undefined;

/** Finds sessions by their names and by what the user and the model said, newest first. */
export async function searchSessions(options: SearchOptions): Promise<SessionSummary[]> {
  const { sessionsRoot, stateDir, cwd, limit = DEFAULT_SEARCH_LIMIT } = options;
  const words = [options.words ?? []].flat().flatMap((word) => word.split(/[\s\0]+/).filter(Boolean));
  const start = async (): Promise<IndexRow[]> => {
    const root = path.resolve(sessionsRoot);
    const query = { root, files: newestFirst(sessionFilesIn(root, 1)), words, cwd: cwd && path.resolve(cwd), limit };
    const index = path.join(stateDir, "search", INDEX_NAME);
    // An index that is busy, or cannot be written, costs time and nothing else.
    return readNewest(query) ?? searchStored(index, query).catch(() => search(":memory:", query));
  };
  const rows = lastSearch ? lastSearch.then(start) : start();
  lastSearch = Promise.allSettled([rows]);
  return (await rows).map(({ text, name, modified, ...row }) => ({
    ...row,
    name: name ?? undefined,
    modified: new Date(modified).toISOString(),
    snippet: snippetOf(text, words),
  }));
}

/** A few rows, read without the index. Undefined where that is needed, or is quicker. */
function readNewest({ files, words, cwd, limit }: IndexQuery): IndexRow[] | undefined {
  if (words.length > 0 || limit > FEW) return undefined;
  const chosen: typeof files = [];
  let bytes = 0;
  for (const one of files) {
    if (chosen.length >= limit) break;
    const header = headerOf(one.file);
    const isWanted = header && (cwd === undefined || belongsTo(header, cwd));
    bytes += isWanted ? one.size : COST_IN_BYTES.header;
    if (bytes > COST_IN_BYTES.index) return undefined;
    if (isWanted) chosen.push(one);
  }
  return chosen.flatMap(({ file, modified }) => {
    const info = readSessionInfo(file);
    if (!info) return [];
    const { path, id, cwd, name = null, messageCount } = info;
    const firstMessage = listedStartOf(info.firstMessage);
    return { path, id, cwd, name, firstMessage, modified, messageCount, text: "" };
  });
}

async function searchStored(file: string, query: IndexQuery): Promise<IndexRow[]> {
  makePrivateFolder(path.dirname(file));
  const lock = await waitForLock(file);
  const remove = (suffix: string): void => fs.rmSync(file + suffix, { recursive: true, force: true });
  try {
    // SQLite's own lock is a folder, which a killed process leaves behind.
    if (fs.existsSync(`${file}.lock`)) remove(".lock");
    return await search(file, query);
  } catch {
    for (const suffix of ["", "-journal", ".lock"]) remove(suffix);
    return await search(file, query);
  } finally {
    lock.release();
  }
}

async function search(file: string, query: IndexQuery): Promise<IndexRow[]> {
  const { default: sqlite } = await import("node-sqlite3-wasm");
  const database = new sqlite.Database(file);
  try {
    prepareIndex(database);
    await refreshIndex(database, query);
    return await queryIndex(database, query);
  } finally {
    database.close();
  }
}

async function waitForLock(file: string): Promise<Lock> {
  for (let waited = 0; waited < LOCK_WAIT_MS; waited += LOCK_POLL_MS) {
    const lock = tryLock(file);
    if ("release" in lock) return lock;
    await sleep(LOCK_POLL_MS);
  }
  throw new Error(`${file} is busy`);
}

function snippetOf(text: string, words: readonly string[]): string | undefined {
  const literals = words.map(escapeRegExp).join("|");
  if (!literals) return undefined;
  const match = new RegExp(`\\b(?:${literals})`, "i").exec(text) ?? new RegExp(literals, "i").exec(text);
  if (!match) return undefined;
  const start = Math.max(0, match.index - SNIPPET.before);
  const end = match.index + SNIPPET.after;
  const line = singleSpaced(text.slice(start, end)).toWellFormed();
  return `${start > 0 ? "…" : ""}${line}${end < text.length ? "…" : ""}`;
}
