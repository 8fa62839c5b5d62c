// Work at its usual size and at ten times that.
import assert from "node:assert/strict";
import path from "node:path";
import { sessionDirFor } from "../src/history/locate.ts";
import { resume, warmScreen } from "./everyday.ts";
import type { Figures } from "./figures.ts";
import { call } from "./model.ts";
import { code, writeRepository, writeSession } from "./samples.ts";
import { Screen } from "./screen.ts";
import { MODEL_ID, type World } from "./world.ts";

export const GROWTH_FACTOR = 10;
/** A single run is noisy, and the larger job misses more caches. Work that is quadratic grows a hundredfold. */
const LEEWAY = 2;
/** In ms or MB. A smaller figure is mostly noise, and counts as this much. */
const LEAST_FIGURE = 50;

export const growthCeiling = (_figure: string, from: number): number =>
  Math.max(from, LEAST_FIGURE) * GROWTH_FACTOR * LEEWAY;

export interface GrowthCase {
  work: string;
  usualSize: number;
  measure(world: World, size: number): Promise<Figures>;
}

async function commandOutput(world: World, megabytes: number): Promise<Figures> {
  const command = `yes 'test ledger::rounds_once ... ok' | head -c ${megabytes * 1e6}; echo; echo end-$((6 * 7))`;
  const { totalMs, peakMb } = await world.prompt([call("bash", { command })]);
  assert(world.model.lastRequest.includes("end-42"), "The end of the output did not reach the model.");
  return { "whole run, ms": totalMs, "peak memory, MB": peakMb };
}

async function openScreen(world: World): Promise<Screen> {
  await warmScreen(world);
  const screen = new Screen(world);
  await screen.shows(MODEL_ID);
  await screen.settle();
  return screen;
}

async function paste(world: World, megabytes: number): Promise<Figures> {
  const lines = code(megabytes * 1e6)
    .trimEnd()
    .split("\n");
  const screen = await openScreen(world);
  const ms = await screen.type(`\x1b[200~${lines.join("\r")}\x1b[201~`, `${lines.length.toLocaleString("en")} lines`);
  const { cpuMs, peakMb } = await screen.quit();
  return { "in the editor, ms": ms, "CPU, ms": cpuMs, "peak memory, MB": peakMb };
}

async function repository(world: World, files: number): Promise<Figures> {
  writeRepository(world, files);
  const needle = "packages/p0/src/quarterly-report.ts";
  world.write(needle, "first\n");

  const screen = await openScreen(world);
  const completionMs = await screen.type("@quarterly", "-report.ts");
  const completionMb = (await screen.quit()).peakMb;

  const overwrite = (text: string): ReturnType<World["prompt"]> =>
    world.prompt([call("bash", { command: `echo ${text} > ${needle}` })], ["-c", "-p"]);
  const first = await overwrite("second");
  const later = await overwrite("third");
  const undo = await world.run(["undo"]);
  assert.equal(world.read(needle), "second\n", "Undo did not restore the file.");
  return {
    "`@` completion, ms": completionMs,
    "peak memory of completion, MB": completionMb,
    "first run with a checkpoint, ms": first.totalMs,
    "later run with a checkpoint, ms": later.totalMs,
    "undo, ms": undo.totalMs,
    "peak memory of checkpoints, MB": Math.max(first.peakMb, later.peakMb, undo.peakMb),
  };
}

async function storedSessions(world: World, count: number): Promise<Figures> {
  const folder = sessionDirFor(world.agentDir, world.cwd);
  for (let n = 1; n <= count; n++) {
    const lastWords = n === count ? " Zanzibar is next." : "";
    writeSession(world, path.join(folder, `${n}.jsonl`), { exchanges: 5, resultLength: 500 }, lastWords);
  }
  const first = await world.run(["sessions", "zanzibar"]);
  const later = await world.run(["sessions", "zanzibar"]);
  for (const { stdout } of [first, later]) assert.match(stdout, /Zanzibar/);
  const continued = await world.prompt([], ["-c", "-p"]);
  assert(world.model.lastRequest.includes("Ledger 5"), "No stored session was continued.");
  return {
    "first search, ms": first.totalMs,
    "later search, ms": later.totalMs,
    "first request with `-c`, ms": continued.firstRequestMs,
    "peak memory, MB": Math.max(first.peakMb, later.peakMb, continued.peakMb),
  };
}

export const GROWTH: GrowthCase[] = [
  { work: "Growth: resume 100 MB → 1 GB", usualSize: 100, measure: resume },
  { work: "Growth: command output of 100 MB → 1 GB", usualSize: 100, measure: commandOutput },
  { work: "Growth: a paste of 1 → 10 MB", usualSize: 1, measure: paste },
  { work: "Growth: a repository of 10,000 → 100,000 files", usualSize: 10_000, measure: repository },
  { work: "Growth: 2,000 → 20,000 stored sessions", usualSize: 2000, measure: storedSessions },
];
