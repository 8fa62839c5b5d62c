import { STRAY_BYTES } from "../../base/stray-bytes.ts";

export interface Span {
  start: number;
  end: number;
}

/** Enough matches to show a model why its text is ambiguous. */
const MAX_MATCHES = 10;
/** A loose search takes many times the size of the text in memory. */
const MAX_LOOSE_CHARACTERS = 8 * 1024 ** 2;

/** White space, or a character that has several forms: one with marks, a Hangul syllable in parts, any outside ASCII. */
const SPACE_OR_COMPOSABLE = /\s+|\P{M}\p{M}+|[\u1100-\u115f][\u1160-\u11ff]+|[^\0-\x7f]/gu;
const ENDS_WORD = /[\p{L}\p{N}_]\p{M}*$/u;

export const WORD_CHARACTER = /[\p{L}\p{N}_]/u;

/** Where `wanted` occurs, taking LF and CRLF as the same unless it spells out a carriage return. */
export function findExact(text: string, wanted: string, limit: number = MAX_MATCHES): Span[] {
  if (wanted === "") return [{ start: 0, end: 0 }];
  if (wanted.includes("\r") || !wanted.includes("\n") || !text.includes("\r\n")) {
    const spans = occurrences(text, wanted, limit);
    if (spans.length > 0 || !wanted.includes("\r\n")) return spans;
  }
  return findSqueezed(text, wanted, /\r\n/g, () => "\n", limit);
}

/**
 * Where `wanted` occurs if spacing, blank lines, Unicode forms and typographic variants are ignored; failing that, the
 * kind of quote too. A span runs from the first to the last character that is not white space.
 */
export function findLoose(text: string, wanted: string, limit: number = MAX_MATCHES): Span[] {
  if (wanted.trim() === "" || text.length > MAX_LOOSE_CHARACTERS) return [];
  // Most searches that come here fail, and this tells so several times sooner.
  if (!barest(text).includes(barest(wanted))) return [];
  const squeeze = (gap: string, at: number, whole: string): string => {
    if (gap.trim() !== "") return gap.normalize();
    if (gap.includes("\n")) return "\n";
    const separatesWords =
      ENDS_WORD.test(whole.slice(Math.max(0, at - 4), at)) && WORD_CHARACTER.test(whole[at + gap.length] ?? "");
    return separatesWords ? " " : "";
  };
  // White space at either end of `wanted` still says that a word or a line ends there.
  const before = /^\s*/.exec(wanted)?.[0] ?? "";
  const after = wanted.slice(wanted.trimEnd().length);
  const endsLike = (gap: string, rest: string): boolean =>
    gap.includes("\n") ? /^[^\S\n]*(\n|$)/.test(rest) : gap === "" || !WORD_CHARACTER.test(rest[0] ?? "");
  const hasSameEdges = ({ start, end }: Span): boolean =>
    endsLike(after, text.slice(end, end + 200)) &&
    endsLike(before, [...text.slice(Math.max(0, start - 200), start)].reverse().join(""));

  for (const fold of [foldTypography, (one: string): string => foldTypography(one).replaceAll("'", '"')]) {
    const spans = findSqueezed(fold(text), fold(wanted.trim()), SPACE_OR_COMPOSABLE, squeeze, limit);
    const fitting = spans.length < limit ? spans.filter(hasSameEdges) : spans;
    if (fitting.length > 0) return fitting;
  }
  return [];
}

/** Keeps every index. A byte that is not UTF-8 becomes what the read tool shows for it. */
function foldTypography(text: string): string {
  return text
    .replace(/[‘’‚‛]/g, "'")
    .replace(/[“”„‟]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(STRAY_BYTES, "\ufffd");
}

/** Without white space, and with no choice of forms left. */
const barest = (text: string): string => foldTypography(text).normalize().replace(/\s+/g, "").replaceAll("'", '"');

function occurrences(text: string, wanted: string, limit: number): Span[] {
  const spans: Span[] = [];
  for (let at = text.indexOf(wanted); at !== -1 && spans.length < limit; at = text.indexOf(wanted, at + 1)) {
    spans.push({ start: at, end: at + wanted.length });
  }
  return spans;
}

/** Searches with every run of `gaps` shortened by `squeeze`, and returns spans of the text as it is. */
function findSqueezed(
  text: string,
  wanted: string,
  gaps: RegExp,
  squeeze: (gap: string, at: number, whole: string) => string,
  limit: number,
): Span[] {
  const spans = occurrences(text.replace(gaps, squeeze), wanted.replace(gaps, squeeze), limit);
  /** Takes rising indexes of the squeezed text. A gap that vanished belongs to no span. */
  const unsqueezer = (skipsVanished: boolean): ((index: number) => number) => {
    const matches = text.matchAll(gaps);
    let [next, removed] = [matches.next().value, 0];
    return (index) => {
      for (
        ;
        next && next.index - removed < index + Number(skipsVanished && squeeze(next[0], next.index, text) === "");
        next = matches.next().value
      ) {
        removed += next[0].length - squeeze(next[0], next.index, text).length;
      }
      return index + removed;
    };
  };
  const [startOf, endOf] = [unsqueezer(true), unsqueezer(false)];
  return spans.map(({ start, end }) => ({ start: startOf(start), end: endOf(end) }));
}
