import { TAB } from "../width.ts";
import { type Alignment, parseAlignments, splitCells } from "./table.ts";

/** A quote or list item around a block. An item's marker is set only for the first block in it. */
export type Frame = { type: "quote" } | { type: "item"; indent: number; marker: string; marked: boolean };

export type Content =
  | { type: "gap" | "rule" }
  | { type: "heading"; level: number; text: string }
  | { type: "paragraph"; lines: readonly string[] }
  | { type: "code"; lines: readonly string[]; language: string; continued: boolean }
  | { type: "table"; header: readonly string[]; alignments: readonly Alignment[]; lines: readonly string[] };

/** A piece of the document that no later text can change. */
export type Block = Content & { frames: readonly Frame[] };

/** The block being read. Code has the fence that will end it, or none if it is only indented. */
type Open = Extract<Content, { lines: unknown }> & { fence?: { marks: string; indent: number } };

/** Whether code can be cut after these lines, and its rest be highlighted without them. */
type CanCut = (lines: readonly string[], language: string) => boolean;

/** Longer blocks are handed over in parts, which bounds the work for one frame. */
const PART_LINES = { paragraph: 12, code: 12, table: 100, uncutCode: 240 };
const MAX_DEPTH = 12;

const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( {0,3})([-*+]|\d{1,9}[.)])(?: {1,4}(?=\S)| |$)/;
const RULE = /^ {0,3}(?:(?:- *){3,}|(?:\* *){3,}|(?:_ *){3,})$/;
const HEADING = /^ {0,3}(#{1,6})(?: +|$)/;
const UNDERLINE = /^ {0,3}(={3,}|-{3,}) *$/;
const FENCE = /^( {0,3})(`{3,}(?=[^`]*$)|~{3,}) *([\w+#-]*)/;

function indentOf(line: string): number {
  return line.length - line.trimStart().length;
}

/**
 * Finds Markdown's blocks one line at a time, never looking back at what it has handed over. A parser of whole
 * documents could not say which lines of a long list or code block are final.
 */
export class BlockReader {
  readonly #canCut: CanCut;
  #blocks: Block[] = [];
  #frames: readonly Frame[] = [];
  #open: Open | undefined;
  #started = false;
  /** The frames around an empty line that is owed before the next block. */
  #gap: readonly Frame[] | undefined;

  constructor(canCut: CanCut) {
    this.#canCut = canCut;
  }

  /** A reader in the same state, with no blocks waiting, on which to try out an unfinished line. */
  fork(): BlockReader {
    const copy = new BlockReader(() => false);
    copy.#frames = this.#frames;
    copy.#open = this.#open;
    copy.#started = this.#started;
    copy.#gap = this.#gap;
    return copy;
  }

  take(): Block[] {
    return this.#blocks.splice(0);
  }

  end(): void {
    this.#close();
  }

  read(source: string): void {
    let line = source.replaceAll("\t", TAB);
    let depth = 0;
    for (const frame of this.#frames) {
      const length = continuation(frame, line);
      if (length === undefined) break;
      line = line.slice(length);
      depth++;
    }
    if (depth < this.#frames.length) {
      this.#close();
      this.#frames = this.#frames.slice(0, depth);
    }
    if (this.#open?.type === "code" && this.#readCode(this.#open, line)) return;
    this.#readLeaf(this.#openFrames(line));
  }

  /** Returns whether the line belonged to the code. */
  #readCode(open: Open, line: string): boolean {
    const { fence } = open;
    if (!fence && indentOf(line) < TAB.length) {
      this.#close();
      return false;
    }
    const text = line.trim();
    const endsFence = fence && text.startsWith(fence.marks) && /^(`+|~+)$/.test(text);
    if (endsFence && indentOf(line) < fence.indent + TAB.length) {
      this.#close();
      this.#gap = this.#frames;
    } else {
      this.#extend(open, line.slice(Math.min(indentOf(line), fence?.indent ?? TAB.length)));
    }
    return true;
  }

  /** Enters the quotes and items that a line starts, and returns the rest of it. */
  #openFrames(start: string): string {
    let line = start;
    while (this.#frames.length < MAX_DEPTH && !RULE.test(line)) {
      const match = QUOTE.exec(line) ?? ITEM.exec(line);
      if (!match) break;
      const marker = match[2];
      const indent = match[0].length;
      this.#close();
      this.#frames = [...this.#frames, marker ? { type: "item", indent, marker, marked: true } : { type: "quote" }];
      line = line.slice(indent);
    }
    return line;
  }

  #readLeaf(line: string): void {
    const open = this.#open;
    const text = line.trim();
    if (open?.type === "paragraph" && this.#readUnderline(open.lines, line)) return;
    const heading = HEADING.exec(line);
    const fence = FENCE.exec(line);
    const isProse = text !== "" && !heading && !fence && !RULE.test(line);
    if (isProse && (open?.type === "paragraph" || (open?.type === "table" && text.includes("|")))) {
      this.#extend(open, text);
      return;
    }
    this.#close();
    if (heading) {
      const title = text.slice(heading[1]?.length).replace(/ #+$/, "").trim();
      this.#emitApart({ type: "heading", level: heading[1]?.length ?? 1, text: title });
    } else if (fence) {
      const [, indent = "", marks = "", language = ""] = fence;
      if (this.#frames.length === 0) this.#gap = [];
      this.#open = { type: "code", lines: [], language, continued: false, fence: { marks, indent: indent.length } };
    } else if (text === "") {
      if (this.#frames.some(isMarked)) this.#emit({ type: "paragraph", lines: [""] });
      else this.#gap = this.#frames;
    } else if (!isProse) {
      this.#emitApart({ type: "rule" });
    } else if (indentOf(line) >= TAB.length) {
      this.#open = { type: "code", lines: [line.slice(TAB.length)], language: "", continued: false };
    } else {
      this.#open = { type: "paragraph", lines: [text] };
    }
  }

  /** Handles a line that turns the one above it into a table's header or a heading. */
  #readUnderline(lines: readonly string[], line: string): boolean {
    const above = lines.at(-1) ?? "";
    const alignments = parseAlignments(line);
    const isTable = alignments !== undefined && above.includes("|");
    if (!isTable && !UNDERLINE.test(line)) return false;
    this.#open = undefined;
    if (lines.length > 1) this.#emitApart({ type: "paragraph", lines: lines.slice(0, -1) });
    if (isTable) this.#open = { type: "table", header: splitCells(above), alignments, lines: [] };
    else this.#emitApart({ type: "heading", level: line.includes("=") ? 1 : 2, text: above });
    return true;
  }

  /** Adds a line to the open block, first handing over what it holds if that is a full part. */
  #extend(open: Open, line: string): void {
    const count = open.lines.length;
    const isFull = count > 0 && count % PART_LINES[open.type] === 0;
    const cut =
      isFull && (open.type !== "code" || count >= PART_LINES.uncutCode || this.#canCut(open.lines, open.language));
    if (!cut) {
      this.#open = { ...open, lines: [...open.lines, line] };
      return;
    }
    this.#close();
    this.#open = open.type === "code" ? { ...open, lines: [line], continued: true } : { ...open, lines: [line] };
  }

  #close(): void {
    const open = this.#open;
    this.#open = undefined;
    if (open?.type === "table") this.#emitApart(open);
    else if (open) this.#emit(open);
  }

  /** Hands over a block with an empty line on either side. */
  #emitApart(content: Content): void {
    if (!this.#frames.some(isMarked)) this.#gap ??= this.#frames;
    this.#emit(content);
    this.#gap = this.#frames;
  }

  #emit(content: Content): void {
    const gapFrames = this.#gap?.filter((frame, depth) => frame === this.#frames[depth]);
    if (gapFrames && this.#started) this.#blocks.push({ type: "gap", frames: gapFrames });
    this.#blocks.push({ ...content, frames: this.#frames });
    this.#frames = this.#frames.map((frame) => (isMarked(frame) ? { ...frame, marked: false } : frame));
    this.#started = true;
    this.#gap = undefined;
  }
}

function isMarked(frame: Frame): boolean {
  return frame.type === "item" && frame.marked;
}

/** How much of the line's start keeps it inside the frame, or undefined if the line leaves the frame. */
function continuation(frame: Frame, line: string): number | undefined {
  if (frame.type === "quote") return QUOTE.exec(line)?.[0].length;
  const indent = indentOf(line);
  // People and models indent by two under a number as well, where the standard asks for three.
  const least = Math.min(frame.indent, frame.indent - frame.marker.length + 1);
  return indent >= least || indent === line.length ? Math.min(indent, frame.indent) : undefined;
}
