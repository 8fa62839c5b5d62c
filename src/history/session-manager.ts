import type { InputContent, Message, Usage } from "../ai/messages.ts";
import { UserError } from "../base/errors.ts";
import { shortId } from "../base/ids.ts";
import type { ContextEditEntry, FileEntry, SessionEntry, SessionEntryBase, UsageEntry } from "./entries.ts";
import type { EntryRef } from "./entry-log.ts";
import type { SessionInfo, SessionListProgress } from "./listing.ts";
import { findById, findMostRecent, headerOf } from "./locate.ts";
import type { BashExecutionMessage, CustomMessage } from "./messages.ts";
import {
  copyBranch,
  copySession,
  isConversation,
  isValidSessionId,
  type NewSessionOptions,
  newSession,
  type OpenOptions,
  openSession,
  sessionOfEntries,
  storeFirst,
} from "./open-session.ts";
import { type OpenSession, SessionView } from "./session-view.ts";

/** The delay lets the first screen or request go first, and a slice takes a few milliseconds. */
const READ_AHEAD = { delayMs: 100, sliceBytes: 2 ** 20, maxBytes: 32 * 2 ** 20 };

type EntryOf<Type> = Extract<SessionEntry, { type: Type }>;

/**
 * A session: an append-only tree of entries with one current leaf. Each `append…` method stores a child of the leaf,
 * makes it the leaf and returns its id. Stored entries and messages must not be changed afterwards.
 */
export class SessionManager extends SessionView {
  readonly #listeners = new Set<(entry: SessionEntry) => void>();
  /** Ids count up from a random start: among 40,000 random ones, two would be equal in one session out of six. */
  #lastId = Number.parseInt(shortId(), 16);

  /** The file is created with the first message. */
  static create(cwd: string, sessionDir: string, options?: NewSessionOptions): SessionManager {
    return new SessionManager(newSession(cwd, sessionDir, options));
  }

  /** Holds the file's lock until `close`. The second argument may also be the session folder alone. */
  static open(file: string, options: OpenOptions | string = {}, cwd?: string): SessionManager {
    const given = typeof options === "string" ? { sessionDir: options } : options;
    return new SessionManager(openSession(file, { cwd, ...given }));
  }

  /** The session of `cwd` that was written to last, or a new one. */
  static continueRecent(cwd: string, sessionDir: string): SessionManager {
    const file = findMostRecent(cwd, sessionDir);
    return file ? SessionManager.open(file, { sessionDir, cwd }) : SessionManager.create(cwd, sessionDir);
  }

  static inMemory(cwd = process.cwd(), options: NewSessionOptions = {}, entries: FileEntry[] = []): SessionManager {
    return new SessionManager(sessionOfEntries(cwd, options, entries));
  }

  /** A new session in `cwd` with every branch of `source`, which may be in use. */
  static forkFrom(source: string, cwd: string, sessionDir: string, options: NewSessionOptions = {}): SessionManager {
    if (options.id && findById(cwd, options.id, sessionDir)) {
      throw new UserError(`A session with the id "${options.id}" already exists here. Choose another id.`);
    }
    return new SessionManager(copySession(source, cwd, sessionDir, options));
  }

  static findById(cwd: string, id: string, sessionDir: string): string | undefined {
    return findById(cwd, id, sessionDir);
  }

  /** The sessions of `cwd`, newest first. It reads them all; `searchSessions` is the quick way. */
  static async list(
    cwd: string,
    sessionDir: string,
    onProgress?: SessionListProgress,
    signal?: AbortSignal,
  ): Promise<SessionInfo[]> {
    return (await import("./listing.ts")).listSessions(sessionDir, { cwd, onProgress, signal });
  }

  /** The sessions in a folder and in the folders inside it, newest first. */
  static async listAll(root: string, onProgress?: SessionListProgress, signal?: AbortSignal): Promise<SessionInfo[]> {
    return (await import("./listing.ts")).listSessions(root, { onProgress, signal });
  }

  /** Calls `listener` after each entry is stored. Returns the function that stops it. */
  onAppend(listener: (entry: SessionEntry) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Loads the whole tree in spare moments, unless it is large, so that the first method to need it does not wait. */
  readAhead(delayMs: number = READ_AHEAD.delayMs): void {
    const { session } = this;
    const { log } = session.tree;
    if (!log.file || log.end > READ_AHEAD.maxBytes) return;
    setTimeout(() => {
      try {
        if (!session.isWritable) return;
        if (log.loadMore(READ_AHEAD.sliceBytes)) return this.readAhead(0);
        log.loadAll();
        session.tree.totals();
      } catch {
        // Whoever needs the entries meets the same failure.
      }
    }, delayMs).unref();
  }

  /** Frees the file for another writer. Reading still works. */
  close(): void {
    this.session.isWritable = false;
    this.session.tree.log.file?.close();
  }

  appendMessage(message: Message | CustomMessage | BashExecutionMessage): string {
    return this.#append("message", { message }).id;
  }

  appendThinkingLevelChange(thinkingLevel: string): string {
    return this.#append("thinking_level_change", { thinkingLevel }).id;
  }

  appendModelChange(provider: string, modelId: string): string {
    return this.#append("model_change", { provider, modelId }).id;
  }

  appendUsage(kind: string, provider: string, model: string, usage: Usage, note?: string): UsageEntry {
    return this.#append("usage", { kind, provider, model, usage, note });
  }

  /** A null `firstKeptEntryId` keeps nothing but the summary. */
  appendCompaction(
    summary: string,
    firstKeptEntryId: string | null,
    tokensBefore: number,
    details?: unknown,
    fromHook?: boolean,
    usage?: Usage,
  ): string {
    if (!summary?.trim()) throw new UserError("An empty summary cannot replace the history. Nothing was changed.");
    const fields = { summary, firstKeptEntryId: firstKeptEntryId ?? this.#nextId(), tokensBefore };
    return this.#append("compaction", { ...fields, details, fromHook, usage }).id;
  }

  appendCustomEntry(customType: string, data?: unknown): string {
    return this.#append("custom", { customType, data }).id;
  }

  appendCustomMessageEntry(
    customType: string,
    content: string | InputContent[],
    display: boolean,
    details?: unknown,
  ): string {
    return this.#append("custom_message", { customType, content, display, details }).id;
  }

  /** Names the session. An empty name clears it. */
  appendSessionInfo(name: string): string {
    return this.#append("session_info", { name: name.replace(/[\r\n]+/g, " ").trim() }).id;
  }

  appendContextEdit(targetId: string, replacement: ContextEditEntry["replacement"]): string {
    return this.#append("context_edit", { targetId: this.#linkTo(targetId).id, replacement }).id;
  }

  /** No label, or an empty one, clears it. */
  appendLabelChange(targetId: string, label: string | undefined): string {
    return this.#append("label", { targetId: this.#linkTo(targetId).id, label: label || undefined }).id;
  }

  /** Moves the leaf. The move is stored by the next entry appended. */
  branch(entryId: string): void {
    this.session.tree.moveTo(this.#linkTo(entryId));
  }

  /** Moves the leaf to before the first entry, so that the next one is a new root. */
  resetLeaf(): void {
    this.session.tree.moveTo(undefined);
  }

  /** Moves the leaf and appends a summary of the branch that was left. */
  branchWithSummary(
    entryId: string | null,
    summary: string,
    details?: unknown,
    fromHook?: boolean,
    usage?: Usage,
  ): string {
    const parentId = entryId === null ? null : this.#linkTo(entryId).id;
    const fromId = this.getLeafId() ?? "root";
    return this.#append("branch_summary", { fromId, summary, details, fromHook, usage }, parentId).id;
  }

  /** A new session with the path to `leafId` and its labels. This one stays open and unchanged. */
  forkBranch(leafId: string | null): SessionManager {
    return new SessionManager(copyBranch(this.session, leafId === null ? undefined : this.#linkTo(leafId)));
  }

  /** Like `forkBranch`, but this manager goes on in the new session. Returns its file. */
  createBranchedSession(leafId: string): string | undefined {
    return this.#become(copyBranch(this.session, this.#linkTo(leafId)));
  }

  /** Goes on in an empty session. Returns its file. */
  newSession(options?: NewSessionOptions): string | undefined {
    return this.#become(newSession(this.getCwd(), this.getSessionDir(), options));
  }

  /** Goes on in another file. */
  setSessionFile(file: string): void {
    if (file !== this.getSessionFile()) this.#become(openSession(file, { sessionDir: this.getSessionDir() }));
  }

  #become(session: OpenSession): string | undefined {
    this.close();
    this.session = session;
    return session.path;
  }

  #linkTo(id: string): EntryRef {
    const { tree } = this.session;
    const link = tree.findLive(id) ?? tree.log.find(id);
    if (link && tree.log.read(link)) return link;
    throw new UserError(`This session has no entry with the id "${id}".`);
  }

  #nextId(): string {
    return ((this.#lastId + 1) >>> 0).toString(16).padStart(8, "0");
  }

  #append<Type extends SessionEntry["type"]>(
    type: Type,
    fields: Omit<EntryOf<Type>, keyof SessionEntryBase>,
    parentId = this.getLeafId(),
  ): EntryOf<Type> {
    const { isWritable, path, tree } = this.session;
    if (!isWritable) throw new Error("The session is closed or was opened for reading only");
    const entry = { type, id: this.#nextId(), parentId, timestamp: new Date().toISOString(), ...fields };
    const stored = entry as unknown as EntryOf<Type>;
    if (path && !tree.log.file && isConversation(stored)) this.session = storeFirst(this.session, path, stored);
    else tree.append(stored);
    this.#lastId++;
    for (const listener of this.#listeners) listener(stored);
    return stored;
  }
}

/** Copies a session from anywhere into `sessionDir` and opens the copy. It keeps its id, unless that is taken. */
export function importSession(source: string, cwd: string, sessionDir: string): SessionManager {
  const header = headerOf(source);
  const isFree = header && isValidSessionId(header.id) && !findById(cwd, header.id, sessionDir);
  return SessionManager.forkFrom(source, cwd, sessionDir, isFree ? { id: header.id } : {});
}
