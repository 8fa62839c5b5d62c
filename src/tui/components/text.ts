import type { Component } from "../component.ts";
import { theme } from "../theme/current.ts";
import { truncateToWidth, wrapTextWithAnsi } from "../wrap.ts";
import { type Padding, type Paint, renderPadded } from "./box.ts";

/** Styled text, wrapped between words. */
export class Text implements Component {
  #text: string;
  readonly #padding: Padding;
  #cache: { width: number; lines: string[] } | undefined;

  constructor(text = "", paddingX = 1, paddingY = 1, background?: Paint) {
    this.#text = text;
    this.#padding = { x: paddingX, y: paddingY, background };
  }

  setText(text: string): void {
    if (text !== this.#text) this.#cache = undefined;
    this.#text = text;
  }

  setCustomBgFn(background?: Paint): void {
    this.#padding.background = background;
    this.#cache = undefined;
  }

  setPaddingX(paddingX: number): void {
    this.#padding.x = paddingX;
    this.#cache = undefined;
  }

  invalidate(): void {
    this.#cache = undefined;
  }

  render(width: number): readonly string[] {
    if (this.#cache?.width !== width) {
      this.#cache = { width, lines: renderPadded(width, this.#padding, (inner) => this.layOut(this.#text, inner)) };
    }
    return this.#cache.lines;
  }

  protected layOut(text: string, width: number): readonly string[] {
    return text.trim() ? wrapTextWithAnsi(text, width) : [];
  }
}

/** The first line of some text, shortened to fit. */
export class TruncatedText extends Text {
  constructor(text: string, paddingX = 0, paddingY = 0) {
    super(text, paddingX, paddingY);
  }

  protected override layOut(text: string, width: number): string[] {
    return [truncateToWidth(text.split("\n", 1).join(""), width)];
  }
}

/** A rule across the whole width. */
export class DynamicBorder implements Component {
  readonly #color: Paint;

  constructor(color: Paint = (text) => theme.fg("border", text)) {
    this.#color = color;
  }

  invalidate(): void {}

  render(width: number): string[] {
    return [this.#color("─".repeat(Math.max(1, width)))];
  }
}
