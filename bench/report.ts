import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import type { Row } from "./figures.ts";
import { packageOf } from "./installed-size.ts";
import type { Agent } from "./world.ts";

const PAGE = new URL("../docs/performance.md", import.meta.url);
const WRITTEN_PART = /(?<=<!-- figures -->\n).*(?=<!-- \/figures -->)/s;

export interface Conditions {
  belay: Agent;
  peer: Agent | undefined;
  runs: number;
  /** The load average before the first case. */
  load: number;
}

const rounded = (value: number): string => value.toLocaleString("en", { maximumFractionDigits: value < 20 ? 1 : 0 });
const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;

function nameOf({ command }: Agent): string {
  const { name, version } = packageOf(command);
  return `${name} ${version}`;
}

function cellsOf({ work, figure, ours, theirs }: Row, above: Row | undefined): string[] {
  const [what = "", unit = ""] = figure.split(", ");
  const amount = (...values: number[]): string => `${values.map(rounded).join(" → ")} ${unit}`.trim();
  const isCompared = theirs !== undefined && typeof ours === "number";
  const comparison = isCompared ? [amount(theirs), `${rounded(theirs / ours)}×`] : ["", ""];
  return [work === above?.work ? "" : work, what, amount(...[ours].flat()), ...comparison];
}

/** The figures as a Markdown table, with how and where they were taken. */
export function reportOf(rows: Row[], { belay, peer, runs, load }: Conditions): string {
  const heading = ["Work", "Figure", "Belay", ...(peer ? ["Peer", "Peer ÷ Belay"] : [])];
  const body = rows.map((row, index) => cellsOf(row, rows[index - 1]).slice(0, heading.length));
  const node = execFileSync(belay.node, ["--version"], { encoding: "utf8" }).trim();
  const cores = `${os.availableParallelism()} cores of ${os.cpus()[0]?.model}`;
  return [
    ...[heading, heading.map(() => "---"), ...body].map(line),
    "",
    `- Command: \`npm run bench\` with ${nameOf(belay)}${peer ? `, and ${nameOf(peer)} as the peer` : ""}.`,
    `- Runs: the median of ${runs} for everyday work, and one for the rest.`,
    `- Machine: ${cores}, ${Math.round(os.totalmem() / 2 ** 30)} GB, Linux, at a load average of ${load.toFixed(1)}.`,
    `- Left out: the start of Node ${node}, ${rounded(belay.floor.ms)} ms and ${rounded(belay.floor.cpuMs)} ms of CPU.`,
    "",
  ].join("\n");
}

export function writeToManual(report: string): void {
  fs.writeFileSync(
    PAGE,
    fs.readFileSync(PAGE, "utf8").replace(WRITTEN_PART, () => report),
  );
}
