import { once } from "node:events";

const FLUSH_AT_CHARACTERS = 64 * 1024;

/** Standard output, kept for the mode alone: whatever else the process prints there goes to standard error. */
export class Output {
  private readonly send = process.stdout.write.bind(process.stdout);
  private pending = "";
  private isOpen = true;

  /** `onClosed` runs if the reader goes away. */
  constructor(onClosed: (error: Error) => void) {
    process.stdout.write = (...args: unknown[]): boolean => Reflect.apply(process.stderr.write, process.stderr, args);
    process.stdout.on("error", (error) => {
      if (this.isOpen) onClosed(error);
      this.isOpen = false;
    });
  }

  /** Gathers what one tick produces into one write. A returned promise means that the reader is behind. */
  write(text: string): Promise<unknown> | undefined {
    if (!this.isOpen) return undefined;
    if (this.pending === "") setImmediate(() => this.flush());
    this.pending += text;
    if (this.pending.length >= FLUSH_AT_CHARACTERS) this.flush();
    return this.caughtUp();
  }

  writeRecord(record: unknown): Promise<unknown> | undefined {
    return this.write(`${JSON.stringify(record)}\n`);
  }

  /** A promise for the moment that the reader has caught up, if it is behind. */
  caughtUp(): Promise<unknown> | undefined {
    return this.isOpen && process.stdout.writableNeedDrain ? once(process.stdout, "drain").catch(() => {}) : undefined;
  }

  /** Resolves when the system has taken everything. */
  finish(): Promise<unknown> {
    return new Promise((resolve) => this.flush(resolve));
  }

  private flush(done?: (value: unknown) => void): void {
    const text = this.pending;
    this.pending = "";
    if (this.isOpen && (text || done)) this.send(text, done);
    else done?.(undefined);
  }
}
