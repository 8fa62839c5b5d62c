import { countNewlines, lineStart } from "../../base/truncate.ts";
import { graphemes } from "../width.ts";

/** Graphemes are looked for this near the cursor, so that a step costs the same in a line of any length. */
const REACH = 64;

const SPACE = /\s/;
const WORD = /[\p{L}\p{N}\p{M}_]/u;

export function lineEnd(text: string, offset: number): number {
  const end = text.indexOf("\n", offset);
  return end < 0 ? text.length : end;
}

export interface Position {
  line: number;
  col: number;
}

export function positionOf(text: string, offset: number): Position {
  return { line: countNewlines(text.slice(0, offset)), col: offset - lineStart(text, offset) };
}

export function offsetOf(lines: readonly string[], { line, col }: Position): number {
  return lines.slice(0, line).reduce((sum, text) => sum + text.length + 1, col);
}

export type Direction = 1 | -1;

/** The grapheme after or before an offset; empty at the end of the text. */
function graphemeBeside(text: string, offset: number, direction: Direction): string {
  // No two ASCII characters join, since the text holds no CR.
  if (/^[\0-\x7f]*$/.test(text.slice(Math.max(0, offset + direction - 1), offset + direction + 1))) {
    return text.charAt(direction > 0 ? offset : offset - 1);
  }
  if (direction > 0) return graphemes(text.slice(offset, offset + REACH))[0] ?? "";
  return graphemes(text.slice(Math.max(0, offset - REACH), offset)).at(-1) ?? "";
}

export function stepGrapheme(text: string, offset: number, direction: Direction): number {
  return offset + direction * graphemeBeside(text, offset, direction).length;
}

/** Passes any white space, then a run of word characters or a run of punctuation. */
export function stepWord(text: string, offset: number, direction: Direction): number {
  let position = offset;
  const passWhile = (belongs: (grapheme: string) => boolean): void => {
    for (;;) {
      const grapheme = graphemeBeside(text, position, direction);
      if (!grapheme || !belongs(grapheme)) return;
      position += direction * grapheme.length;
    }
  };
  passWhile((grapheme) => SPACE.test(grapheme));
  const isWord = WORD.test(graphemeBeside(text, position, direction));
  passWhile((grapheme) => !SPACE.test(grapheme) && WORD.test(grapheme) === isWord);
  return position;
}
