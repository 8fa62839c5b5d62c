import { messageOf } from "../../base/errors.ts";
import { ellipsized, singleSpaced } from "../../base/format.ts";
import { firstBytes } from "../../base/truncate.ts";
import {
  type ExtensionAPI,
  type ExtensionContext,
  type SessionEvent,
  textOf,
  type WorkingCopy,
} from "../../extensions/index.ts";
import { type Assignment, activityOf, type Progress, run, summaryOf } from "./delegation.ts";

const MAX_IN_BACKGROUND = 8;
const KEPT_LOG_LINES = 40;
const READING_TOOLS = /^(read|grep|find|ls|web_fetch|web_search)$/i;
const IN_A_COPY =
  "You work in a copy of the project. Do not commit: your changes to its files are merged into the project when you finish.";

export interface BackgroundAgent extends Progress {
  number: number;
  task: string;
  /** Its latest words and calls. */
  log: string[];
  /** Set while it holds work that has been neither applied nor dropped. */
  copy?: WorkingCopy;
  steer?(words: string): void;
  stopper: AbortController;
  /** Resolves when it has stopped working. */
  ended: Promise<unknown>;
}

export const headingOf = (agent: BackgroundAgent): string =>
  `${summaryOf(agent, agent.number - 1)} · ${ellipsized(singleSpaced(agent.task), 60)}`;

/** The sub-agents that work while their parent goes on, and the bringing home of what they made. */
export class Background {
  readonly agents: BackgroundAgent[] = [];
  /** Those whose end the parent has not heard of. */
  readonly #unreported = new Set<BackgroundAgent>();
  readonly #closing = new AbortController();
  /** Changes are applied and told one at a time, so that each undo step holds its own report. */
  #queue: Promise<unknown> = Promise.resolve();
  #mayWake = true;
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;

  constructor(pi: ExtensionAPI) {
    this.#pi = pi;
    this.#ctx = pi.getContext();
    pi.on("agent_settled", ({ outcome }) => {
      this.#mayWake = outcome.status === "done";
    });
    // With nobody there the session ends with the run, so the run waits.
    pi.on("agent_before_settle", async ({ outcome, entries }, { hasUI, signal }) => {
      if (hasUI || outcome !== "completed" || this.#unreported.size === 0) return;
      signal?.addEventListener("abort", () => this.#stopAll());
      const reports: string[] = [];
      await Promise.all(this.agents.map(({ ended }) => ended));
      for (const agent of this.#unreported) reports.push(await this.#reportOf(agent));
      const message = messageWith(reports.join("\n\n"));
      return { entries: [...entries, { type: "custom_message", ...message } as const], continue: true };
    });
    pi.on("session_shutdown", () => this.#close());
  }

  /** Starts all of them or none. */
  async start(assignments: Assignment[], signal: AbortSignal | undefined): Promise<BackgroundAgent[]> {
    const ctx = this.#ctx;
    if (this.#working.length + assignments.length > MAX_IN_BACKGROUND)
      throw new Error(`Not run: at most ${MAX_IN_BACKGROUND} sub-agents can work in the background.`);
    const copies: (WorkingCopy | undefined)[] = [];
    try {
      for (const { prompt, tools } of assignments) {
        const onlyReads = ctx.sandbox.mode === "read-only" || tools?.every((name) => READING_TOOLS.test(name));
        copies.push(onlyReads ? undefined : await ctx.copies.make(prompt, signal));
      }
    } catch (error) {
      await Promise.all(copies.map((copy) => copy?.remove()));
      throw new Error(`Not run: ${messageOf(error)} Leave background out, or give only tools that read.`);
    }
    return assignments.map((assignment, index) => this.#launch(assignment, copies[index]));
  }

  /** Lists the copies that earlier sessions have left, too. */
  async takeLeft(): Promise<void> {
    for (const copy of await this.#ctx.copies.takeLeft()) this.#add("agent", copy.label, copy).status = "stopped";
  }

  /** Applies what an agent left in its copy, and tells the model without waking it. */
  apply(agent: BackgroundAgent): Promise<void> {
    return this.#inTurn(async () => {
      const text = `The user asked for the work of sub-agent ${headingOf(agent)}\n\n${await this.#bringHome(agent, true)}`;
      this.#pi.sendMessage(messageWith(text), { triggerTurn: false });
    });
  }

  async drop(agent: BackgroundAgent): Promise<void> {
    const { copy } = agent;
    agent.copy = undefined;
    await copy?.remove();
  }

  get #working(): BackgroundAgent[] {
    return this.agents.filter(({ status }) => status === "working");
  }

  #add(name: string, task: string, copy: WorkingCopy | undefined): BackgroundAgent {
    const progress = { name, status: "working", activity: "", turns: 0, cost: 0, report: "" } as const;
    const own = { task, copy, log: [], stopper: new AbortController(), ended: Promise.resolve() };
    const agent = { ...progress, ...own, number: this.agents.length + 1 };
    this.agents.push(agent);
    return agent;
  }

  #launch(assignment: Assignment, copy: WorkingCopy | undefined): BackgroundAgent {
    const ctx = this.#ctx;
    const agent = this.#add(assignment.name, assignment.prompt, copy);
    const prompt = copy ? `${moved(agent.task, copy.original, copy.folder)}\n\n${IN_A_COPY}` : agent.task;
    const onEvent = (event: SessionEvent): void => {
      const words = event.type === "message_end" && event.message.role === "assistant" && textOf(event.message.content);
      const line = event.type === "tool_execution_start" ? `> ${activityOf(event, ctx)}` : words;
      if (line) agent.log = [...agent.log, ellipsized(line, 1000)].slice(-KEPT_LOG_LINES);
    };
    const onStart = ({ steer }: { steer(words: string): void }): void => {
      agent.steer = steer;
    };
    const options = { ...assignment, prompt, background: { copy }, signal: agent.stopper.signal, onEvent, onStart };
    this.#unreported.add(agent);
    agent.ended = run(options, ctx, (change) => {
      Object.assign(agent, change);
      this.#show();
    });
    if (ctx.hasUI) void agent.ended.then(() => this.#tell(agent));
    return agent;
  }

  async #tell(agent: BackgroundAgent): Promise<void> {
    const tell = async (): Promise<void> => {
      if (!this.#unreported.has(agent)) return;
      const message = messageWith(await this.#reportOf(agent));
      const isHeard = agent.status !== "stopped" && !this.#closing.signal.aborted && this.#ctx.hasUI;
      this.#pi.sendMessage(message, { triggerTurn: isHeard && (this.#mayWake || !this.#ctx.isIdle()) });
    };
    await (agent.copy && agent.status === "done" ? this.#inTurn(tell) : tell()).catch((error: unknown) =>
      this.#ctx.ui.notify(`Sub-agent ${agent.number} could not report: ${messageOf(error)}`, "error"),
    );
  }

  async #reportOf(agent: BackgroundAgent): Promise<string> {
    const { copy } = agent;
    this.#unreported.delete(agent);
    const report = this.#cut(copy ? moved(agent.report, copy.folder, copy.original) : agent.report);
    const changes = await this.#bringHome(agent, agent.status === "done" && !this.#closing.signal.aborted);
    this.#show();
    return [`Sub-agent ${headingOf(agent)}`, report, changes].filter(Boolean).join("\n\n");
  }

  /** Says what became of its changes. The copy goes only when it holds nothing that the workspace lacks. */
  async #bringHome(agent: BackgroundAgent, isWanted: boolean): Promise<string> {
    const { copy } = agent;
    if (!copy) return "";
    const kept = `Its work is kept in ${copy.folder}. The user can see, apply or drop it with /agents.`;
    try {
      const diff = await copy.diff();
      const { files, generated, hasCommits } = diff;
      const isEmpty = files.length === 0 && !generated;
      const left = isWanted && !isEmpty ? await copy.apply(this.#closing.signal, diff) : [];
      // A large copy takes seconds to delete, and what a failure leaves is cleared away later.
      if (!hasCommits && (isEmpty || (isWanted && left.length === 0))) this.drop(agent).catch(() => {});
      const commits = hasCommits ? `\n\nIts commits stay in its copy. ${kept}` : "";
      if (isEmpty) return `It changed no file.${commits}`;
      const isLeft = ({ path }: { path: string }): boolean => left.some((one) => one.path === path);
      const made = files.filter((file) => !isLeft(file));
      const lines = made.map(({ path, status, added, removed }) => `- \`${path}\` ${status} +${added} -${removed}`);
      const list = this.#cut([...lines, ...(generated?.names ?? []).map((name) => `- \`${name}\``)].join("\n"));
      if (!isWanted) return `Not applied:\n${list}\n\n${kept}`;
      const applied = list && `Applied, as a step that undo takes back:\n${list}`;
      if (left.length === 0) return applied + commits;
      const reasons = this.#cut(left.map(({ path, reason }) => `- \`${path}\`: ${reason}`).join("\n"));
      const patch = this.#cut(files.flatMap((file) => (isLeft(file) ? file.patch : [])).join(""));
      return `${applied}\n\nNot applied:\n${reasons}\n\n${fenced(patch)}\n\n${kept}`.trim();
    } catch (error) {
      return agent.copy ? `Its changes were not applied: ${messageOf(error)}\n${kept}` : "Its copy is deleted.";
    }
  }

  #cut(text: string): string {
    const masked = this.#ctx.maskSecrets(text);
    const start = firstBytes(masked, Math.floor(this.#ctx.outputLimits.maxBytes / 2));
    return start === masked ? masked : `${start}\n[Cut.]`;
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  #show(): void {
    const items = this.agents
      .filter((agent) => this.#unreported.has(agent) || agent.status === "working")
      .map((agent) => ({ text: headingOf(agent), status: agent.status === "working" ? "active" : "done" }) as const);
    const view = { type: "checklist", title: "Sub-agents (/agents)", items } as const;
    this.#ctx.ui.setWidget("agents", items.length > 0 ? view : undefined);
  }

  #stopAll(): void {
    for (const { stopper } of this.agents) stopper.abort();
  }

  async #close(): Promise<void> {
    this.#closing.abort();
    this.#stopAll();
    await Promise.all(this.agents.map((agent) => agent.ended.then(() => this.#tell(agent))));
    await this.#queue;
    for (const { copy } of this.agents) copy?.release();
  }
}

const messageWith = (content: string): { customType: string; content: string; display: true } => ({
  customType: "subagent",
  content,
  display: true,
});

/** The text with every path in the folder `from` turned to `to`. */
const moved = (text: string, from: string, to: string): string =>
  text.replace(new RegExp(`(?<![\\w./-])${from.replace(/[^\w/]/g, "\\$&")}(?![\\w-]|\\.\\w)`, "g"), () => to);

function fenced(patch: string): string {
  const fence = "`".repeat(Math.max(2, ...(patch.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return `${fence}diff\n${patch.trimEnd()}\n${fence}`;
}
