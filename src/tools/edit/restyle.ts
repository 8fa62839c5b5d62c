import { diffArrays } from "diff";
import { type IndentPair, indentBefore, indentTranslation } from "./indentation.ts";
import { type Span, WORD_CHARACTER } from "./match.ts";

export interface Edit {
  oldText: string;
  newText: string;
}

/** A word or one other character, with the white space before it. The last token of a text is empty. */
interface Token {
  gap: string;
  text: string;
}

const TOKEN = /(\s*)([\p{L}\p{N}_]+|\S|$)/gu;
/** Past this many differing tokens, the new text is taken as all new. */
const MAX_DIFFERENCES = 1500;

/** The ending of the line at `at`, or of the line before a last line that has none. */
export function lineEndingAt(text: string, at: number): "\n" | "\r\n" {
  const next = text.indexOf("\n", at);
  return text[(next === -1 ? text.lastIndexOf("\n") : next) - 1] === "\r" ? "\r\n" : "\n";
}

/**
 * Makes the change from `oldText` to `newText` in a span that matched `oldText` token for token. What the edit leaves
 * alone keeps the file's bytes, and what it adds takes the file's indentation, line endings and quotes. Undefined if
 * that cannot be done without changing the nesting or what a string means.
 */
export function restyle(text: string, words: Span, edit: Edit): (Span & { text: string }) | undefined {
  const old = tokenize(edit.oldText);
  const span = widen(text, words, old[0]?.gap ?? "", old.at(-1)?.gap ?? "");
  const actual = tokenize(text.slice(span.start, span.end));
  if (actual.length !== old.length) return undefined;
  const wanted = tokenize(edit.newText);

  const firstIndent = indentBefore(text, words.start);
  const startsLine = firstIndent !== undefined && (old[0]?.gap !== "" || firstIndent === "");
  const indentOf = ({ gap, text }: Token, index: number): string | undefined => {
    const isIndent = gap.includes("\n") ? text !== "" || !gap.endsWith("\n") : index === 0 && startsLine && text !== "";
    return isIndent ? gap.slice(gap.lastIndexOf("\n") + 1) : undefined;
  };
  const pairs = old.slice(0, -1).flatMap((token, index): IndentPair[] => {
    const given = indentOf(token, index);
    return given === undefined ? [] : [{ given, actual: indentOf(actual[index] as Token, index) ?? "" }];
  });
  const opening = firstIndent && !startsLine ? { given: "", actual: firstIndent } : undefined;
  const indents = wanted.flatMap((token, index) => indentOf(token, index) ?? []);
  const translate = indentTranslation(text, span.start, pairs, opening, indents);
  const requote = quoteStyle(old, actual, wanted);
  if (!translate || !requote) return undefined;

  const ending = lineEndingAt(text, span.start);
  const origins = originsOf(old, wanted);
  const pieces = wanted.map((token, index) => {
    const origin = origins[index];
    const spelling = actual[origin ?? -1]?.text ?? requote(index);
    // The gap after the token before, or else the gap before this one, if the edit leaves it as it was.
    const previous = index === 0 ? -1 : origins[index - 1];
    for (const at of [previous === undefined ? -1 : previous + 1, origin ?? -1]) {
      const [given, own] = [old[at], actual[at]];
      if (!own || given?.gap !== token.gap || (given.text === "") !== (token.text === "")) continue;
      const isSamePlace = given.gap.includes("\n") || (at === 0) === (index === 0);
      const joinsWords =
        own.gap === "" && [wanted[index - 1], token].every((one) => WORD_CHARACTER.test(one?.text ?? ""));
      if (isSamePlace && !joinsWords) return own.gap + spelling;
    }
    const indent = indentOf(token, index);
    const breaks = token.gap.slice(0, token.gap.length - (indent?.length ?? 0)).replace(/\r?\n/g, ending);
    return breaks + (indent === undefined ? "" : translate(indent)) + spelling;
  });
  return { ...span, text: pieces.join("") };
}

function tokenize(text: string): Token[] {
  const tokens = Array.from(text.matchAll(TOKEN), ([, gap = "", word = ""]) => ({ gap, text: word }));
  return tokens.slice(0, tokens.findIndex((token) => token.text === "") + 1);
}

/** Takes in as much of the file's white space on each side as the model's text has there. */
function widen(text: string, { start, end }: Span, before: string, after: string): Span {
  const isBlank = (at: number): boolean => /[^\S\n]/.test(text[at] ?? "");
  const lines = (gap: string): number => gap.split("\n").length - 1;
  const span = { start, end };
  if (before !== "") while (isBlank(span.start - 1)) span.start--;
  for (let line = lines(before); line > 0 && text[span.start - 1] === "\n"; line--) {
    span.start--;
    while (isBlank(span.start - 1) && (line > 1 || text[span.start - 1] === "\r")) span.start--;
  }
  for (let line = lines(after); line > 0; line--) {
    let at = span.end;
    while (isBlank(at)) at++;
    if (text[at] === "\n") span.end = at + 1;
  }
  if (/[^\n]$/.test(after)) while (isBlank(span.end) && text[span.end] !== "\r") span.end++;
  return span;
}

/** For each new token, the index of the old one that it continues, if any. */
function originsOf(old: Token[], wanted: Token[]): (number | undefined)[] {
  const texts = (tokens: Token[]): string[] => tokens.map((token) => token.text);
  const origins: (number | undefined)[] = [];
  let next = 0;
  for (const { added, removed, count } of diffArrays(texts(old), texts(wanted), { maxEditLength: MAX_DIFFERENCES }) ??
    []) {
    for (let step = 0; step < count; step++) {
      if (!removed) origins.push(added ? undefined : next);
      if (!added) next++;
    }
  }
  return origins;
}

/**
 * Returns how to spell a new token: a quote follows the file if the match shows how the file writes it. Undefined if
 * trading one kind of straight quote for the other could change what a string means.
 */
function quoteStyle(old: Token[], actual: Token[], wanted: Token[]): ((index: number) => string) | undefined {
  const spellings = new Map<number, string>();
  for (const quote of `"'“”‘’`) {
    const inFile = actual.filter((_, index) => old[index]?.text === quote).map((token) => token.text);
    const [open, close = open] = inFile;
    if (!open || !close || inFile.every((one) => one === quote)) continue;
    const places = wanted.flatMap((token, index) => (token.text === quote ? [index] : []));
    if (/["']/.test(quote) && inFile.some((one) => one !== quote && /["']/.test(one))) {
      const quoted = wanted.slice(places[0], places.at(-1) ?? 0);
      if (inFile.includes(quote) || quoted.some(({ text }) => text === open || /[$\\]/.test(text))) return undefined;
    }
    if (inFile.includes(quote)) continue;
    for (const [nth, place] of places.entries()) spellings.set(place, nth % 2 === 0 ? open : close);
  }
  return (index) => spellings.get(index) ?? wanted[index]?.text ?? "";
}
