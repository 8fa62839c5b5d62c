import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { type IPty, spawn } from "@lydell/node-pty";
import { PATIENCE_MS, type Usage, type World } from "./world.ts";

/** What a terminal answers about its colours and its features. A program may wait for these before it draws. */
const ANSWERS: [query: string, answer: string][] = [
  ["\x1b]10;?", "\x1b]10;rgb:ffff/ffff/ffff\x1b\\"],
  ["\x1b]11;?", "\x1b]11;rgb:0000/0000/0000\x1b\\"],
  ["\x1b[c", "\x1b[?1;2c"],
];
/** Enough of the last output to find a text that two chunks share. */
const OVERLAP = 1000;
const SETTLE_MS = 400;
const [CLEAR_LINE, END_OF_INPUT] = ["\x15", "\x04"];

/** The agent in a pseudo-terminal of 120 by 40 cells. */
export class Screen {
  readonly startedAt = performance.now();
  readonly #world: World;
  readonly #child: IPty;
  readonly #exit: Promise<number>;

  constructor(world: World, args: string[] = []) {
    const [program = "", ...rest] = world.metered(args);
    this.#world = world;
    this.#child = spawn(program, rest, { cols: 120, rows: 40, cwd: world.cwd, env: world.env });
    this.#exit = new Promise((resolve) => this.#child.onExit(({ exitCode }) => resolve(exitCode)));
    world.own(this.#child.pid, this.#exit);
    this.#child.onData((output) => {
      for (const [query, answer] of ANSWERS) if (output.includes(query)) this.#child.write(answer);
    });
  }

  /** Resolves to the time at which `text` is next drawn. */
  shows(text: string): Promise<number> {
    return new Promise((resolve, reject) => {
      let recent = "";
      const fail = (): void =>
        reject(new Error(`The screen never showed "${text}". It ends: ${stripVTControlCharacters(recent)}`));
      const timer = setTimeout(fail, PATIENCE_MS).unref();
      this.#exit.then(fail);
      const watcher = this.#child.onData((output) => {
        const now = performance.now();
        recent = recent.slice(-OVERLAP) + output;
        if (!stripVTControlCharacters(recent).includes(text)) return;
        watcher.dispose();
        clearTimeout(timer);
        resolve(now);
      });
    });
  }

  /** Resolves to the milliseconds from sending `keys` until `text` is drawn. */
  async type(keys: string, text: string): Promise<number> {
    const start = performance.now();
    const shown = this.shows(text);
    this.#child.write(keys);
    return (await shown) - start;
  }

  /** Lets the work that follows a frame finish. */
  settle(): Promise<void> {
    return sleep(SETTLE_MS);
  }

  async quit(): Promise<Usage> {
    // A busy program may not take the first request.
    const asking = setInterval(() => this.#child.write(CLEAR_LINE + END_OF_INPUT), SETTLE_MS).unref();
    const status = await Promise.race([this.#exit, sleep(PATIENCE_MS, "none", { ref: false })]);
    clearInterval(asking);
    assert.equal(status, 0, `The screen ended with status ${status}.`);
    return this.#world.usage();
  }
}
