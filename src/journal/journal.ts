import fs from "node:fs";
import path from "node:path";
import { codeOf, messageOf } from "../base/errors.ts";
import { shortId } from "../base/ids.ts";
import { isRealFolder, statsAt } from "../base/stats.ts";
import { linkTarget, nativePath } from "../base/stray-bytes.ts";
import { copyToNewFile, makePrivateFolder } from "../base/write-file.ts";
import { type Entry, LOG_NAME, type Saved, type SavedFile, type Stamp, stampFrom } from "./entries.ts";
import { traitsOf } from "./traits.ts";

const GIGABYTE = 1024 ** 3;
/** A link is free at any size, so only copies are limited. */
const COPY_LIMITS = { file: GIGABYTE, total: 4 * GIGABYTE };

/**
 * What is about to happen to a file. One that loses its name is saved as a hard link. One that moves is copied if it
 * can be, since programs such as gzip refuse a file that has a second name.
 */
export type Fate = "write" | "remove" | "move";

/** What lies in a closed folder is not missing. */
function lookAt(file: string): fs.Stats | "closed" | undefined {
  try {
    return fs.lstatSync(nativePath(file), { throwIfNoEntry: false });
  } catch (error) {
    return codeOf(error) === "EACCES" ? "closed" : undefined;
  }
}

/** Saves the state of each path before its first change. Several processes may write to one folder. */
export class Journal {
  readonly #folder: string;
  readonly #limits: typeof COPY_LIMITS;
  readonly #prefix = shortId();
  /** The paths that are being changed, and how the others were left. */
  readonly #unsettled = new Set<string>();
  readonly #stamps = new Map<string, Stamp>();
  /** The saved links that may still have another name, by inode, with the file as it was before the link. */
  readonly #links = new Map<number, { saved: string; stats: fs.Stats }>();
  /** The changed paths of each file that has several names, with the state that was saved under each. */
  readonly #twins = new Map<string, Map<string, Saved | undefined>>();
  #log: number | undefined;
  #savedFiles = 0;
  #copiedBytes = 0;

  constructor({ folder }: { folder: string }, limits: typeof COPY_LIMITS = COPY_LIMITS) {
    this.#folder = folder;
    this.#limits = limits;
  }

  /**
   * Call it before the change, with a real path. Returns what was there, unless the journal has that state already.
   * Throws if the log cannot be written.
   */
  save(file: string, fate: Fate): Saved | null | undefined {
    const mayAlterLink = fate === "write" && this.#links.size > 0;
    if (this.#unsettled.has(file) && !mayAlterLink) return undefined;
    const stats = lookAt(file);
    // The change will fail as the look did.
    if (stats === "closed") return undefined;
    if (mayAlterLink && stats && stats.nlink > 1) this.#turnIntoCopy(stats.ino);
    if (this.#unsettled.has(file)) return undefined;
    const [stamp, twins] = [stampFrom(stats), this.#twinsOf(stats)];
    // A write under one name is a write under all, so what is there now may be the run's work already.
    const own = [...(twins ?? [])].filter(([name]) => this.#unsettled.has(name) || this.#stamps.get(name) === stamp);
    let before: Saved | null | undefined;
    if (this.#stamps.get(file) === stamp) this.#reopen(file);
    else {
      this.#open();
      const first = own.find(([, state]) => state)?.[1];
      before = first ?? (stats ? { ...this.#keep(file, stats, fate), traits: traitsOf(file, stats) } : null);
      this.#append([{ file, before, stamp }]);
      this.#unsettled.add(file);
      twins?.set(file, before ?? undefined);
    }
    if (fate === "write") for (const [name] of own) this.#reopen(name);
    return before;
  }

  get isSettled(): boolean {
    return this.#unsettled.size === 0;
  }

  /** Notes how the changed paths were left, so that a later change by someone else can be told apart. */
  settle(isStillChanging: (file: string) => boolean = () => false): void {
    const realFolders = new Set<string>();
    const entries = [...this.#unsettled].flatMap((file) => {
      const found = isStillChanging(file) ? "closed" : lookAt(file);
      if (found === "closed") return [];
      // A folder that has moved may have left a link in its place.
      const stats = found && isRealFolder(path.dirname(file), realFolders) ? found : undefined;
      const twins = this.#twinsOf(stats);
      twins?.set(file, twins.get(file));
      return { file, after: stampFrom(stats) };
    });
    for (const { file, after } of entries) {
      this.#unsettled.delete(file);
      this.#stamps.set(file, after);
    }
    this.#append(entries);
    for (const [inode, { saved, stats }] of this.#links) {
      const names = statsAt(saved)?.nlink ?? 0;
      // More names than before: the file was not removed after all.
      if (names > stats.nlink) this.#turnIntoCopy(inode);
      else if (names <= 1) this.#links.delete(inode);
    }
    if (this.#log !== undefined) fs.closeSync(this.#log);
    this.#log = undefined;
  }

  noteGap(gap: string): void {
    this.#append([{ gap }]);
  }

  #reopen(file: string): void {
    if (!this.#unsettled.has(file)) this.#append([{ file, isReopened: true }]);
    this.#unsettled.add(file);
  }

  #twinsOf(stats: fs.Stats | undefined): Map<string, Saved | undefined> | undefined {
    if (!stats?.isFile() || stats.nlink < 2) return undefined;
    const id = `${stats.dev}:${stats.ino}:${stats.birthtimeMs}`;
    return this.#twins.get(id) ?? this.#twins.set(id, new Map()).get(id);
  }

  #open(): number {
    if (this.#log === undefined) makePrivateFolder(this.#folder);
    this.#log ??= fs.openSync(path.join(this.#folder, LOG_NAME), "a", 0o600);
    return this.#log;
  }

  /** The break comes first, so that a line which was cut short spoils no other. */
  #append(entries: Entry[]): void {
    const text = entries.map((entry) => `\n${JSON.stringify(entry)}`).join("");
    if (text) fs.writeFileSync(this.#open(), text);
  }

  #keep(file: string, stats: fs.Stats, fate: Fate): Saved {
    const mode = stats.mode & 0o7777;
    if (stats.isDirectory()) return { kind: "folder", mode };
    if (stats.isSymbolicLink()) return { kind: "link", target: linkTarget(file) };
    if (!stats.isFile()) return { kind: "other" };
    const facts: SavedFile = { kind: "file", mode, size: stats.size, mtimeMs: stats.mtimeMs };
    const name = `${this.#prefix}-${++this.#savedFiles}`;
    const saved = `${this.#folder}/${name}`;
    if (fate === "remove" && this.#link(file, saved, stats)) return { ...facts, saved: name };
    const unsaved = this.#copy(file, saved, stats);
    const isKept = !unsaved || (fate === "move" && this.#link(file, saved, stats));
    return isKept ? { ...facts, saved: name } : { ...facts, unsaved };
  }

  /** False on another file system, for another user's file, and for a second name of a file that is linked already. */
  #link(file: string, saved: string, stats: fs.Stats): boolean {
    if (stats.nlink > 1 && this.#links.has(stats.ino)) return false;
    try {
      fs.linkSync(nativePath(file), saved);
      this.#links.set(stats.ino, { saved, stats });
      return true;
    } catch {
      return false;
    }
  }

  /** Returns why there is no copy, if there is none. */
  #copy(file: string, copy: string, { size, mtimeMs }: fs.Stats): string | undefined {
    if (size > this.#limits.file) return "it is too large to copy";
    if (this.#copiedBytes + size > this.#limits.total) return "too much had been copied already";
    try {
      copyToNewFile(nativePath(file), copy);
      fs.utimesSync(copy, new Date(), mtimeMs / 1000);
      this.#copiedBytes += size;
      return undefined;
    } catch (error) {
      return `it could not be copied (${codeOf(error) ?? messageOf(error)})`;
    }
  }

  /** If that fails the link stays, and `isIntact` tells whether it still has the old content. */
  #turnIntoCopy(inode: number): void {
    const link = this.#links.get(inode);
    this.#links.delete(inode);
    if (!link || this.#copy(link.saved, `${link.saved}.copy`, link.stats)) return;
    fs.renameSync(`${link.saved}.copy`, link.saved);
  }
}
