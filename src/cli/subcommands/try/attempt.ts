import { once } from "node:events";
import type { Readable } from "node:stream";
import { describeCall } from "../../../base/call-forms.ts";
import { ellipsized, singleSpaced } from "../../../base/format.ts";
import { readLines, TOO_LONG } from "../../../base/read-lines.ts";
import { parseJson } from "../../../base/schema.ts";
import { within } from "../../../base/sleep.ts";
import type { WorkspaceCopy } from "../../../checkpoints/copy.ts";
import { CopyChanges } from "../../../checkpoints/copy-changes.ts";
import { tell } from "../../../modes/headless/diagnostics.ts";
import type { Diff } from "../../../protocol/changes.ts";
import type { Outcome, PrintedEvent } from "../../../protocol/events.ts";
import type { Copies } from "./copies.ts";
import type { Trial } from "./trial.ts";

const MAX_EVENT_BYTES = 16 * 2 ** 20;
const KEPT_ERROR_CHARACTERS = 2000;

interface Assignment {
  number: number;
  copy: WorkspaceCopy;
  model: string | undefined;
  signal: AbortSignal;
}

interface Report {
  model?: string;
  cost: number;
  outcome?: Outcome;
}

export interface Attempt extends Report, Diff {
  number: number;
  /** Why the check did not pass. Undefined if it did. */
  failure: string | undefined;
  durationMs: number;
  copy: WorkspaceCopy;
  changes: CopyChanges;
}

/** An attempt is a process of its own, so that even an extension that uses the process's folder stays in the copy. */
export async function runAttempt(trial: Trial, copies: Copies, assignment: Assignment): Promise<Attempt> {
  const { number, copy, model, signal } = assignment;
  const startedAt = Date.now();
  const child = copies.start(["--mode", "json", ...(model ? ["--model", model] : []), ...trial.args], copy);
  void within(undefined, Infinity, signal).then(() => child.kill());
  child.stdin.on("error", () => {}).end(trial.piped);
  let errors = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    errors = (errors + text).slice(-KEPT_ERROR_CHARACTERS);
  });
  const [report, [status]] = await Promise.all([reportFrom(child.stdout, number), once(child, "close")]);
  const durationMs = Date.now() - startedAt;

  const { outcome } = report;
  const reason = outcome && "reason" in outcome ? outcome.reason.split("\n")[0] : errors.trim();
  const failure =
    status === 0 && outcome?.status === "done" ? undefined : reason || "it ended before the check passed.";
  const changes = new CopyChanges(copy);
  return { model, ...report, ...(await changes.diff()), number, failure, durationMs, copy, changes };
}

async function reportFrom(events: Readable, number: number): Promise<Report> {
  const report: Report = { cost: 0 };
  for await (const line of readLines(events, MAX_EVENT_BYTES)) {
    const event = line === TOO_LONG ? undefined : (parseJson(line) as PrintedEvent | undefined);
    if (event?.type === "tool_execution_start") {
      const { subject, path = "" } = describeCall(event.toolName, event.args);
      tell(ellipsized(singleSpaced(`[${number}] ${event.toolName} ${subject} ${path}`), 100));
    }
    if (event?.type === "turn_end") report.model = `${event.message.provider}/${event.message.model}`;
    if (event?.type !== "agent_settled") continue;
    report.outcome = event.outcome;
    report.cost += event.cost;
  }
  return report;
}
