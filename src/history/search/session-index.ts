// The SQLite side of search. The index holds nothing that the session files do not.
import { setImmediate } from "node:timers/promises";
import type { Database } from "node-sqlite3-wasm";
import { readSessionInfo } from "../listing.ts";
import { type DatedFile, headerOf } from "../locate.ts";
import type { SessionSummary } from "./summary.ts";

export interface IndexQuery {
  root: string;
  /** Those under `root`, newest first. */
  files: DatedFile[];
  words: readonly string[];
  cwd?: string;
  limit: number;
}

export interface IndexRow extends Omit<SessionSummary, "name" | "modified" | "snippet"> {
  name: string | null;
  modified: number;
  /** All that was said; empty unless words were asked for. */
  text: string;
}

/** Changes with the tables, so that two versions of Belay do not fight over one file. */
export const INDEX_NAME = "sessions-1.sqlite";
/** Changes with what is put in the tables. An older index is made anew. */
const CONTENT_VERSION = 3;

/**
 * A file's row is made from its header. The rest of it is read when a query first needs it, and until then the row has
 * no count of messages. A file that is not a session has a row without an id, so that it is read only once.
 */
const SCHEMA = `
  CREATE TABLE files (
    key INTEGER PRIMARY KEY, root TEXT, stamp TEXT, modified REAL,
    path TEXT, id TEXT, cwd TEXT, name TEXT, firstMessage TEXT, messageCount INTEGER
  );
  CREATE INDEX stamps ON files (root, stamp);
  CREATE INDEX recent ON files (root, modified);
  CREATE VIRTUAL TABLE said USING fts5 (name, text, tokenize = 'unicode61 remove_diacritics 2');
  PRAGMA user_version = ${CONTENT_VERSION};`;

/** Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, so each character is indexed as a word. */
const SPACELESS = /[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]/g;
/** A hair space, which the index takes for a separator. */
const GAP = "\u200a";
const FIRST_MESSAGE_LENGTH = 300;
const MAX_ROWS = 2 ** 31 - 1;
/** Work is committed this often, so that an interrupted first search is not wasted and the screen stays alive. */
const BATCH_MS = 30;

export function prepareIndex(database: Database): void {
  database.exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON");
  const version = Number(database.get("PRAGMA user_version")?.user_version);
  if (version === 0) database.exec(`BEGIN; ${SCHEMA} COMMIT`);
  else if (version < CONTENT_VERSION) throw new Error("The index is out of date.");
}

/** Notes the files that are new or changed, and forgets those that are gone. */
export async function refreshIndex(database: Database, { root, files }: IndexQuery): Promise<void> {
  const fresh = new Map<string, { file: string; modified: number }>();
  // One string crosses into JavaScript far quicker than thousands of rows.
  const known = database.get("SELECT json_group_array(stamp) AS list FROM files WHERE root = ?", [root]);
  const stale = new Set<string>(JSON.parse(String(known?.list)));
  for (const { file, size, modified } of files) {
    const stamp = `${file.slice(root.length)} ${size} ${Math.floor(modified)}`;
    if (!stale.delete(stamp)) fresh.set(stamp, { file, modified });
  }
  if (stale.size === 0 && fresh.size === 0) return;

  const gone = new Set<unknown>();
  await inBatches(database, stale, (stamp) => {
    const row = database.get("DELETE FROM files WHERE root = ? AND stamp = ? RETURNING key, path", [root, stamp]);
    database.run("DELETE FROM said WHERE rowid = ?", [Number(row?.key)]);
    gone.add(row?.path);
  });
  const insert = database.prepare("INSERT INTO files (root, stamp, modified, path, id, cwd) VALUES (?, ?, ?, ?, ?, ?)");
  await inBatches(database, fresh, ([stamp, { file, modified }]) => {
    const { id = null, cwd = null } = headerOf(file) ?? {};
    insert.run([root, stamp, modified, file, id, cwd]);
    gone.delete(file);
  }).finally(() => insert.finalize());
  // Until it is merged, the index still holds the words of a session that was deleted.
  if (gone.size > 0) database.exec("INSERT INTO said (said) VALUES ('optimize')");
}

/** The newest sessions that hold every word. A word matches the start of one, in any case and with any accents. */
export async function queryIndex(database: Database, { root, words, cwd, limit }: IndexQuery): Promise<IndexRow[]> {
  const conditions = ["root = ?", "id IS NOT NULL"];
  const values = [root];
  const where = (condition: string, value: string): void => {
    conditions.push(condition);
    values.push(value);
  };
  const newest = (columns: string, count: number): string =>
    `SELECT ${columns} FROM files WHERE ${conditions.join(" AND ")}
    ORDER BY modified DESC LIMIT ${Math.min(Math.floor(count), MAX_ROWS)}`;
  if (cwd !== undefined) where("cwd IN (?, '')", cwd);

  const needed = newest("key, path, messageCount", words.length > 0 ? MAX_ROWS : limit);
  const unread = database.all(`SELECT key, path FROM (${needed}) WHERE messageCount IS NULL`, values);
  await inBatches(database, unread, ({ key, path }) => readContent(database, Number(key), String(path)));

  // The index holds only letters and digits, and would take "C++" for any word that starts with a c.
  const phrases = words.filter(hasLetter).map((word) => `"${spaced(word).replaceAll('"', '""')}"*`);
  if (phrases.length > 0) where("+key IN (SELECT rowid FROM said WHERE said MATCH ?)", phrases.join(" "));
  for (const word of words.filter((one) => !hasLetter(one) || /[#$+<=>^|~]/.test(one))) {
    where("(SELECT instr(lower(said.name || ' ' || text), lower(?)) FROM said WHERE rowid = key)", spaced(word));
  }
  const text = words.length > 0 ? `(SELECT replace(text, '${GAP}', '') FROM said WHERE rowid = key)` : "''";
  const columns = `path, id, cwd, name, firstMessage, modified, messageCount, ${text} AS text`;
  return database.all(newest(columns, limit), values) as unknown as IndexRow[];
}

function readContent(database: Database, key: number, file: string): void {
  const { name = null, firstMessage = "", messageCount = 0, allMessagesText = "" } = readSessionInfo(file) ?? {};
  const row = [name, listedStartOf(firstMessage), messageCount, key];
  database.run("UPDATE files SET name = ?, firstMessage = ?, messageCount = ? WHERE key = ?", row);
  const said = [key, spaced(name ?? ""), spaced(storable(allMessagesText))];
  database.run("INSERT INTO said (rowid, name, text) VALUES (?, ?, ?)", said);
}

async function inBatches<Item>(database: Database, items: Iterable<Item>, write: (item: Item) => void): Promise<void> {
  let startedAt = performance.now();
  database.exec("BEGIN");
  for (const item of items) {
    write(item);
    if (performance.now() - startedAt < BATCH_MS) continue;
    database.exec("COMMIT; BEGIN");
    await setImmediate();
    startedAt = performance.now();
  }
  database.exec("COMMIT");
}

export const listedStartOf = (message: string): string => storable(message.slice(0, FIRST_MESSAGE_LENGTH));

const hasLetter = (word: string): boolean => /[\p{L}\p{N}]/u.test(word);

/** A piece at a time, since one replacement holds all of its matches in memory. */
function spaced(text: string): string {
  return text.replace(/.{1,65536}/gs, (piece) => piece.replace(SPACELESS, `${GAP}$&${GAP}`));
}

/** SQLite ends a string at its first NUL. */
function storable(text: string): string {
  return text.replaceAll("\0", " ").toWellFormed();
}
