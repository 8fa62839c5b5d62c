import { ExitStatus } from "../base/errors.ts";
import { plainText } from "../base/plain-text.ts";

/** Writes a line to standard output as it is, and gives back the status to exit with. */
export function print(text: string, status: number = ExitStatus.done): number {
  process.stdout.write(`${text}\n`);
  return status;
}

/** Prints a line that may hold foreign text. */
export const say = (text: string): number => print(plainText(text));

/** Rows as aligned columns. */
export function formatTable(rows: string[][]): string {
  const cells = rows.map((row) => row.map(plainText));
  const widths = cells[0]?.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0))) ?? [];
  const line = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return cells.map((row) => line(row).trimEnd()).join("\n");
}
