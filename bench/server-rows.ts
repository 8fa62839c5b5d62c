import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { Row } from "./figures.ts";
import { type Agent, PATIENCE_MS } from "./world.ts";

export const SERVER = "Server: 100 sessions, with connections cut at random";

/** Runs server.ts, a program of its own, and reads the table that it prints. */
export async function serverRows({ node }: Agent): Promise<Row[]> {
  const args = ["node_modules/.bin/jiti", fileURLToPath(new URL("./server.ts", import.meta.url)), "100"];
  const { status, stdout, stderr } = spawnSync(node, args, { encoding: "utf8", timeout: PATIENCE_MS });
  assert.equal(status, 0, `it missed a target or broke.\n${stdout}${stderr}`);
  const cells = [...stdout.matchAll(/^│ (.+?) +│ +([\d.]+) +│$/gm)];
  assert(cells.length > 0, "it printed no figures.");
  return cells.map(([, figure = "", value]) => ({ work: SERVER, figure, ours: Number(value) }));
}
