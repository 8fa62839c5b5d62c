import { requireMemoryFor, textToParse } from "../base/memory.ts";
import type { SessionEntry } from "./entries.ts";
import { BackwardReader } from "./lines.ts";
import { type EntryHead, HEAD_BYTES, parseEntry, peekHead } from "./parse.ts";
import type { SessionFile } from "./session-file.ts";

const MAX_LISTED_DAMAGE = 10;
/** Just under the longest string that Node can make. */
const MAX_LINE_BYTES = 500_000_000;

/** An entry's place in the log and in the tree. Following links costs far less than reading entries. */
export interface EntryRef extends EntryHead {
  /** Its byte offset in the file, or its index in a log without one. */
  position: number;
  /** The position of its line end. */
  end: number;
  entry?: SessionEntry;
}

export interface Placed extends EntryRef {
  entry: SessionEntry;
}

/**
 * A session's entries in the order written. The newest are in memory and the rest are read when asked for.
 * Every walk goes towards the start of the log, so no file can make one loop.
 */
export class EntryLog {
  readonly file?: SessionFile;
  readonly #reader?: BackwardReader;
  /** The end of the log, with nothing missing. */
  #loaded: EntryRef[] = [];
  /** What lies before this position is only in the file. */
  #loadedFrom: number;
  #byId?: Map<string, EntryRef>;
  /** Entries in use elsewhere, by their ends: meeting one again gives the same object, and reads nothing. */
  #held = new Map<number, Placed>();
  readonly #typesSeen = new Set<string>();
  #surveyedFrom = Infinity;
  /** Line numbers by position, counted when first asked for. */
  readonly #damage = new Map<number, number | undefined>();

  constructor(file?: SessionFile) {
    this.file = file;
    this.#reader = file && new BackwardReader(file.read);
    this.#loadedFrom = file?.end ?? 0;
  }

  /** Where the next entry will go. */
  get end(): number {
    return this.file?.end ?? this.#loaded.length;
  }

  append(entry: SessionEntry): Placed {
    const position = this.file ? this.file.append(JSON.stringify(entry)) : this.end;
    const end = this.file ? this.file.end - 1 : position;
    const placed = { type: entry.type, id: entry.id, parentId: entry.parentId, position, end, entry };
    this.#loaded.push(placed);
    this.#byId?.set(entry.id, placed);
    this.#typesSeen.add(entry.type);
    return placed;
  }

  /** Undefined if the line is damaged. */
  read(link: EntryRef): SessionEntry | undefined {
    return link.entry ?? this.#parse(link.position, link.end);
  }

  /** Links from the newest to the oldest. */
  *links(before = Infinity): Generator<EntryRef> {
    for (let link = this.#previous(before); link; link = this.#previous(link.position)) yield link;
  }

  /** `link`, then its ancestors. */
  *ancestry(link: EntryRef | undefined): Generator<EntryRef> {
    for (; link; link = this.parentOf(link)) yield link;
  }

  /** A parent that is lost is stood in for by the entry written before its first child, which keeps the path whole. */
  parentOf(child: EntryRef): EntryRef | undefined {
    if (child.parentId === null) return undefined;
    const known = this.#byId?.get(child.parentId);
    if (known && known.position < child.position) return known;
    let firstChild = child;
    for (let link = this.#previous(child.position); link; link = this.#previous(link.position)) {
      if (link.id === child.parentId) return link;
      if (link.parentId === child.parentId) firstChild = link;
    }
    return this.#previous(firstChild.position);
  }

  find(id: string): EntryRef | undefined {
    if (this.#byId) return this.#byId.get(id);
    for (const link of this.links()) if (link.id === id) return link;
    return undefined;
  }

  /** Whether any entry has this type. All such questions together pass over the file at most once. */
  has(type: string): boolean {
    while (!this.#typesSeen.has(type)) {
      const link = this.#previous(this.#surveyedFrom);
      if (!link) return false;
      this.#typesSeen.add(link.type);
      this.#surveyedFrom = link.position;
    }
    return true;
  }

  /** Every link, oldest first, with its entry unless that is damaged. They stay in memory until `unload`. */
  loadAll(): readonly EntryRef[] {
    if (this.#byId) return this.#loaded;
    requireMemoryFor(this.#loadedFrom);
    this.loadMore(Infinity);
    this.#byId = new Map(this.#loaded.map((link) => [link.id, link]));
    return this.#loaded;
  }

  /** Loads about `bytes` more of the earlier entries, and says whether any may be left. */
  loadMore(bytes: number): boolean {
    const earlier: EntryRef[] = [];
    let from = 0;
    for (const link of this.links(this.#loadedFrom)) {
      earlier.push({ ...link, entry: this.read(link) });
      if (this.#loadedFrom - link.position < bytes) continue;
      from = link.position;
      break;
    }
    this.#loaded = earlier.reverse().concat(this.#loaded);
    this.#loadedFrom = from;
    return from > 0;
  }

  hold(entries: readonly Placed[]): void {
    this.#held = new Map(entries.map((placed) => [placed.end, placed]));
  }

  /** Forgets what the file can give back, except for the held entries. */
  unload(): void {
    if (!this.file) return;
    this.#loaded = [];
    this.#loadedFrom = this.file.end;
    this.#byId = undefined;
  }

  /** One sentence for each damaged line met so far. */
  warnings(): string[] {
    const { file } = this;
    if (!file) return [];
    const listed = [...this.#damage.keys()].sort((a, b) => a - b).slice(0, MAX_LISTED_DAMAGE);
    const uncounted = listed.filter((position) => this.#damage.get(position) === undefined);
    const numbers = file.lineNumbers(uncounted);
    for (const [index, position] of uncounted.entries()) this.#damage.set(position, numbers[index]);
    const warnings = listed.map((position) => describeDamage(file.path, this.#damage.get(position)));
    const more = this.#damage.size - listed.length;
    return more > 0 ? [...warnings, `${file.path} has ${more} more damaged lines.`] : warnings;
  }

  #previous(position: number): EntryRef | undefined {
    let low = 0;
    for (let high = this.#loaded.length; low < high; ) {
      const middle = (low + high) >> 1;
      if ((this.#loaded[middle]?.position ?? Infinity) < position) low = middle + 1;
      else high = middle;
    }
    return low > 0 ? this.#loaded[low - 1] : this.#previousInFile(Math.min(position, this.#loadedFrom));
  }

  #previousInFile(next: number): EntryRef | undefined {
    const reader = this.#reader;
    if (!this.file || !reader) return undefined;
    for (let position = next; position > this.file.bodyStart; ) {
      const end = position - 1;
      const held = this.#held.get(end);
      if (held) return held;
      position = reader.lineStart(end);
      const peeked = peekHead(reader.text(position, Math.min(end, position + HEAD_BYTES)));
      const entry = peeked ? undefined : this.#parse(position, end);
      const head = peeked ?? entry;
      if (head) return { type: head.type, id: head.id, parentId: head.parentId, position, end, entry };
    }
    return undefined;
  }

  #parse(position: number, end: number): SessionEntry | undefined {
    const held = this.#held.get(end)?.entry;
    if (held || !this.#reader || this.#damage.has(position)) return held;
    const text = end - position <= MAX_LINE_BYTES ? textToParse(this.#reader.bytes(position, end)) : undefined;
    const entry = text === undefined ? undefined : parseEntry(text);
    if (!entry && text?.trim() !== "") this.#damage.set(position, undefined);
    return entry;
  }
}

export function describeDamage(file: string, line: number | undefined): string {
  return `Line ${line} of ${file} is damaged and was skipped.`;
}
