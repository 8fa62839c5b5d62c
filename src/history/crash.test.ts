// A real process writes a session while it is killed, runs out of room, or goes on for a very long time.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { build } from "rolldown";
import { expect, test } from "vitest";
import { scratchFolder } from "../../test/support/folders.ts";
import { seen } from "../../test/support/history.ts";
import { SessionManager } from "./session-manager.ts";

/** A program in which `history` is the session in `file`, and `say` appends a message to it. */
async function writer(body) {
  const folder = scratchFolder({
    "source.js": `
      import fs from "node:fs";
      import { SessionManager } from ${JSON.stringify(`${import.meta.dirname}/session-manager.ts`)};
      const history = SessionManager.open(process.argv[2]);
      const say = (content) => history.appendMessage({ role: "user", content, timestamp: 1 });
      ${body}`,
  });
  await build({
    input: `${folder}/source.js`,
    platform: "node",
    output: { dir: folder, format: "cjs", entryFileNames: "writer.cjs" },
  });
  return { args: [`${folder}/writer.cjs`, `${folder}/s.jsonl`], file: `${folder}/s.jsonl` };
}

test("killed at random moments, a session keeps all that was acknowledged, once and in order", async () => {
  const { args, file } = await writer(`
    for (let n = history.totals().userMessages; ; n++) {
      const id = say(n + " " + "x".repeat(n % 7 ? n % 300 : 100000));
      fs.writeSync(1, n + "\\n");
      if (n % 20 === 19) history.appendCompaction("summary", id, 1);
    }`);
  for (const delay of fc.sample(fc.noBias(fc.nat(8)), 15)) {
    const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
    let acknowledged = "";
    child.stdout.on("data", (data) => {
      acknowledged += data;
    });
    await once(child.stdout, "data");
    await setTimeout(delay);
    child.kill("SIGKILL");
    await once(child, "close");

    const history = SessionManager.open(file);
    const counted = history.totals().userMessages;
    const numbers = history
      .getBranch()
      .flatMap((entry) => (entry.message ? Number.parseInt(entry.message.content, 10) : []));
    history.close();
    expect(numbers).toEqual(Array.from({ length: counted }, (_, n) => n));
    expect(counted).toBeGreaterThan(Number(acknowledged.trim().split("\n").at(-1)));
  }
});

test("an append that finds no room is a clear error, and the session goes on", async () => {
  const { args, file } = await writer(`
    process.on("SIGXFSZ", () => {});
    say("before");
    try { say("x".repeat(100000)); } catch (error) { console.log(error.name, error.message); }
    say("after");`);
  const run = spawnSync("sh", ["-c", 'ulimit -f 16; exec "$@"', "sh", process.execPath, ...args], { encoding: "utf8" });
  expect(run.stdout).toMatch(/^UserError Cannot write .*Free some disk space/);
  const history = SessionManager.open(file, { readOnly: true });
  expect([seen(history), history.warnings]).toEqual([["before", "after"], []]);
});

test("memory stays flat over 10,000 turns with compaction", async () => {
  const { args, file } = await writer(`
    for (let turn = 1; turn <= 10000; turn++) {
      const id = say(Buffer.alloc(2000, String(turn)).toString());
      history.buildSessionContext();
      if (turn % 50 === 0) history.appendCompaction("summary", id, 1);
      if (turn === 1000 || turn === 10000) { gc(); console.log(process.memoryUsage().heapUsed); }
    }`);
  const { stdout } = spawnSync(process.execPath, ["--expose-gc", ...args], { encoding: "utf8" });
  const [early, late] = stdout.split("\n").map(Number);
  expect(fs.statSync(file).size).toBeGreaterThan(20_000_000);
  // Warming up takes about 0.5 MB, once. Keeping the turns would take over 18 MB.
  expect(late - early).toBeLessThan(2_000_000);
});
