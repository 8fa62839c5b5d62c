import fs from "node:fs";
import { libc } from "./libc.ts";

const [SET_FLAGS, CLOSE_ON_EXEC] = [2, 1];

/**
 * Both ends of a pseudo-terminal. Node drops unread output once the program's end closes, and spins on keys that the
 * program does not read. So this holds that end open until `drain`, and does the typing.
 */
export class TerminalEnds {
  readonly #ours: number;
  #theirs: number | undefined;
  #untyped = Buffer.alloc(0);

  constructor(fd: number, name: string) {
    // Otherwise a process that starts meanwhile, even a confined one, could type into it.
    libc.fcntl(fd, SET_FLAGS, CLOSE_ON_EXEC);
    this.#ours = fd;
    this.#theirs = fs.openSync(name, fs.constants.O_RDWR | fs.constants.O_NOCTTY);
  }

  /** Keys for which there is no room wait for the next call. */
  type(keys: string): void {
    if (this.#theirs === undefined) return;
    const all = Buffer.concat([this.#untyped, Buffer.from(keys)]);
    this.#untyped = all.subarray(Math.max(0, libc.write(this.#ours, all, all.length)));
  }

  drain(onOutput: (chunk: Buffer) => void): void {
    for (;;) {
      const chunk = Buffer.alloc(4096);
      const length = libc.read(this.#ours, chunk, chunk.length);
      if (length <= 0) break;
      onOutput(chunk.subarray(0, length));
    }
    if (this.#theirs !== undefined) fs.closeSync(this.#theirs);
    this.#theirs = undefined;
  }
}
