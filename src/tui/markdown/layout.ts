import { visibleWidth } from "../width.ts";
import { sliceByColumn, wrapByColumn, wrapTextWithAnsi } from "../wrap.ts";
import type { Block, Frame } from "./blocks.ts";
import { renderInline } from "./inline.ts";
import { renderTable, splitCells } from "./table.ts";
import type { DefaultTextStyle, MarkdownTheme } from "./theme.ts";

/** Quotes and lists are indented no further once the text would get less room than this. */
const MIN_TEXT_WIDTH = 8;

/** Rules stop short of a wide window's edge, so that they stay one row in the scrollback when it gets narrower. */
const MAX_RULE_WIDTH = 40;

/** Turns blocks into styled lines. */
export class Layout {
  readonly #theme: MarkdownTheme;
  readonly #style: DefaultTextStyle;
  /** Remembers the code last found safe to cut, which is about to be drawn. */
  readonly #highlighted = new WeakMap<readonly string[], string[]>();

  constructor(theme: MarkdownTheme, style: DefaultTextStyle = {}) {
    this.#theme = theme;
    this.#style = style;
  }

  /** Code can be cut unless a comment or string is open, which shows in how a word after it would be coloured. */
  canCut(lines: readonly string[], language: string): boolean {
    const highlighted = this.#highlight([...lines, "x"], language);
    if (highlighted.pop() !== this.#highlight(["x"], language)[0]) return false;
    this.#highlighted.set(lines, highlighted);
    return true;
  }

  render(block: Block, width: number): string[] {
    const room = Math.max(0, width - MIN_TEXT_WIDTH);
    const prefix = (first: boolean): string =>
      sliceByColumn(block.frames.map((frame) => this.#prefix(frame, first)).join(""), 0, room);
    const [first, rest] = block.frames.length > 0 ? [prefix(true), prefix(false)] : ["", ""];
    return this.#content(block, width - visibleWidth(first)).map((line, index) => (index > 0 ? rest : first) + line);
  }

  #prefix(frame: Frame, first: boolean): string {
    if (frame.type === "quote") return `${this.#theme.quoteBorder("│")} `;
    if (!first || !frame.marked) return " ".repeat(frame.marker.length + 1);
    return `${this.#theme.listBullet(frame.marker.length === 1 ? "•" : frame.marker)} `;
  }

  #content(block: Block, width: number): string[] {
    const theme = this.#theme;
    switch (block.type) {
      case "gap":
        return [""];
      case "rule":
        return [theme.hr("─".repeat(Math.min(width, MAX_RULE_WIDTH)))];
      case "heading": {
        const title = theme.bold(renderInline(block.text, theme));
        const styled = block.level > 2 ? this.#prose(title) : theme.heading(title);
        return wrapTextWithAnsi(block.level === 1 ? theme.underline(styled) : styled, width);
      }
      case "paragraph": {
        const text = renderInline(block.lines.join("\n"), theme);
        const isQuoted = block.frames.some(({ type }) => type === "quote");
        return wrapTextWithAnsi(isQuoted ? theme.quote(theme.italic(text)) : this.#prose(text), width);
      }
      case "table": {
        const styled = (cells: readonly string[]): string[] =>
          cells.map((cell) => this.#prose(renderInline(cell, theme)));
        const rows = block.lines.map((line) => styled(splitCells(line)));
        return renderTable({ alignments: block.alignments, header: styled(block.header), rows }, width, theme);
      }
      case "code": {
        const indent = width > MIN_TEXT_WIDTH ? (theme.codeBlockIndent ?? "  ") : "";
        const code = this.#highlighted.get(block.lines) ?? this.#highlight(block.lines, block.language);
        const label = block.language && !block.continued ? [theme.codeBlockBorder(block.language)] : [];
        const room = width - visibleWidth(indent);
        const lines = [...label, ...code].flatMap((line) =>
          visibleWidth(line) > room ? wrapByColumn(line, room) : line,
        );
        return lines.map((line) => indent + line);
      }
    }
  }

  #highlight(lines: readonly string[], language: string): string[] {
    if (lines.length === 0) return [];
    const theme = this.#theme;
    return theme.highlightCode?.(lines.join("\n"), language || undefined) ?? lines.map((line) => theme.codeBlock(line));
  }

  #prose(text: string): string {
    let styled = this.#style.color?.(text) ?? text;
    for (const name of ["bold", "italic", "strikethrough", "underline"] as const) {
      if (this.#style[name]) styled = this.#theme[name](styled);
    }
    return styled;
  }
}
