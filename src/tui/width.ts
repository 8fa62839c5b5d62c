import { eastAsianWidth } from "get-east-asian-width";
import { stripTerminalSequences } from "./ansi.ts";

/** What a tab is drawn as. Its width is fixed, so a piece of text is equally wide wherever it is placed. */
export const TAB = "    ";

/** Printable ASCII, box drawing and the other marks that the interface is made of: one column for each code unit. */
const NARROW =
  /^[ -~\u00a0-\u02ff\u0370-\u0482\u2010-\u2027\u2030-\u205e\u2190-\u22ff\u2500-\u25fc\u2713-\u2718\u2800-\u28ff]*$/;

/** Characters that never join a neighbour: Latin, Greek, Cyrillic, symbols, kana, Han and whole Hangul syllables. */
const UNJOINED =
  /^[\t\n -\u02ff\u0370-\u0482\u048a-\u052f\u2010-\u2027\u2030-\u205e\u2100-\u2bff\u3000-\u3029\u3041-\u3096\u309b-\u30ff\u3400-\u9fff\uac00-\ud7a3\uff01-\uff9d]*$/;

/** `Intl.Segmenter` takes time that grows with the square of its input, so it is given this much at once. */
const SEGMENT_WINDOW = 256;

let segmenter: Intl.Segmenter | undefined;

/** Splits text, which holds no escape sequences, into what a person sees as single characters. */
export function graphemes(text: string): string[] {
  if (UNJOINED.test(text)) return text.split("");
  segmenter ??= new Intl.Segmenter();
  const result: string[] = [];
  for (let start = 0; start < text.length; ) {
    const end = start + SEGMENT_WINDOW;
    const found = Array.from(segmenter.segment(text.slice(start, end)), ({ segment }) => segment);
    // The window may have cut a surrogate pair, and with it the grapheme before: the next window reads both again.
    if (end < text.length) found.length = Math.max(1, found.length - 2);
    for (const grapheme of found) start += grapheme.length;
    result.push(...found);
  }
  return result;
}

/** The columns that one grapheme takes up. */
export function graphemeWidth(grapheme: string): number {
  if (NARROW.test(grapheme)) return grapheme.length;
  if (grapheme === "\t") return TAB.length;
  if (/^\p{Emoji_Presentation}|^\p{Emoji}(?:\ufe0f|\p{Emoji_Modifier})/u.test(grapheme)) return 2;
  let width = 0;
  // Marks and the vowels and finals of a Hangul syllable are drawn within the character before them.
  for (const character of grapheme.replace(/[\p{Mn}\p{Me}\p{Cf}\p{Cc}\u1160-\u11ff]/gu, "")) {
    width += eastAsianWidth(character.codePointAt(0) ?? 0);
  }
  return width;
}

/** Whether every code unit of the text takes up one column, so that string offsets are columns. */
export function isNarrow(text: string): boolean {
  return NARROW.test(text);
}

/** The columns that a line takes up. Escape sequences take up none. */
export function visibleWidth(line: string): number {
  const text = stripTerminalSequences(line);
  if (NARROW.test(text)) return text.length;
  let width = 0;
  for (const grapheme of graphemes(text)) width += graphemeWidth(grapheme);
  return width;
}
