import fs from "node:fs";
import path from "node:path";
import { codeOf, ExitStatus, messageOf, UserError } from "../base/errors.ts";
import { type Lock, tryLock } from "../base/lock.ts";
import { makePrivateFolder } from "../base/write-file.ts";
import { CURRENT_SESSION_VERSION, type SessionHeader } from "./entries.ts";
import { readFileName } from "./file-name.ts";
import { NEWLINE, type ReadAt, readerOf, readLines, withFile, writeLines } from "./lines.ts";
import { isOutdated, migrateLines } from "./migrate.ts";
import { parseHeader, peekHead } from "./parse.ts";

/** A header holds two paths at most. A longer first line belongs to some other kind of file. */
const MAX_HEADER_BYTES = 64 * 1024;

interface Layout {
  header: SessionHeader;
  /** Where the first entry starts. */
  bodyStart: number;
  size: number;
  hasLostHeader: boolean;
}

/** Undefined if the file is not a session. One that has lost its header is known by its name and its entries. */
export function readLayout(file: string): Layout | undefined {
  return withFile(file, (descriptor) => {
    const stats = fs.fstatSync(descriptor);
    if (!stats.isFile()) return undefined;
    const { size } = stats;
    for (const { position, bytes } of readLines(readerOf(descriptor), 0, Math.min(size, MAX_HEADER_BYTES))) {
      const text = bytes.toString();
      if (text.trim() === "") continue;
      const header = parseHeader(text);
      if (header) return { header, bodyStart: position + bytes.length + 1, size, hasLostHeader: false };
      const named = readFileName(file);
      if (!named) return undefined;
      if (!peekHead(text)) continue;
      const standIn: SessionHeader = { type: "session", version: CURRENT_SESSION_VERSION, ...named, cwd: "" };
      return { header: standIn, bodyStart: position, size, hasLostHeader: true };
    }
    return undefined;
  });
}

/** One session's bytes on disk. A writer holds the lock and a descriptor until it closes; a reader holds nothing. */
export class SessionFile {
  readonly path: string;
  readonly header: SessionHeader;
  readonly bodyStart: number;
  readonly hasLostHeader: boolean;
  /** Where the next line goes, which is past the end while the last line lacks its line end. */
  #end: number;
  #appendedTo: number | undefined;
  #writer?: { descriptor: number; lock: Lock };

  private constructor(file: string) {
    const layout = readLayout(file);
    if (!layout) {
      throw new UserError(`${file} is not a session: its first line is not a session header. It was left as it is.`);
    }
    if ((layout.header.version ?? 1) > CURRENT_SESSION_VERSION) {
      throw new UserError(`${file} is in session format ${layout.header.version}. Update Belay to open it.`);
    }
    this.path = file;
    this.header = layout.header;
    this.bodyStart = layout.bodyStart;
    this.hasLostHeader = layout.hasLostHeader;
    this.#end = this.#nextLineAfter(layout.size);
  }

  static forReading(file: string): SessionFile {
    return explained("read", file, () => new SessionFile(file));
  }

  /** Locks the file, and brings it to the current version. */
  static forWriting(file: string): SessionFile {
    // Checked before locking, so that nothing appears beside a file that is not a session.
    SessionFile.forReading(file);
    return SessionFile.#locked(file, (target) => {
      const stored = new SessionFile(file);
      if (!isOutdated(stored.header)) return;
      const header = { ...stored.header, version: CURRENT_SESSION_VERSION };
      writeLines(target, withHeader(header, stored.currentLines()), { sync: true });
    });
  }

  static create(file: string, header: SessionHeader, lines: Iterable<string | Buffer>): SessionFile {
    explained("write", file, () => makePrivateFolder(path.dirname(file)));
    return SessionFile.#locked(file, (target) => {
      if (!isVacant(target)) throw inUse(file, "another process");
      writeLines(target, withHeader(header, lines));
    });
  }

  static #locked(file: string, prepare: (target: string) => void): SessionFile {
    return explained("write", file, () => {
      const target = realPathOf(file);
      const lock = tryLock(target);
      if ("heldBy" in lock) throw inUse(file, lock.heldBy);
      try {
        prepare(target);
        const opened = new SessionFile(file);
        opened.#writer = { descriptor: fs.openSync(target, "a+"), lock };
        return opened;
      } catch (error) {
        lock.release();
        throw error;
      }
    });
  }

  get end(): number {
    return this.#end;
  }

  readonly read: ReadAt = (buffer, position) => {
    const read = (descriptor: number): number => readerOf(descriptor)(buffer, position);
    return this.#writer ? read(this.#writer.descriptor) : explained("read", this.path, () => withFile(this.path, read));
  };

  /** Every line after the header, in the current version. */
  *currentLines(): Generator<string | Buffer> {
    const lines = readLines(this.read, this.bodyStart, this.#end);
    yield* migrateLines(this.header, bytesOf(lines));
  }

  /** Stores a line whole or not at all, and returns where it starts. */
  append(line: string): number {
    if (!this.#writer) throw new Error(`${this.path} is not open for writing`);
    const { descriptor } = this.#writer;
    const { size, nlink } = fs.fstatSync(descriptor);
    if (nlink === 0) {
      const advice = "Clone the session to go on in a new file.";
      throw new UserError(`${this.path} was deleted or replaced while in use. ${advice}`, ExitStatus.failed);
    }
    // A line that a crash tore, or one from a program that knows nothing of the lock, may lack its line end.
    const position = size === this.#appendedTo ? size : this.#nextLineAfter(size);
    const bytes = Buffer.from(position > size ? `\n${line}\n` : `${line}\n`);
    explained("write", this.path, () => {
      try {
        fs.writeFileSync(descriptor, bytes);
      } catch (error) {
        fs.ftruncateSync(descriptor, size);
        throw error;
      }
    });
    this.#end = this.#appendedTo = size + bytes.length;
    return position;
  }

  /** The line numbers at some ascending positions. */
  lineNumbers(positions: readonly number[]): number[] {
    const numbers: number[] = [];
    let count = 0;
    for (const { position } of readLines(this.read, 0, (positions.at(-1) ?? -1) + 1)) {
      count++;
      if (position === positions[numbers.length]) numbers.push(count);
    }
    return numbers;
  }

  close(): void {
    if (!this.#writer) return;
    fs.closeSync(this.#writer.descriptor);
    this.#writer.lock.release();
    this.#writer = undefined;
  }

  #nextLineAfter(size: number): number {
    const last = Buffer.of(NEWLINE);
    if (size > 0) this.read(last, size - 1);
    return last[0] === NEWLINE ? size : size + 1;
  }
}

/** Nothing is there, or only an empty file such as `mktemp` makes. */
export function isVacant(file: string): boolean {
  const stats = explained("read", file, () => fs.statSync(file, { throwIfNoEntry: false }));
  return !stats || (stats.isFile() && stats.size === 0);
}

/** Every name for a file must lead to the same lock. */
function realPathOf(file: string): string {
  if (fs.existsSync(file)) return fs.realpathSync.native(file);
  return path.join(fs.realpathSync.native(path.dirname(file)), path.basename(file));
}

function* withHeader(header: SessionHeader, lines: Iterable<string | Buffer>): Generator<string | Buffer> {
  yield JSON.stringify(header);
  yield* lines;
}

function* bytesOf(lines: Iterable<{ bytes: Buffer }>): Generator<Buffer> {
  for (const { bytes } of lines) yield bytes;
}

function inUse(file: string, holder: string): UserError {
  return new UserError(`${file} is in use by ${holder}. Quit or /detach there, or go on in a copy with --fork.`);
}

function explained<Result>(action: "read" | "write", file: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    const code = codeOf(error);
    if (!code) throw error;
    if (action === "read" && code === "ENOENT") {
      throw new UserError(`There is no session at ${file}. Run "belay sessions" to list them.`);
    }
    if (action === "read") throw new UserError(`Cannot read the session ${file} (${messageOf(error)}).`);
    const advice = ["ENOSPC", "EDQUOT", "EFBIG"].includes(code)
      ? "Free some disk space and try again; what was stored before is intact."
      : "Make it writable, go on in a copy with --fork, or choose another folder with --session-dir.";
    throw new UserError(`Cannot write the session ${file} (${code}). ${advice}`, ExitStatus.failed);
  }
}
