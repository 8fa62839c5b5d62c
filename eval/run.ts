// `npm run eval`: small tasks through any pi-compatible command. See docs/evaluation.md.
import fs from "node:fs";
import { ExitStatus, UserError } from "../src/base/errors.ts";
import { plainText } from "../src/base/plain-text.ts";
import { type Attempt, attempt } from "./attempt.ts";
import { type Options, readOptions } from "./options.ts";
import { attemptRow, headingRow, totalRow } from "./report.ts";

async function evaluate({ setup, tasks, out }: Options, interrupted: AbortSignal): Promise<number> {
  const attempts: Attempt[] = [];
  console.log(headingRow());
  for (const task of tasks) {
    const result = await attempt(task, setup, interrupted);
    attempts.push(result);
    if (out !== undefined) fs.appendFileSync(out, `${JSON.stringify(result)}\n`);
    console.log(attemptRow(result));
    if (result.error) console.error(`${task.name}: ${plainText(result.error)}`);
  }
  console.log(totalRow(attempts));
  // An unsolved task is a result. An agent or a provider that failed leaves the score in doubt.
  return attempts.some((result) => result.ending === "error") ? ExitStatus.failed : ExitStatus.done;
}

const interruption = new AbortController();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"])
  process.once(signal, () => interruption.abort(new UserError("Interrupted.", ExitStatus.interrupted)));

try {
  process.exitCode = await evaluate(readOptions(process.argv.slice(2)), interruption.signal);
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(error.message);
  process.exitCode = error.exitStatus;
}
