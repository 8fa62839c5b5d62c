import { Pen, splitSequences, stripTerminalSequences } from "./ansi.ts";
import { graphemes, graphemeWidth, isNarrow, TAB, visibleWidth } from "./width.ts";

/** A stretch of a line's visible text, in code units, not counting escape sequences. */
export type Span = readonly [start: number, end: number];

/** Cuts spans, which are in order and do not overlap, out of a line. Each piece opens and closes its own styles. */
export function cutSpans(line: string, spans: readonly Span[], pen: Pen = new Pen()): string[] {
  const parts = splitSequences(line);
  let index = 0;
  /** Where the text at `parts[index]` starts. */
  let offset = 0;
  /** Steps over the sequences up to and at `limit`, and returns them with the text from `start` on. */
  const readTo = (start: number, limit: number): string => {
    let read = "";
    for (;;) {
      const text = parts[index] ?? "";
      const sequence = parts[index + 1];
      read += text.slice(Math.max(0, start - offset), Math.max(0, limit - offset));
      if (sequence === undefined || offset + text.length > limit) return read;
      pen.apply(sequence);
      read += sequence;
      offset += text.length;
      index += 2;
    }
  };
  const pieces = spans.map(([start, end]) => {
    if (start > 0) readTo(start, start - 1);
    return pen.open() + readTo(start, end) + pen.close();
  });
  readTo(0, Number.POSITIVE_INFINITY);
  return pieces;
}

/** The span of plain text that covers the columns from `from` up to `to`. */
function spanOfColumns(text: string, from: number, to: number, strict: boolean): Span {
  if (isNarrow(text)) return [from, to];
  let start = 0;
  let end = 0;
  let column = 0;
  for (const grapheme of graphemes(text)) {
    const next = column + graphemeWidth(grapheme);
    if (strict ? next > to : column >= to) break;
    end += grapheme.length;
    if (column < from) start = end;
    column = next;
  }
  return [start, end];
}

/** The part of a line in `length` columns from `start`. With `strict`, a wide character that sticks out is left off. */
export function sliceByColumn(line: string, start: number, length: number, strict = false): string {
  if (length <= 0) return "";
  return cutSpans(line, [spanOfColumns(stripTerminalSequences(line), start, start + length, strict)]).join("");
}

/** Adds spaces until the line is `width` columns wide. */
export function padToWidth(line: string, width: number): string {
  return line + " ".repeat(Math.max(0, width - visibleWidth(line)));
}

/** Shortens a line to `width` columns, ending it with `ellipsis` if anything was cut. */
export function truncateToWidth(line: string, width: number, ellipsis = "...", pad = false): string {
  let result = line;
  if (visibleWidth(line) > width) {
    const room = width - visibleWidth(ellipsis);
    result = room < 0 ? sliceByColumn(ellipsis, 0, width, true) : sliceByColumn(line, 0, room, true) + ellipsis;
  }
  return pad ? padToWidth(result, width) : result;
}

/** Where to cut plain text into rows: at spaces and beside wide characters if `byWord`, else where a row is full. */
function findRows(text: string, width: number, byWord: boolean): Span[] {
  const narrow = isNarrow(text);
  const rows: Span[] = [];
  let start = 0;
  let offset = 0;
  let used = 0;
  /** The last place where the row may end, where the next would start, and the columns used up to there. */
  let gap: { end: number; next: number; used: number } | undefined;
  let afterWide = false;
  for (const grapheme of narrow ? text : graphemes(text)) {
    const columns = narrow ? 1 : graphemeWidth(grapheme);
    if (byWord && grapheme === " ") {
      used++;
      gap = { end: gap?.next === offset ? gap.end : offset, next: offset + 1, used };
    } else {
      const besideWide = byWord && (afterWide || columns === 2) && !"、。，．：；！？）」』".includes(grapheme);
      if (besideWide && gap?.next !== offset) gap = { end: offset, next: offset, used };
      if (used + columns > width && gap && (gap.end > start || gap.used >= width)) {
        if (gap.end > start) rows.push([start, gap.end]);
        start = gap.next;
        used -= gap.used;
        gap = undefined;
      }
      if (used + columns > width && offset > start) {
        rows.push([start, offset]);
        start = offset;
        used = 0;
        gap = undefined;
      }
      used += columns;
    }
    afterWide = columns === 2;
    offset += grapheme.length;
  }
  rows.push([start, used > width && gap?.next === offset ? gap.end : offset]);
  return rows;
}

function wrap(text: string, width: number, byWord: boolean): string[] {
  const pen = new Pen();
  return text
    .replaceAll("\t", TAB)
    .split(/\r?\n/)
    .flatMap((line) => {
      const plain = stripTerminalSequences(line);
      const fits = plain.length <= width && isNarrow(plain);
      return cutSpans(line, fits ? [[0, plain.length]] : findRows(plain, Math.max(1, width), byWord), pen);
    });
}

/** Wraps text between words into lines of at most `width` columns. Styles and links carry on from line to line. */
export function wrapTextWithAnsi(text: string, width: number): string[] {
  return wrap(text, width, true);
}

/** Wraps text wherever a line is full and keeps every space, as code needs. */
export function wrapByColumn(text: string, width: number): string[] {
  return wrap(text, width, false);
}
