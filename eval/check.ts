import type { Box } from "./box.ts";
import type { Task } from "./tasks.ts";

const CHECK_TIMEOUT_MS = 30_000;

/** What a task's `check` can call. */
const PRELUDE = `
import assert, { deepStrictEqual as equal } from "node:assert";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { pathToFileURL } from "node:url";
const exists = (name) => fs.existsSync(name);
const read = (name) => fs.readFileSync(name, "utf8");
const load = (name) => import(pathToFileURL(name));
const node = (...args) => execFileSync(process.execPath, args, { encoding: "utf8" });
`;

/** Runs the check in the box, since it may load code that the model wrote. */
export async function isSolved(task: Task, box: Box): Promise<boolean> {
  // A status of 0 would prove nothing: that code could call `process.exit` before the assertions.
  const proof = crypto.randomUUID();
  let reachedEnd = false;
  await box.run({
    command: [process.execPath, "--input-type=module"],
    stdin: `${PRELUDE}${task.check}\nconsole.log("${proof}");`,
    signal: AbortSignal.timeout(CHECK_TIMEOUT_MS),
    onLine: (line) => {
      reachedEnd ||= line.endsWith(proof);
    },
  });
  return reachedEnd;
}
