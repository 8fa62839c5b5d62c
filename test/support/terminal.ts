import xterm from "@xterm/headless";
import type { Terminal } from "../../src/tui/terminal.ts";

/** A terminal emulator in memory, for tests that compare screens as text. */
export class TestTerminal implements Terminal {
  readonly reflow = "xterm.js";
  readonly emulator: xterm.Terminal;
  /** Everything written so far, escape sequences included. */
  written = "";
  #onInput: ((data: string) => void) | undefined;
  #onResize: (() => void) | undefined;

  constructor(columns = 80, rows = 24) {
    this.emulator = new xterm.Terminal({ cols: columns, rows, scrollback: 10_000, allowProposedApi: true });
  }

  get columns(): number {
    return this.emulator.cols;
  }

  get rows(): number {
    return this.emulator.rows;
  }

  start(onInput: (data: string) => void, onResize: () => void): void {
    this.#onInput = onInput;
    this.#onResize = onResize;
  }

  stop(): void {
    this.#onInput = undefined;
    this.#onResize = undefined;
  }

  write(data: string): void {
    this.written += data;
    this.emulator.write(data);
  }

  /** Sends each argument as one key or one paste. */
  press(...keys: string[]): void {
    for (const key of keys) this.#onInput?.(key);
  }

  /** Sends each character as a key. */
  type(text: string): void {
    this.press(...text);
  }

  async resize(columns: number, rows: number): Promise<void> {
    await this.#settle();
    this.emulator.resize(columns, rows);
    this.#onResize?.();
  }

  /** The rows in view, without empty ones at the end. */
  async screen(): Promise<string[]> {
    await this.#settle();
    return this.#read(this.emulator.buffer.active.baseY, false);
  }

  /** The scrollback and the rows in view, with lines that the terminal wrapped joined again. */
  async lines(): Promise<string[]> {
    await this.#settle();
    return this.#read(0, true);
  }

  async text(): Promise<string> {
    return (await this.lines()).join("\n");
  }

  /** Where the cursor is among the rows in view, counted from zero. */
  async cursor(): Promise<{ row: number; column: number }> {
    await this.#settle();
    const { cursorX, cursorY } = this.emulator.buffer.active;
    return { row: cursorY, column: cursorX };
  }

  /** Lets a frame that a key asked for be drawn, and the emulator read it. */
  async #settle(): Promise<void> {
    await Promise.resolve();
    await new Promise<void>((resolve) => this.emulator.write("", resolve));
  }

  #read(first: number, join: boolean): string[] {
    const buffer = this.emulator.buffer.active;
    const lines: string[] = [];
    for (let index = first; index < buffer.length; index++) {
      const line = buffer.getLine(index);
      const start = join && line?.isWrapped ? (lines.pop() ?? "") : "";
      lines.push(start + line?.translateToString(true));
    }
    const trimmed = lines.map((line) => line.trimEnd());
    return trimmed.slice(0, trimmed.findLastIndex(Boolean) + 1);
  }
}
