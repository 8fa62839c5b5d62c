import { diffArrays } from "diff";
import { plainText } from "../base/plain-text.ts";
import type { Theme } from "./theme/theme.ts";
import { truncateToWidth, wrapByColumn } from "./wrap.ts";

interface DiffLine {
  sign: "+" | "-" | " ";
  number: number;
  /** Unchanged and changed stretches in turn, starting with an unchanged one. */
  parts: string[];
}

/** A line, or the gap between two hunks. */
type DiffRow = DiffLine | "gap";

/** Lines that differ in more words than this are not compared any further. */
const MAX_WORD_EDITS = 40;

/** Reads a unified diff. It may stop anywhere, as one that is still arriving does. */
function parse(patch: string): DiffRow[] {
  const rows: DiffRow[] = [];
  const before = { number: 0, left: 0 };
  const after = { number: 0, left: 0 };
  for (const line of plainText(patch).split("\n")) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    const sign = line[0];
    if (hunk) {
      if (rows.length > 0) rows.push("gap");
      Object.assign(before, { number: Number(hunk[1]), left: Number(hunk[2] ?? 1) });
      Object.assign(after, { number: Number(hunk[3]), left: Number(hunk[4] ?? 1) });
    } else if ((sign === "+" || sign === "-" || sign === " ") && before.left + after.left > 0) {
      rows.push({ sign, number: (sign === "-" ? before : after).number, parts: [line.slice(1)] });
      for (const side of { "+": [after], "-": [before], " ": [before, after] }[sign]) {
        side.number++;
        side.left--;
      }
    }
  }
  return rows;
}

function words(line: DiffLine): string[] {
  return line.parts.join("").match(/[\w\u00c0-\u04ff]+|\s+|\P{ASCII}+|./gu) ?? [];
}

/** Marks the words that differ between two lines, unless so much differs that marks would only be noise. */
function compareWords(removed: DiffLine, added: DiffLine): void {
  const changes = diffArrays(words(removed), words(added), { maxEditLength: MAX_WORD_EDITS }) ?? [];
  const shared = changes.flatMap((change) => (change.added || change.removed ? [] : change.value)).join("");
  const shorter = Math.min(...[removed, added].map((line) => line.parts.join("").trim().length));
  if (shared.trim().length * 3 <= shorter) return;
  for (const line of [removed, added]) {
    line.parts = [""];
    for (const change of changes.filter((each) => !(line === added ? each.removed : each.added))) {
      const inChange = line.parts.length % 2 === 0;
      if (inChange !== (change.added || change.removed)) line.parts.push("");
      line.parts[line.parts.length - 1] += change.value.join("");
    }
  }
}

/** Pairs each run of removed lines with the added lines after it, first with first. */
function markChangedWords(rows: readonly DiffRow[]): void {
  let removed: DiffLine[] = [];
  let added = 0;
  for (const row of rows) {
    if (row !== "gap" && row.sign === "+") {
      const partner = removed[added++];
      if (partner) compareWords(partner, row);
      continue;
    }
    if (added > 0 || row === "gap" || row.sign === " ") [removed, added] = [[], 0];
    if (row !== "gap" && row.sign === "-") removed.push(row);
  }
}

function paint({ sign, parts }: DiffLine, theme: Theme): string {
  const emphasise = (text: string): string =>
    theme.getColorMode() === "truecolor"
      ? theme.bg(sign === "+" ? "toolSuccessBg" : "toolErrorBg", theme.bold(text))
      : // The 256 colours have no tint faint enough to read text on.
        theme.inverse(text);
  return parts.map((part, index) => (index % 2 === 1 ? emphasise(part) : part)).join("");
}

export interface DiffOptions {
  /** The unchanged lines to keep on each side of a change, each cut to one row. By default, all of them whole. */
  context?: number;
  /** False for a change whose place in the file is not known. */
  numbered?: boolean;
}

function withContext(rows: readonly DiffRow[], context: number): DiffRow[] {
  const isChange = (row: DiffRow): boolean => row !== "gap" && row.sign !== " ";
  const kept: DiffRow[] = [];
  for (const [index, row] of rows.entries()) {
    if (row !== "gap" && rows.slice(Math.max(0, index - context), index + context + 1).some(isChange)) kept.push(row);
    else if (kept.length > 0 && kept.at(-1) !== "gap") kept.push("gap");
  }
  return kept.at(-1) === "gap" ? kept.slice(0, -1) : kept;
}

/** Draws one file's unified diff with line numbers and the changed words emphasised. Long lines wrap. */
export function renderDiff(patch: string, theme: Theme, width: number, options: DiffOptions = {}): string[] {
  const { context, numbered = true } = options;
  const rows = context === undefined ? parse(patch) : withContext(parse(patch), context);
  markChangedWords(rows);
  const digits = String(rows.reduce((most, row) => Math.max(most, row === "gap" ? 0 : row.number), 0)).length;
  return rows.flatMap((row) => {
    if (row === "gap") return theme.fg("dim", "⋮".padStart(digits));
    const color = ({ "+": "toolDiffAdded", "-": "toolDiffRemoved", " ": "toolDiffContext" } as const)[row.sign];
    const room = width - digits - 3;
    const isCut = context !== undefined && row.sign === " ";
    return (isCut ? [truncateToWidth(paint(row, theme), room, "…")] : wrapByColumn(paint(row, theme), room)).map(
      (text, index) => {
        const number = theme.fg("dim", (index === 0 && numbered ? String(row.number) : "").padStart(digits));
        return `${number} ${theme.fg(color, `${index === 0 ? row.sign : " "} ${text}`)}`;
      },
    );
  });
}
