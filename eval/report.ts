import type { Attempt, Counts } from "./attempt.ts";

const HEADINGS: Record<keyof Counts, string> = {
  turns: "turns",
  inputTokens: "tokens in",
  outputTokens: "tokens out",
  toolCalls: "tool calls",
  failedEdits: "failed edits",
};
const COLUMNS = Object.keys(HEADINGS) as (keyof Counts)[];
const NAME_WIDTH = 16;

function row(name: string, solved: string, cell: (column: keyof Counts) => string | number, ending = ""): string {
  const cells = COLUMNS.map((column) => String(cell(column)).padStart(HEADINGS[column].length));
  return [name.padEnd(NAME_WIDTH), solved.padEnd("solved".length), ...cells, ending].join("  ").trimEnd();
}

export function headingRow(): string {
  return row("task", "solved", (column) => HEADINGS[column], "ending");
}

export function attemptRow(attempt: Attempt): string {
  return row(attempt.task, attempt.solved ? "yes" : "no", (column) => attempt[column], attempt.ending);
}

export function totalRow(attempts: Attempt[]): string {
  const solved = `${attempts.filter((attempt) => attempt.solved).length}/${attempts.length}`;
  return row("total", solved, (column) => attempts.reduce((sum, attempt) => sum + attempt[column], 0));
}
