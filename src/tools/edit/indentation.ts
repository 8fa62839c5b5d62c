import { lineStart } from "../../base/truncate.ts";

/** One line's indentation as the model wrote it and as the file has it. */
export interface IndentPair {
  given: string;
  actual: string;
}

/** Widths of one level that a model may have assumed, the likeliest first. */
const UNITS = [4, 2, 8, 3, 1];
const SAMPLE_CHARACTERS = 20_000;

/** What precedes `at` on its line, if that is only indentation. */
export function indentBefore(text: string, at: number): string | undefined {
  const before = text.slice(lineStart(text, at), at);
  return before.trim() === "" ? before : undefined;
}

/**
 * Finds the one rescaling and shift that turns the model's indentation into the file's on every matched line, and
 * returns it as a function. There is none if the model nested the lines differently, or if a line in `wanted` would
 * fall left of the margin. `opening` is a first line that the model began at its first word, which may or may not
 * mean that it took the indentation off every line.
 */
export function indentTranslation(
  text: string,
  at: number,
  pairs: IndentPair[],
  opening: IndentPair | undefined,
  wanted: string[],
): ((indent: string) => string) | undefined {
  const anchor = pairs[0] ?? opening;
  if (!anchor) return (indent) => indent;
  const style = styleNear(text, at, pairs);
  const isSame = pairs.length > 0 && pairs.every(({ given, actual }) => given === actual);
  const keepsStyle = wanted.every((indent) => (style.usesTabs ? !indent.startsWith("  ") : !indent.includes("\t")));
  if (isSame && (keepsStyle || pairs.some(({ given }) => given !== ""))) return (indent) => indent;

  const given = [...pairs.map((pair) => pair.given), ...wanted];
  const divides = (unit: number): boolean =>
    given.every((indent) => (width(indent, unit) - width(anchor.given, unit)) % unit === 0);
  const candidates = [...UNITS.filter((unit) => unit > 1 && divides(unit)), style.unit, ...UNITS];
  for (const unit of candidates) {
    const rescale = (indent: string): number =>
      Math.floor(width(indent, unit) / unit) * style.unit + (width(indent, unit) % unit);
    const offset = (pair: IndentPair): number => width(pair.actual, style.unit) - rescale(pair.given);
    const shift = pairs.length > 0 ? offset(anchor) : 0;
    const fitsOpening = !opening || shift === 0 || offset(opening) === shift;
    if (!fitsOpening || pairs.some((pair) => offset(pair) !== shift)) continue;
    if (wanted.some((indent) => rescale(indent) + shift < 0)) continue;
    const known = new Map(pairs.map((pair) => [pair.given, pair.actual]));
    return (indent) => known.get(indent) ?? render(rescale(indent) + shift, style);
  }
  return undefined;
}

interface Style {
  usesTabs: boolean;
  /** Columns in a level. */
  unit: number;
}

function width(indent: string, tabWidth: number): number {
  return indent.replaceAll("\t", " ".repeat(tabWidth)).length;
}

function render(columns: number, { usesTabs, unit }: Style): string {
  return usesTabs ? "\t".repeat(Math.floor(columns / unit)) + " ".repeat(columns % unit) : " ".repeat(columns);
}

/** The matched lines decide between tabs and spaces if they can. A level is the commonest step inwards nearby. */
function styleNear(text: string, at: number, pairs: IndentPair[]): Style {
  const sample = text.slice(lineStart(text, Math.max(0, at - SAMPLE_CHARACTERS)), at + SAMPLE_CHARACTERS);
  const indents = sample.match(/^[ \t]*(?=\S)/gm) ?? [];
  const matched = pairs.map((pair) => pair.actual).filter(Boolean);
  const evidence = matched.length > 0 ? matched : indents.filter(Boolean);
  const usesTabs = evidence.filter((indent) => indent.startsWith("\t")).length * 2 > evidence.length;
  const steps = indents.map((indent, line) => indent.length - (indents[line - 1]?.length ?? 0));
  const count = (unit: number): number => (unit === 1 ? 0 : steps.filter((step) => step === unit).length);
  return { usesTabs, unit: usesTabs ? 4 : UNITS.reduce((best, unit) => (count(unit) > count(best) ? unit : best)) };
}
