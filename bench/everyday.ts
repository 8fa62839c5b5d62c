// Everyday work, which a peer can be measured on too.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Case, type Figures, MB, median } from "./figures.ts";
import { installedBytes } from "./installed-size.ts";
import { call, type Reply } from "./model.ts";
import { answerOf, code, markdown, writeSession } from "./samples.ts";
import { Screen } from "./screen.ts";
import { DONE, MODEL_ID, type World } from "./world.ts";

const TOOL_TURNS = 300;
/** A token is about this long, and servers send one or a few at a time. */
const PIECE_LENGTH = 12;
const TYPING_GAP_MS = 50;

/** Reads, edits and checks `counter.ts`, taking it from `step` to the next. */
export function countUp(step: number): Reply[] {
  const edits = [{ oldText: `step = ${step};`, newText: `step = ${step + 1};` }];
  return [
    call("read", { path: "counter.ts" }),
    call("edit", { path: "counter.ts", edits }),
    call("bash", { command: "head -n 1 counter.ts" }),
  ];
}

export const counterAt = (step: number): string => `const step = ${step};\n${code(4000)}`;

export async function resume(world: World, megabytes: number): Promise<Figures> {
  const file = path.join(world.root, "long.jsonl");
  const exchanges = megabytes * 48;
  writeSession(world, file, { exchanges, resultLength: 20_000, compactEvery: 35 });
  assert(fs.statSync(file).size >= megabytes * 1e6, "The session is smaller than stated.");
  const { firstRequestMs, peakMb } = await world.prompt([], ["--session", file, "-p"]);
  const { lastRequest } = world.model;
  assert(lastRequest.includes(answerOf(exchanges)), "The request lacks the last answer.");
  assert(!lastRequest.includes(answerOf(exchanges - 40)), "The request holds what was compacted.");
  return { "first request, ms": firstRequestMs, "peak memory, MB": peakMb };
}

/** Opens the interface once, unmeasured, so that its code is as warm as a daily user's. */
export async function warmScreen(world: World): Promise<void> {
  const screen = new Screen(world);
  await screen.shows(MODEL_ID);
  await screen.quit();
}

export const EVERYDAY: Case[] = [
  {
    work: "Read a file and answer",
    async measure(world) {
      world.write("NOTES.md", "The ledger rounds once.\n");
      const run = await world.prompt([call("read", { path: "NOTES.md" })]);
      assert(world.model.lastRequest.includes("rounds once"), "The file did not reach the model.");
      return { "first request, ms": run.firstRequestMs, "whole run, ms": run.totalMs, "peak memory, MB": run.peakMb };
    },
  },
  {
    work: `${TOOL_TURNS} turns of read, edit and bash`,
    async measure(world) {
      const steps = TOOL_TURNS / 3;
      world.write("counter.ts", counterAt(0));
      const run = await world.prompt(Array.from({ length: steps }, (_, step) => countUp(step)).flat());
      assert(world.read("counter.ts") === counterAt(steps), "An edit is missing.");
      return { "each turn, ms": (run.totalMs - run.firstRequestMs) / TOOL_TURNS, "peak memory, MB": run.peakMb };
    },
  },
  {
    work: "A streamed 200 KB write, in JSON mode",
    async measure(world) {
      const content = code(200_000);
      const write = { ...call("write", { path: "rates.ts", content }), pieceLength: PIECE_LENGTH };
      const { cpuMs } = await world.prompt([write], ["--mode", "json"]);
      assert(world.read("rates.ts") === content, "The written file differs.");
      return { "CPU, ms": cpuMs };
    },
  },
  { work: "Resume a 100 MB session", measure: (world) => resume(world, 100) },
  {
    work: "Open the screen",
    async measure(world) {
      await warmScreen(world);
      const screen = new Screen(world);
      const frameMs = world.net(screen.startedAt, await screen.shows(MODEL_ID));
      return { "first frame, ms": frameMs, "peak memory, MB": (await screen.quit()).peakMb };
    },
  },
  {
    work: "Draw a streamed 50 KB reply",
    async measure(world) {
      await warmScreen(world);
      world.model.play({ text: markdown(50_000) + DONE, pieceLength: PIECE_LENGTH, gapMs: 1 });
      const screen = new Screen(world, ["Explain."]);
      await screen.shows(DONE);
      const { cpuMs, peakMb } = await screen.quit();
      return { "CPU, ms": cpuMs, "peak memory, MB": peakMb };
    },
  },
  {
    work: "Open 2,000 messages",
    async measure(world) {
      const file = path.join(world.root, "long.jsonl");
      writeSession(world, file, { exchanges: 500, resultLength: 2000 });
      await warmScreen(world);
      const screen = new Screen(world, ["--session", file]);
      const openMs = world.net(screen.startedAt, await screen.shows(answerOf(500)));
      await screen.settle();
      const echoes: number[] = [];
      // Letters that nothing else on the screen has.
      for (const key of "бвгджзклмнп") {
        echoes.push(await screen.type(key, key));
        await sleep(TYPING_GAP_MS);
      }
      const { peakMb } = await screen.quit();
      return { "last message drawn, ms": openMs, "a key's echo, ms": median(echoes), "peak memory, MB": peakMb };
    },
  },
  {
    work: "Install",
    measure: async ({ agent }) => ({ "size with dependencies, MB": installedBytes(agent.command) / MB }),
  },
];
