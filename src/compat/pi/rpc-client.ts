import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { QueueMode } from "../../agent/queue.ts";
import type { ImageContent } from "../../ai/messages.ts";
import type { ThinkingLevel } from "../../ai/model.ts";
import { UserError } from "../../base/errors.ts";
import { readLines, TOO_LONG } from "../../base/read-lines.ts";
import { isRecord, parseJson } from "../../base/schema.ts";
import { deferred, within } from "../../base/sleep.ts";
import type { CommandOf, CommandType } from "../../protocol/commands.ts";
import type { SessionEvent } from "../../protocol/events.ts";
import type { ResultOf } from "../../protocol/results.ts";
import type { ModuleHost } from "./host.ts";
import { commandScript } from "./stand-in.ts";

export interface RpcClientOptions {
  /** It names pi's command, so it is ignored. */
  cliPath?: string;
  cwd?: string;
  env?: Record<string, string>;
  provider?: string;
  model?: string;
  args?: string[];
}

type Fields<Type extends CommandType> = Omit<CommandOf<Type>, "type">;
type Response = { success: boolean; data?: unknown; error?: string };

const USUAL_TIMEOUT_MS = 60_000;
const EXIT_GRACE_MS = 5000;
const KEPT_ERROR_LENGTH = 65_536;

/** Starts `belay --mode rpc`. Each method sends the command of the same name, and has that command's result. */
export class RpcClient {
  readonly #host: ModuleHost;
  readonly #options: RpcClientOptions;
  readonly #listeners = new Set<(event: SessionEvent) => void>();
  readonly #unanswered = new Map<unknown, (response: Response) => void>();
  #child: ChildProcessWithoutNullStreams | undefined;
  #ended: Promise<unknown> = Promise.resolve();
  #stderr = "";
  #lastId = 0;

  constructor(host: ModuleHost, options: RpcClientOptions = {}) {
    this.#host = host;
    this.#options = options;
  }

  async start(): Promise<void> {
    if (this.#child) throw new UserError("The client has been started already.");
    const { cwd, env, provider, model, args = [] } = this.#options;
    const flags = [...(provider ? ["--provider", provider] : []), ...(model ? ["--model", model] : []), ...args];
    const child = spawn(process.execPath, [commandScript(this.#host.agentDir), "--mode", "rpc", ...flags], {
      cwd,
      env: { ...process.env, ...env },
      windowsHide: true,
    });
    const note = (text: unknown): void => {
      this.#stderr = `${this.#stderr}${text}`.slice(-KEPT_ERROR_LENGTH);
    };
    child.on("error", note).stderr.setEncoding("utf8").on("data", note);
    // A write fails only when the process has ended, which the command reports.
    child.stdin.on("error", () => {});
    this.#child = child;
    const closed = new Promise((resolve) => child.on("close", resolve));
    this.#ended = Promise.all([closed, this.#listen(child)]).then(() => this.#forget());
    await this.getState();
  }

  async stop(): Promise<void> {
    this.#child?.stdin.end();
    this.#child?.kill();
    await within(this.#ended, EXIT_GRACE_MS);
    this.#child?.kill("SIGKILL");
  }

  onEvent(listener: (event: SessionEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** The events from now until the run has settled. */
  collectEvents(timeout = USUAL_TIMEOUT_MS): Promise<SessionEvent[]> {
    return this.#collect(timeout, async () => true);
  }

  promptAndWait(message: string, images?: ImageContent[], timeout = USUAL_TIMEOUT_MS): Promise<SessionEvent[]> {
    return this.#collect(timeout, async () => (await this.prompt(message, images)) !== "handled");
  }

  getStderr = (): string => this.#stderr;
  waitForIdle = async (timeout?: number): Promise<void> => void (await this.collectEvents(timeout));
  prompt = async (message: string, images?: ImageContent[], streamingBehavior?: "steer" | "followUp") =>
    (await this.#send("prompt", { message, images, streamingBehavior })).disposition;
  steer = async (message: string, images?: ImageContent[]) =>
    (await this.#send("steer", { message, images })).disposition;
  followUp = async (message: string, images?: ImageContent[]) =>
    (await this.#send("follow_up", { message, images })).disposition;
  abort = () => this.#send("abort");
  abortRetry = () => this.#send("abort_retry");
  abortBash = () => this.#send("abort_bash");
  clearQueue = () => this.#send("clear_queue");
  bash = (command: string) => this.#send("bash", { command });
  compact = (customInstructions?: string) => this.#send("compact", { customInstructions });
  newSession = (parentSession?: string): Promise<ResultOf<"new_session">> =>
    this.#send("new_session", { parentSession });
  switchSession = (sessionPath: string): Promise<ResultOf<"switch_session">> =>
    this.#send("switch_session", { sessionPath });
  fork = (entryId: string): Promise<ResultOf<"fork">> => this.#send("fork", { entryId });
  clone = (): Promise<ResultOf<"clone">> => this.#send("clone");
  exportHtml = (outputPath?: string) => this.#send("export_html", { outputPath });
  cycleModel = () => this.#send("cycle_model");
  cycleThinkingLevel = () => this.#send("cycle_thinking_level");
  setModel = (provider: string, modelId: string) => this.#send("set_model", { provider, modelId });
  setThinkingLevel = (level: ThinkingLevel) => this.#send("set_thinking_level", { level });
  setSteeringMode = (mode: QueueMode) => this.#send("set_steering_mode", { mode });
  setFollowUpMode = (mode: QueueMode) => this.#send("set_follow_up_mode", { mode });
  setAutoCompaction = (enabled: boolean) => this.#send("set_auto_compaction", { enabled });
  setAutoRetry = (enabled: boolean) => this.#send("set_auto_retry", { enabled });
  setSessionName = (name: string) => this.#send("set_session_name", { name });
  getState = () => this.#send("get_state");
  getSessionStats = () => this.#send("get_session_stats");
  getEntries = (since?: string) => this.#send("get_entries", { since });
  getTree = () => this.#send("get_tree");
  getMessages = async () => (await this.#send("get_messages")).messages;
  getForkMessages = async () => (await this.#send("get_fork_messages")).messages;
  getLastAssistantText = async () => (await this.#send("get_last_assistant_text")).text;
  getCommands = async () => (await this.#send("get_commands")).commands;
  getAvailableModels = async () => (await this.#send("get_available_models")).models;
  getAvailableThinkingLevels = async () => (await this.#send("get_available_thinking_levels")).levels;

  async #send<Type extends CommandType>(type: Type, fields?: Fields<Type>): Promise<ResultOf<Type>> {
    if (!this.#child) throw this.#absence();
    const id = String(++this.#lastId);
    const answered = new Promise<Response>((resolve) => this.#unanswered.set(id, resolve));
    this.#child.stdin.write(`${JSON.stringify({ ...fields, type, id })}\n`);
    const { success, data, error = "" } = await answered.finally(() => this.#unanswered.delete(id));
    if (!success) throw new UserError(error);
    return data as ResultOf<Type>;
  }

  /** `begin` resolves to whether there is a run to wait for. */
  async #collect(timeout: number, begin: () => Promise<boolean>): Promise<SessionEvent[]> {
    const events: SessionEvent[] = [];
    const settled = deferred();
    const unsubscribe = this.onEvent((event) => {
      events.push(event);
      if (event.type === "agent_settled") settled.resolve();
    });
    try {
      if (!(await begin())) return events;
      await within(Promise.race([settled.promise, this.#ended]), timeout);
      if (events.some(({ type }) => type === "agent_settled")) return events;
      throw this.#child ? new UserError(`The run did not settle within ${timeout} ms.`) : this.#absence();
    } finally {
      unsubscribe();
    }
  }

  async #listen({ stdout }: ChildProcessWithoutNullStreams): Promise<void> {
    for await (const line of readLines(stdout, Infinity)) {
      const record = line === TOO_LONG ? undefined : parseJson(line);
      if (!isRecord(record)) continue;
      if (record.type === "response") this.#unanswered.get(record.id)?.(record as Response);
      // A listener that throws must not end the reading.
      else for (const listener of this.#listeners) queueMicrotask(() => listener(record as SessionEvent));
    }
  }

  #forget(): void {
    this.#child = undefined;
    for (const answer of this.#unanswered.values()) answer({ success: false, error: this.#absence().message });
  }

  #absence(): UserError {
    return new UserError(`Belay is not running. ${this.#stderr.trim() || "Call start() first."}`);
  }
}
