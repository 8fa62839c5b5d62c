import type { CustomEntry, SessionEntry, SessionHeader, SessionTreeNode } from "./entries.ts";
import type { SessionMessage } from "./messages.ts";
import type { ModelReference, SessionContext, SessionProjection } from "./projection.ts";
import type { SessionTree } from "./session-tree.ts";
import type { SessionTotals } from "./totals.ts";

export interface OpenSession {
  header: SessionHeader;
  cwd: string;
  /** Where sessions made from this one go. Empty for a session in memory. */
  sessionDir: string;
  /** Undefined for a session in memory. The file itself appears with the first message. */
  path?: string;
  tree: SessionTree;
  isWritable: boolean;
  /** Those found on opening; the log has the rest. */
  warnings: string[];
}

/**
 * The half of `SessionManager` that only reads. Methods marked "whole tree" load every entry, and keep them until the
 * next compaction. The others cost what the live context costs.
 */
export class SessionView {
  protected session: OpenSession;

  protected constructor(session: OpenSession) {
    this.session = session;
  }

  /** The damaged lines met so far. Those behind a compaction are met only when something reads them. */
  get warnings(): string[] {
    return [...this.session.warnings, ...this.session.tree.log.warnings()];
  }

  isPersisted(): boolean {
    return this.session.path !== undefined;
  }

  getCwd(): string {
    return this.session.cwd;
  }

  getSessionDir(): string {
    return this.session.sessionDir;
  }

  getSessionId(): string {
    return this.session.header.id;
  }

  getSessionFile(): string | undefined {
    return this.session.path;
  }

  getHeader(): SessionHeader {
    return this.session.header;
  }

  getSessionName(): string | undefined {
    return this.session.tree.name();
  }

  /** The model last chosen or used on this branch. */
  getModel(): ModelReference | undefined {
    return this.session.tree.model();
  }

  /** Undefined if this branch never recorded one. */
  getThinkingLevel(): string | undefined {
    return this.session.tree.thinkingLevel();
  }

  getLeafId(): string | null {
    return this.session.tree.leaf?.id ?? null;
  }

  getLeafEntry(): SessionEntry | undefined {
    return this.session.tree.leaf?.entry;
  }

  getLabel(id: string): string | undefined {
    return this.session.tree.labels().get(id)?.label || undefined;
  }

  /** Whole tree, unless the entry is in the live context. */
  getEntry(id: string): SessionEntry | undefined {
    const { tree } = this.session;
    const live = tree.findLive(id);
    if (live) return live.entry;
    tree.log.loadAll();
    return tree.log.find(id)?.entry;
  }

  /** Whole tree. The path from the root to an entry, by default the leaf. */
  getBranch(fromId?: string): SessionEntry[] {
    const { log, leaf } = this.session.tree;
    log.loadAll();
    const path = [...log.ancestry(fromId === undefined ? leaf : log.find(fromId))];
    return path.flatMap((link) => link.entry ?? []).reverse();
  }

  /** The path from the leaf backwards, or its entries of one type. It reads only as far as the caller goes. */
  recentBranch(): Generator<SessionEntry>;
  recentBranch<Type extends SessionEntry["type"]>(type: Type): Generator<Extract<SessionEntry, { type: Type }>>;
  recentBranch(type?: SessionEntry["type"]): Generator<SessionEntry> {
    return this.session.tree.backwards(type);
  }

  /** The newest `custom` entry of a type on this branch. It stays quick when that is far behind, or there is none. */
  lastCustomEntry(customType: string): CustomEntry | undefined {
    return this.session.tree.lastCustom(customType);
  }

  /** Whole tree, in the order written. */
  getEntries(): SessionEntry[] {
    return this.session.tree.log.loadAll().flatMap((link) => link.entry ?? []);
  }

  /** Whole tree. */
  getEntryCount(): number {
    return this.getEntries().length;
  }

  /** Whole tree. */
  getChildren(parentId: string): SessionEntry[] {
    return this.getEntries().filter((entry) => entry.parentId === parentId);
  }

  /** Whole tree, as its roots. */
  getTree(): SessionTreeNode[] {
    return this.session.tree.roots();
  }

  /** The newest compaction, what it kept and what followed. */
  buildContextEntries(): SessionEntry[] {
    return this.session.tree.projection().map((projected) => projected.sourceEntry);
  }

  buildSessionProjection(): SessionProjection {
    return Object.assign(this.buildSessionContext(), { entries: [...this.session.tree.projection()] });
  }

  /** What the model sees. The model and the thinking level are looked up when they are read. */
  buildSessionContext(): SessionContext {
    const { tree } = this.session;
    const messages: SessionMessage[] = [];
    for (const projected of tree.projection()) for (const message of projected.messages) messages.push(message);
    return {
      messages,
      get model() {
        return tree.model() ?? null;
      },
      get thinkingLevel() {
        return tree.thinkingLevel() ?? "off";
      },
    };
  }

  /** Over every branch. The first call reads back to the last compaction that Belay made, or to the start. */
  totals(): SessionTotals {
    return structuredClone(this.session.tree.totals());
  }

  /** Always quick. For a large file that another program compacted, it is undefined until `totals` has counted. */
  totalCost(): number | undefined {
    return this.session.tree.quickTotals()?.cost;
  }
}

export type ReadonlySessionManager = Pick<SessionView, keyof SessionView>;
