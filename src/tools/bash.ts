import type { AgentToolResult } from "../agent/tool.ts";
import type { ResultFacts } from "../base/call-forms.ts";
import { UserError } from "../base/errors.ts";
import { type TruncationResult, truncateTail } from "../base/truncate.ts";
import { Command, type CommandOutcome } from "../processes/command.ts";
import { describeEnd, type JobInfo, type Jobs } from "../processes/jobs.ts";
import type { OutputView } from "../processes/output.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { ToolEnvironment } from "./environment.ts";
import { ENDS_IN_PROMPT, hintFor } from "./hints.ts";
import type { BashToolInput } from "./parameters.ts";

export interface BashToolDetails extends ResultFacts {
  /** Absent while the command runs; null if a signal ended it. */
  exitCode?: number | null;
  signal?: string;
  jobId?: number;
  fullOutputPath?: string;
  /** Present if output was left out. Its `content` is empty, since the result holds the text. */
  truncation?: TruncationResult;
}

type Result = AgentToolResult<BashToolDetails>;

const NO_OUTPUT = "(no output)";
const POLL_MS = 100;
/** How long a job has to be silent to count as waiting: at a prompt, after input, and at a prompt after input. */
const QUIET_MS = { prompt: 1000, input: 2000, both: 200 };
/** How long a new job is given to print its first lines, or to fail. */
const FIRST_OUTPUT_MS = 500;
const UPDATE_LIMITS = { maxLines: 100, maxBytes: 8192 };

export async function bash(
  env: ToolEnvironment,
  args: BashToolInput,
  signal?: AbortSignal,
  onUpdate?: (partial: Result) => void,
): Promise<Result> {
  signal?.throwIfAborted();
  if (args.timeout !== undefined && args.timeout < 0) throw new UserError("timeout must not be negative.");
  // Some models fill in every parameter, so a command outranks a job, and job 0 is none.
  if (args.command?.trim()) return run(env, args.command, args, signal, onUpdate);
  if (args.job) return attend(env.jobs, args.job, args, signal);
  throw new UserError("Give a command to run, or a job to wait for, type into or stop.");
}

async function run(
  { workspace, isOutside, jobs, limits, mask, shellCall, messages = () => [] }: ToolEnvironment,
  text: string,
  { timeout, background, input }: BashToolInput,
  signal: AbortSignal | undefined,
  onUpdate: ((partial: Result) => void) | undefined,
): Promise<Result> {
  if (background) jobs.assertRoom();
  // The user allows one command outside the sandbox, and would not see what is typed into it.
  if (isOutside && input) throw new UserError("Not run: a command outside the sandbox takes no input.");
  const source = background && !isOutside ? "terminal" : input ? "pipe" : undefined;
  // The text may hold secrets by now, and is shown again if the command becomes a job.
  const launcher: Pick<Workspace, "start"> = {
    start: (_shown, options) => workspace.start(shellCall?.(text) ?? text, options),
  };
  const command = new Command(launcher, jobs.logs, mask(text), {
    limits: limits(),
    mask,
    input: source,
    timeoutMs: (timeout ?? 0) * 1000,
  });
  command.onProgress = () => {
    const { content } = truncateTail(command.output.recent(), UPDATE_LIMITS);
    onUpdate?.({ content: [{ type: "text", text: content }], details: {} });
  };
  const started = await command.started;
  if (input && !started.write) {
    command.stop();
    throw new UserError("Commands in this workspace take no input. Use a pipe or a here-document.");
  }
  // A command need not read its input.
  if (input) started.write?.(background ? input : `${input}\x04`).catch(() => {});
  const job = background
    ? jobs.adopt(command, "background")
    : await jobs.foreground(command, timeout ? Infinity : jobs.promoteAfterMs, signal);
  if (job && background) await jobs.attend(job.id, FIRST_OUTPUT_MS, signal);
  if (job) return reportNewJob(jobs, jobs.get(job.id));
  if (!command.hasEnded) command.stop();
  const outcome = await command.ended;
  const after = outcome.stoppedBy === "timeout" ? ` after ${timeout} ${timeout === 1 ? "second" : "seconds"}` : "";
  const status = hasFailed(outcome) ? `The command ${describeEnd(outcome)}${after}.` : undefined;
  const view = command.output.take();
  const hint = outcome.stoppedBy
    ? undefined
    : hintFor(command.text, view.truncation.content, hasFailed(outcome), messages);
  const result = report(view, [status, hint].filter(Boolean).join(" "), outcome);
  if (outcome.stoppedBy === "request") return { ...result, details: { ...result.details, ending: "stopped" } };
  // An exit code speaks for itself. Any other end needs its sentence.
  const isPlain = !outcome.stoppedBy && outcome.exitCode !== null;
  return isPlain ? result : { ...result, details: { ...result.details, warning: status } };
}

function reportNewJob(jobs: Jobs, job: JobInfo): Result {
  const opening = {
    background: "Started",
    promoted: `Still running after ${jobs.promoteAfterMs / 1000} seconds, so it goes on as`,
    user: "The user moved it to the background, where it goes on as",
  }[job.origin];
  const next = job.state === "ended" ? `It ${describeEnd(job)}.` : howToFollow(job);
  return report(jobs.takeOutput(job.id), `${opening} job ${job.id}. ${next}`, job, job);
}

/** Types into a job, waits for it or stops it, and reports the output that the model has not seen. */
async function attend(
  jobs: Jobs,
  id: number,
  { stop, timeout, input }: BashToolInput,
  signal?: AbortSignal,
): Promise<Result> {
  const patienceMs = timeout === undefined ? jobs.promoteAfterMs : timeout * 1000;
  const waiting = new AbortController();
  const before = jobs.readLog(id);
  let last = { output: before, at: Date.now() };
  const isAtPrompt = (): boolean => ENDS_IN_PROMPT.test(last.output.slice(-2));
  const watch = (): void => {
    const output = jobs.readLog(id);
    if (output !== last.output) last = { output, at: Date.now() };
    const afterInput =
      isAtPrompt() && output !== before ? QUIET_MS.both : timeout === undefined ? QUIET_MS.input : Infinity;
    if (Date.now() - last.at >= (input ? afterInput : isAtPrompt() ? QUIET_MS.prompt : Infinity)) waiting.abort();
  };
  const timer = stop ? undefined : setInterval(watch, POLL_MS);
  const ending = AbortSignal.any([waiting.signal, signal ?? waiting.signal]);
  await Promise.all([
    jobs.attend(id, stop ? Infinity : patienceMs, ending),
    stop ? jobs.stop(id) : input && jobs.type(id, input),
  ]).finally(() => {
    clearInterval(timer);
    waiting.abort();
  });
  const job = jobs.get(id);
  const state = isAtPrompt()
    ? `seems to wait for input. Type with {"job":${id},"input":"…\\n"}.`
    : `is still running. ${howToFollow(job)}`;
  const status = job.state === "ended" ? `${describeEnd(job)}.` : state;
  const result = report(jobs.takeOutput(id), `Job ${id} ${status}`, job, job);
  return stop ? { ...result, isError: false } : result;
}

function howToFollow({ id, logPath }: JobInfo): string {
  return `Wait with {"job":${id}}, stop with {"job":${id},"stop":true}.${logPath ? ` Log: ${logPath}` : ""}`;
}

function hasFailed({ exitCode, stoppedBy }: Partial<CommandOutcome>): boolean {
  return stoppedBy !== undefined || (exitCode !== undefined && exitCode !== 0);
}

function report(view: OutputView, status: string | undefined, outcome: Partial<CommandOutcome>, job?: JobInfo): Result {
  const { truncation, fullOutputPath, logProblem } = view;
  const where = [fullOutputPath, logProblem].filter(Boolean).join(" ; ");
  const notes = [where && `[Full output: ${where}]`, status, outcome.note].filter(Boolean).join("\n");
  const text = notes ? [truncation.content.trimEnd(), notes].filter(Boolean).join("\n\n") : truncation.content;
  return {
    content: [{ type: "text", text: text || NO_OUTPUT }],
    isError: hasFailed(outcome),
    details: {
      exitCode: outcome.exitCode,
      signal: outcome.signal,
      jobId: job?.id,
      footer: text ? notes || undefined : NO_OUTPUT,
      // The rest of a note tells the model what to do.
      warning: outcome.note?.split(/(?<=\.) /)[0],
      fullOutputPath: job?.logPath ?? fullOutputPath,
      truncation: truncation.truncated ? { ...truncation, content: "" } : undefined,
    },
  };
}
