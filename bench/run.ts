// `npm run bench`. docs/performance.md describes the options and the method.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";
import { messageOf } from "../src/base/errors.ts";
import { BILL } from "./bill.ts";
import { EVERYDAY } from "./everyday.ts";
import { type Case, type Figures, growthRows, median, type Row } from "./figures.ts";
import { GROWTH, GROWTH_FACTOR, type GrowthCase, growthCeiling } from "./growth.ts";
import { LARGE_REPOSITORY } from "./large-repository.ts";
import { call } from "./model.ts";
import { NPM_INSTALL } from "./npm-install.ts";
import { reportOf, writeToManual } from "./report.ts";
import { SERVER, serverRows } from "./server-rows.ts";
import { IDLE, idle, SOAK, soak } from "./soak.ts";
import { type Agent, GNU_TIME, type Run, World } from "./world.ts";

const FLOOR_RUNS = 15;

const OPTIONS = {
  peer: { type: "string" },
  only: { type: "string", default: "" },
  runs: { type: "string", default: "5" },
  write: { type: "boolean", default: false },
  "no-build": { type: "boolean", default: false },
} as const;

function floorOf(node: string): Promise<Agent["floor"]> {
  return World.around({ node, command: [node], floor: { ms: 0, cpuMs: 0 } }, async (world) => {
    world.write("empty.cjs", "");
    const runs: Run[] = [];
    while (runs.length < FLOOR_RUNS) runs.push(await world.run(["empty.cjs"]));
    return { ms: median(runs.map((run) => run.totalMs)), cpuMs: median(runs.map((run) => run.cpuMs)) };
  });
}

/** A peer that names its Node sets Belay's too. Any other finds ours first on its PATH. */
async function agentsFor(peerCommand: string[] | undefined): Promise<{ belay: Agent; peer: Agent | undefined }> {
  const node = peerCommand?.[0]?.endsWith("/node") ? peerCommand[0] : process.execPath;
  const floor = await floorOf(node);
  const belay = { node, floor, command: [node, path.resolve("dist/cli.js")] };
  return { belay, peer: peerCommand && { node, floor, command: peerCommand } };
}

/** One unmeasured run comes first, so that compile caches are as warm as a daily user's. */
function inWarmWorld<Result>(agent: Agent, measure: (world: World) => Promise<Result>): Promise<Result> {
  return World.around(agent, async (world) => {
    await world.prompt([call("bash", { command: "true" })], ["--no-session", "-p"]);
    return measure(world);
  });
}

/** The agents take turns, so that a slow spell of the machine hits both. */
async function compare({ work, measure }: Case, belay: Agent, peer: Agent | undefined, runs: number): Promise<Row[]> {
  const [ours, theirs]: [Figures[], Figures[]] = [[], []];
  while (ours.length < runs) {
    ours.push(await inWarmWorld(belay, measure));
    if (peer) theirs.push(await inWarmWorld(peer, measure));
  }
  return Object.keys(ours[0] ?? {}).map((figure) => {
    const middle = (samples: Figures[]): number => median(samples.map((sample) => Number(sample[figure])));
    return { work, figure, ours: middle(ours), theirs: peer && middle(theirs) };
  });
}

async function grow({ work, usualSize, measure }: GrowthCase, belay: Agent): Promise<Row[]> {
  const at = (size: number): Promise<Figures> => inWarmWorld(belay, (world) => measure(world, size));
  return growthRows(work, [await at(usualSize), await at(usualSize * GROWTH_FACTOR)], growthCeiling);
}

/** Resolves to what went wrong. */
async function main(): Promise<string[]> {
  const { values: flags } = parseArgs({ options: OPTIONS });
  const runs = Number(flags.runs);
  const only = new RegExp(flags.only, "i");
  assert(Number.isInteger(runs) && runs > 0, "--runs takes a whole number above 0.");
  assert(!(flags.write && flags.only), "--write replaces the whole table, so it cannot go with --only.");
  assert(process.platform === "linux" && fs.existsSync(GNU_TIME), `The benchmark needs Linux and ${GNU_TIME}.`);
  const [load = 0] = os.loadavg();
  if (!flags["no-build"]) execFileSync("npm", ["run", "-s", "build"], { stdio: "inherit" });

  const { belay, peer } = await agentsFor(flags.peer?.trim().split(/\s+/));
  const all: (readonly [work: string, measure: () => Promise<Row[]>])[] = [
    ...EVERYDAY.map((each) => [each.work, () => compare(each, belay, peer, runs)] as const),
    [NPM_INSTALL.work, () => compare(NPM_INSTALL, belay, peer, runs)],
    ...[LARGE_REPOSITORY, BILL].map((each) => [each.work, () => compare(each, belay, peer, 1)] as const),
    ...GROWTH.map((each) => [each.work, () => grow(each, belay)] as const),
    [SOAK, () => inWarmWorld(belay, soak)],
    [IDLE, () => inWarmWorld(belay, idle)],
    [SERVER, () => serverRows(belay)],
  ];
  const chosen = all.filter(([work]) => only.test(work));
  assert(chosen.length > 0, `--only matches none of these:\n${all.map(([work]) => work).join("\n")}`);

  const rows: Row[] = [];
  const faults: string[] = [];
  for (const [work, measure] of chosen) {
    console.error(`${work}…`);
    try {
      rows.push(...(await measure()));
    } catch (error) {
      faults.push(`${work}: ${messageOf(error)}`);
    }
  }
  for (const { work, figure, fault } of rows) if (fault) faults.push(`${work}: ${figure} ${fault}.`);

  const report = reportOf(rows, { belay, peer, runs, load });
  console.log(`\n${report}`);
  if (flags.write && faults.length > 0) return [...faults, "The manual was left as it is."];
  if (flags.write) writeToManual(report);
  return faults;
}

// Exiting, unlike dying of the signal, removes the gigabytes that a case may have written.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));
const faults = await main().catch((error) => [messageOf(error)]);
for (const fault of faults) console.error(fault);
process.exit(faults.length > 0 ? 1 : 0);
