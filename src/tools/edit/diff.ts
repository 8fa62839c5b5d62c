import { diffArrays } from "diff";
import { afterLines, countLines, countNewlines, lineStart, truncateHead, truncateLine } from "../../base/truncate.ts";
import { MASK_MARGIN, maskPiece } from "../masking.ts";
import { applyReplacements, type Replacement } from "./plan.ts";

export interface ChangeDetails {
  /** For display. Each line is `+`, `-` or a space, its number, a space and its text. A long diff is cut. */
  diff: string;
  /** A unified diff of the whole change, or empty if that would be over 64 KB. */
  patch: string;
  /** In the new file. Undefined if nothing changed. */
  firstChangedLine?: number;
  added: number;
  removed: number;
}

interface Line {
  sign: "+" | "-" | " ";
  /** With its line ending. */
  text: string;
  /** The line's number in each file, or the number that it would have there. */
  oldNumber: number;
  newNumber: number;
}

const CONTEXT_LINES = 3;
/** Details are stored and are repeated in five events, and nobody reads more than this. The checkpoint has it all. */
const DIFF_LIMITS = { maxLines: 1000, maxBytes: 64 * 1024 };
/** The rest of a longer region counts as changed, without being looked at. */
const MAX_COMPARED_LINES = 50_000;
/** Past either limit, a region is shown as removed and added whole. */
const EFFORT = { maxEditLength: 2000, timeout: 200 };

/** Compares only the lines around each replacement, so the work does not grow with the file. */
export function describeChange(
  name: string,
  before: string,
  replacements: readonly Replacement[],
  mask: (text: string) => string,
): ChangeDetails {
  const hunks: Line[][] = [];
  const uncompared = { added: 0, removed: 0 };
  let counted = { at: 0, line: 1, growth: 0 };
  for (const { start, end, inside } of regionsOf(before, replacements)) {
    const line = counted.line + countNewlines(before, counted.at, start);
    const margins = [
      before.slice(Math.max(0, start - MASK_MARGIN), start),
      before.slice(end, end + MASK_MARGIN),
    ] as const;
    const shown = (text: string): string[] => splitLines(maskPiece(mask, margins[0], text.toWellFormed(), margins[1]));
    const [oldText, newText] = [before.slice(start, end), applyReplacements(before, inside, start, end)];
    const [oldPart, newPart] = [firstLines(oldText), firstLines(newText)];
    hunks.push(...hunksOf(compare(shown(oldPart), shown(newPart), line, line + counted.growth)));
    uncompared.removed += countLines(oldText.slice(oldPart.length));
    uncompared.added += countLines(newText.slice(newPart.length));
    counted = { at: start, line, growth: counted.growth + countNewlines(newText) - countNewlines(oldText) };
  }
  const changed = hunks.flat().filter(({ sign }) => sign !== " ");
  const added = changed.filter(({ sign }) => sign === "+").length;
  return {
    diff: displayOf(hunks),
    patch: uncompared.added + uncompared.removed > 0 ? "" : patchOf(name, hunks),
    firstChangedLine: changed[0]?.newNumber,
    added: added + uncompared.added,
    removed: changed.length - added + uncompared.removed,
  };
}

const firstLines = (text: string): string => text.slice(0, afterLines(text, MAX_COMPARED_LINES));
const splitLines = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** Whole lines around the replacements, merged where they touch. */
function regionsOf(
  text: string,
  replacements: readonly Replacement[],
): { start: number; end: number; inside: Replacement[] }[] {
  const regions: ReturnType<typeof regionsOf> = [];
  for (const replacement of replacements) {
    let start = lineStart(text, replacement.start);
    let end = replacement.end;
    for (let line = 0; line < CONTEXT_LINES && start > 0; line++) start = lineStart(text, start - 1);
    for (let line = 0; line <= CONTEXT_LINES; line++) end = text.indexOf("\n", end) + 1 || text.length;
    const last = regions.at(-1);
    if (last && start <= last.end) {
      last.end = end;
      last.inside.push(replacement);
    } else regions.push({ start, end, inside: [replacement] });
  }
  return regions;
}

function compare(old: string[], wanted: string[], oldNumber: number, newNumber: number): Line[] {
  const parts = (old.length > 0 && wanted.length > 0 ? diffArrays(old, wanted, EFFORT) : undefined) ?? [
    { value: old, added: false, removed: true },
    { value: wanted, added: true, removed: false },
  ];
  return parts.flatMap(({ value, added, removed }) =>
    value.map(
      (text): Line => ({
        sign: added ? "+" : removed ? "-" : " ",
        text,
        oldNumber: added ? oldNumber : oldNumber++,
        newNumber: removed ? newNumber : newNumber++,
      }),
    ),
  );
}

/** Runs of changed lines with their context. */
function hunksOf(lines: Line[]): Line[][] {
  const ranges: { start: number; end: number }[] = [];
  lines.forEach(({ sign }, index) => {
    if (sign === " ") return;
    const [start, end] = [Math.max(0, index - CONTEXT_LINES), index + CONTEXT_LINES + 1];
    const last = ranges.at(-1);
    if (last && start <= last.end) last.end = end;
    else ranges.push({ start, end });
  });
  return ranges.map(({ start, end }) => lines.slice(start, end));
}

function displayOf(hunks: Line[][]): string {
  const numberOf = ({ sign, oldNumber, newNumber }: Line): number => (sign === "-" ? oldNumber : newNumber);
  const last = hunks.at(-1)?.at(-1);
  const width = last ? String(Math.max(numberOf(last), last.oldNumber - 1)).length : 0;
  const gap = ` ${" ".repeat(width)} ...`;
  const row = (line: Line): string =>
    `${line.sign}${String(numberOf(line)).padStart(width)} ${truncateLine(line.text.replace(/\r?\n$/, "")).text}`;
  const rows = hunks.map((hunk) =>
    hunk
      .slice(0, DIFF_LIMITS.maxLines + 1)
      .map(row)
      .join("\n"),
  );
  const { content, truncated } = truncateHead(rows.join(`\n${gap}\n`), DIFF_LIMITS);
  return truncated ? `${content}\n${gap}` : content;
}

function patchOf(name: string, hunks: Line[][]): string {
  const size = hunks.flat().reduce((sum, { text }) => sum + text.length + 1, 0);
  if (size === 0 || size > DIFF_LIMITS.maxBytes) return "";
  const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;
  const bodies = hunks.map((hunk) => {
    const { oldNumber, newNumber } = hunk[0] as Line;
    const without = (sign: string): number => hunk.filter((line) => line.sign !== sign).length;
    const rows = hunk.map(
      ({ sign, text }) => sign + (text.endsWith("\n") ? text : `${text}\n\\ No newline at end of file\n`),
    );
    return `@@ -${range(oldNumber, without("+"))} +${range(newNumber, without("-"))} @@\n${rows.join("")}`;
  });
  return `--- ${name}\n+++ ${name}\n${bodies.join("")}`;
}
