import { plainText } from "../../base/plain-text.ts";
import type { Component } from "../component.ts";
import { renderPadded } from "../components/box.ts";
import { type Block, BlockReader } from "./blocks.ts";
import { Layout } from "./layout.ts";
import type { DefaultTextStyle, MarkdownTheme } from "./theme.ts";

/** Of an unfinished line, only this much of the end is shown, which is more than a screen holds. */
const MAX_PREVIEW_LENGTH = 8000;

/** The start of a line that may yet become a marker, fence or underline. Showing it would only flicker. */
const UNDECIDED = /^[\s\-=*+_#>`~|:]*$/;

/**
 * Markdown that is still arriving. `take` hands over the lines that can no longer change, to be printed, and
 * `render` draws the rest. However the text was split, the lines taken are those of the whole text.
 */
export class MarkdownStream implements Component {
  readonly #layout: Layout;
  readonly #reader: BlockReader;
  readonly #paddingX: number;
  #unfinishedLine = "";
  #finished: Block[] = [];
  #cache: { width: number; lines: string[] } | undefined;

  constructor(theme: MarkdownTheme, paddingX = 0, style?: DefaultTextStyle) {
    this.#layout = new Layout(theme, style);
    this.#reader = new BlockReader((lines, language) => this.#layout.canCut(lines, language));
    this.#paddingX = paddingX;
  }

  /** Adds text. Control codes in it are dropped. */
  append(delta: string): void {
    this.#cache = undefined;
    let start = 0;
    for (let end = delta.indexOf("\n"); end >= 0; end = delta.indexOf("\n", start)) {
      this.#unfinishedLine += delta.slice(start, end);
      this.#finishLine();
      start = end + 1;
    }
    this.#unfinishedLine += delta.slice(start);
  }

  /** Says that no more text will come, so that `take` hands over everything. */
  end(): void {
    if (this.#unfinishedLine) this.#finishLine();
    this.#reader.end();
    this.#cache = undefined;
  }

  take(width: number): string[] {
    const blocks = this.#finished.concat(this.#reader.take());
    this.#finished = [];
    if (blocks.length > 0) this.#cache = undefined;
    return this.#draw(blocks, width);
  }

  /** Everything that has not been taken, as if the text ended here. */
  render(width: number): readonly string[] {
    if (this.#cache?.width === width) return this.#cache.lines;
    this.#finished = this.#finished.concat(this.#reader.take());
    const trial = this.#reader.fork();
    const line = plainText(this.#unfinishedLine.slice(-MAX_PREVIEW_LENGTH));
    if (!UNDECIDED.test(line)) trial.read(line);
    trial.end();
    this.#cache = { width, lines: this.#draw(this.#finished.concat(trial.take()), width) };
    return this.#cache.lines;
  }

  invalidate(): void {
    this.#cache = undefined;
  }

  #finishLine(): void {
    this.#reader.read(plainText(this.#unfinishedLine));
    this.#unfinishedLine = "";
  }

  #draw(blocks: readonly Block[], width: number): string[] {
    return renderPadded(width, { x: this.#paddingX, y: 0 }, (inner) =>
      blocks.flatMap((block) => this.#layout.render(block, inner)),
    );
  }
}
