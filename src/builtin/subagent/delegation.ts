import { messageOf } from "../../base/errors.ts";
import { truncateLine } from "../../base/truncate.ts";
import type { ChildOptions, ExtensionContext, SessionEvent } from "../../extensions/index.ts";

export const MAX_AT_ONCE = 4;

export interface Assignment extends Pick<ChildOptions, "prompt" | "systemPrompt" | "model" | "tools"> {
  name: string;
}

/** Plain JSON: it is also the `details` of the tool's updates and result. */
export interface Progress {
  name: string;
  status: "waiting" | "working" | "done" | "failed";
  /** The last tool call. */
  activity: string;
  turns: number;
  cost: number;
  /** The answer, or why there is none. */
  report: string;
}

type OnProgress = (all: Progress[]) => void;

/** The sub-agents of one tool call. */
export class Delegation {
  readonly #tasks: { assignment: Assignment; progress: Progress }[];
  readonly #ctx: ExtensionContext;
  readonly #signal: AbortSignal | undefined;
  readonly #onProgress: OnProgress;

  constructor(
    assignments: Assignment[],
    ctx: ExtensionContext,
    signal: AbortSignal | undefined,
    onProgress: OnProgress,
  ) {
    this.#tasks = assignments.map((assignment) => ({
      assignment,
      progress: { name: assignment.name, status: "waiting", activity: "", turns: 0, cost: 0, report: "" },
    }));
    this.#ctx = ctx;
    this.#signal = signal;
    this.#onProgress = onProgress;
  }

  get progress(): Progress[] {
    return this.#tasks.map(({ progress }) => ({ ...progress }));
  }

  async runTogether(): Promise<void> {
    const queue = this.#tasks.values();
    const work = async (): Promise<void> => {
      for (const { assignment, progress } of queue) await this.#run(assignment, progress);
    };
    await Promise.all(Array.from({ length: MAX_AT_ONCE }, work));
  }

  /** Each step is given the report of the one before. The first failure ends the chain. */
  async runInOrder(): Promise<void> {
    let previous = "";
    for (const { assignment, progress } of this.#tasks) {
      const template = assignment.prompt.includes("{previous}")
        ? assignment.prompt
        : `${assignment.prompt}\n\n{previous}`;
      await this.#run({ ...assignment, prompt: template.split("{previous}").join(previous).trim() }, progress);
      if (progress.status !== "done") return;
      previous = progress.report;
    }
  }

  async #run(options: Assignment, progress: Progress): Promise<void> {
    if (this.#signal?.aborted) return;
    const update = (change: Partial<Progress>): void => {
      Object.assign(progress, change);
      this.#onProgress(this.progress);
    };
    const onEvent = (event: SessionEvent): void => {
      if (event.type === "tool_execution_start") update({ activity: this.#describe(event.toolName, event.args) });
      if (event.type === "turn_end")
        update({ turns: progress.turns + 1, cost: progress.cost + event.message.usage.cost.total });
    };
    update({ status: "working" });
    try {
      const { outcome, text, turns, usage } = await this.#ctx.runChild({ ...options, signal: this.#signal, onEvent });
      const totals = { turns, cost: usage.cost.total, activity: "" };
      const reason = "reason" in outcome ? outcome.reason : "It was stopped.";
      if (outcome.status === "done") update({ ...totals, status: "done", report: outcome.answer });
      else update({ ...totals, status: "failed", report: text ? `${reason}\nIts last words: ${text}` : reason });
    } catch (error) {
      update({ status: "failed", report: messageOf(error) });
    }
  }

  #describe(toolName: string, args: Record<string, unknown>): string {
    const subject = this.#ctx.maskSecrets(String(args.command ?? args.pattern ?? args.path ?? ""));
    return truncateLine(`${toolName} ${subject.replace(/\s+/g, " ")}`.trim(), 60).text;
  }
}
