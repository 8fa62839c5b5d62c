import { visibleWidth } from "../width.ts";
import { padToWidth, wrapTextWithAnsi } from "../wrap.ts";
import type { MarkdownTheme } from "./theme.ts";

export type Alignment = "left" | "center" | "right";

/** Cells hold styled text. */
export interface Table {
  alignments: readonly Alignment[];
  header: readonly string[];
  rows: readonly (readonly string[])[];
}

const GUTTER = "  ";

/** Rather than wrap a column narrower than this, each row is shown as a record. */
const MIN_WRAPPED_WIDTH = 8;

export function splitCells(line: string): string[] {
  const inner = line.trim().replace(/^\||(?<!\\)\|$/g, "");
  return inner.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
}

/** The alignments that the line under a table's header sets, or undefined if it is not such a line. */
export function parseAlignments(line: string): Alignment[] | undefined {
  const cells = line.includes("|") ? splitCells(line) : [""];
  if (!cells.every((cell) => /^:?-+:?$/.test(cell))) return undefined;
  return cells.map((cell) => {
    if (!cell.endsWith(":")) return "left";
    return cell.startsWith(":") ? "center" : "right";
  });
}

/** Narrow columns get all that they want, and the wide ones share what is left. Undefined if that is too little. */
function shareWidth(wanted: readonly number[], room: number): number[] | undefined {
  const widths = [...wanted];
  const narrowFirst = [...wanted.entries()].sort((a, b) => a[1] - b[1]);
  let left = room;
  for (const [place, [column, want]] of narrowFirst.entries()) {
    const width = Math.min(want, Math.floor(left / (wanted.length - place)));
    if (width < Math.min(want, MIN_WRAPPED_WIDTH)) return undefined;
    widths[column] = width;
    left -= width;
  }
  return widths;
}

function align(text: string, width: number, alignment: Alignment = "left"): string {
  const spare = Math.max(0, width - visibleWidth(text));
  return padToWidth(" ".repeat({ left: 0, center: spare >> 1, right: spare }[alignment]) + text, width);
}

function renderRecords({ header, rows }: Table, width: number, theme: MarkdownTheme): string[] {
  if (rows.length === 0) return wrapTextWithAnsi(theme.bold(header.join(", ")), width);
  return rows.flatMap((row, index) => [
    ...(index > 0 ? [""] : []),
    ...row.flatMap((cell, column) => {
      const name = header[column];
      return wrapTextWithAnsi(name ? `${theme.bold(name)}: ${cell}` : cell, width);
    }),
  ]);
}

/** Draws a table in any width without dropping a word. */
export function renderTable(table: Table, width: number, theme: MarkdownTheme): string[] {
  const all = [table.header.map((cell) => theme.bold(cell)), ...table.rows];
  const cellWidth = (cell = ""): number => Math.max(1, ...cell.split("\n").map(visibleWidth));
  const columns = Math.max(...all.map((row) => row.length));
  const wanted = Array.from({ length: columns }, (_, column) => Math.max(...all.map((row) => cellWidth(row[column]))));
  const widths = shareWidth(wanted, width - GUTTER.length * (columns - 1));
  if (!widths) return renderRecords(table, width, theme);

  const [header = [], ...rows] = all.map((row) => {
    const cells = widths.map((each, column) => wrapTextWithAnsi(row[column] ?? "", each));
    return Array.from({ length: Math.max(...cells.map((cell) => cell.length)) }, (_, line) =>
      widths
        .map((each, column) => align(cells[column]?.[line] ?? "", each, table.alignments[column]))
        .join(GUTTER)
        .trimEnd(),
    );
  });
  const spaced = rows.some((row) => row.length > 1);
  const rule = theme.hr(widths.map((each) => "─".repeat(each)).join(GUTTER));
  return [...header, rule, ...rows.flatMap((row, index) => (spaced && index > 0 ? ["", ...row] : row))];
}
