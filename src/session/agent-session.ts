import type { Message } from "../ai/messages.ts";
import { messageOf, UserError } from "../base/errors.ts";
import { getAgentDir, resolveUserPath } from "../config/folders.ts";
import { loadProjectConfig, type ProjectConfig } from "../config/project.ts";
import { overlay } from "../config/settings.ts";
import type { Settings, SettingsFile } from "../config/settings-schema.ts";
import { estimateContextTokens, estimateTextTokens } from "../history/compaction/estimate.ts";
import type { SessionMessage } from "../history/messages.ts";
import { SessionManager } from "../history/session-manager.ts";
import { countEntry, emptyTotals } from "../history/totals.ts";
import type { CommandOf, CommandType } from "../protocol/commands.ts";
import type { Outcome, SessionEvent, SyncEvent } from "../protocol/events.ts";
import type { SessionHandle, Watch } from "../protocol/handle.ts";
import type { ResultOf } from "../protocol/results.ts";
import type { Phase } from "../protocol/state.ts";
import { HANDLERS } from "./commands.ts";
import { Dialogs } from "./dialogs.ts";
import { Feed } from "./feed.ts";
import { Inbox } from "./inbox.ts";
import { ModelChoice } from "./model-choice.ts";
import type { SessionOptions } from "./options.ts";
import { factsOf, lastAssistantText } from "./reports.ts";
import { Runner } from "./runner.ts";
import { sessionDirOf } from "./storage.ts";
import { buildSystemPrompt, type Instructions, loadInstructions } from "./system-prompt.ts";
import { Toolbox } from "./toolbox.ts";
import { UndoRecorder } from "./undo.ts";
import { UserShell } from "./user-shell.ts";
import { Work } from "./work.ts";
import { Workbench } from "./workbench.ts";

/** A session in this process. It holds the parts together; each part does one job and reaches the others through it. */
export class AgentSession implements SessionHandle {
  readonly options: SessionOptions;
  readonly feed = new Feed({ facts: () => factsOf(this), messages: () => this.messages });
  readonly work = new Work(() => this.feed.publishFacts());
  readonly inbox = new Inbox(this);
  readonly runner = new Runner(this);
  readonly undo = new UndoRecorder(this);
  readonly userShell = new UserShell(this);
  readonly dialogs: Dialogs;
  readonly models: ModelChoice;

  // These are replaced when the session is switched or reloaded.
  history: SessionManager;
  config: ProjectConfig;
  settings: Settings;
  workbench: Workbench;
  toolbox: Toolbox;
  instructions: Instructions;

  /** The command line's word on trust, until the user gives a newer one. */
  approve: boolean | undefined;
  private overrides: SettingsFile;
  private readonly meter = emptyTotals();
  /** Start-up work that may ask a question, and so cannot finish before a front end has the handle. */
  private ready: Promise<void> = Promise.resolve();
  private closing: Promise<void> | undefined;

  static async open(options: SessionOptions): Promise<AgentSession> {
    const session = new AgentSession(options);
    try {
      await session.start();
    } catch (error) {
      await session.close();
      throw error;
    }
    return session;
  }

  private constructor(options: SessionOptions) {
    const agentDir = options.config?.agentDir ?? resolveUserPath(process.cwd(), options.agentDir ?? getAgentDir());
    const cwd = resolveUserPath(process.cwd(), options.cwd ?? options.sessionManager?.getCwd() ?? ".");
    this.options = options;
    this.approve = options.approve;
    this.overrides = options.settings ?? {};
    this.dialogs = new Dialogs(this.feed, options.mode === "tui" || options.mode === "rpc");
    this.config = options.config?.cwd === cwd ? options.config : loadProjectConfig({ agentDir, cwd }, this.approve);
    this.settings = overlay(this.config.settings, this.overrides) as Settings;
    this.history = options.sessionManager ?? SessionManager.create(cwd, sessionDirOf(this.config, options));
    this.models = new ModelChoice(this);
    this.workbench = this.openWorkbench();
    this.toolbox = new Toolbox(this);
    this.instructions = loadInstructions(this);
  }

  async send<Type extends CommandType>(command: CommandOf<Type> & { type: Type }): Promise<ResultOf<Type>> {
    if (command.type !== "extension_ui_response") await this.ready;
    if (this.isClosed) throw new UserError("The session is closed. Open it again to go on.");
    try {
      return (await HANDLERS[command.type](this, command)) as ResultOf<Type>;
    } finally {
      this.feed.publishFacts();
    }
  }

  async watch(): Promise<Watch> {
    return this.feed.watch();
  }

  close(): Promise<void> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  /** Sends a prompt, and resolves when its run has settled. */
  async prompt(message: string, parts: Omit<CommandOf<"prompt">, "type" | "message"> = {}): Promise<Outcome | null> {
    await this.send({ type: "prompt", message, ...parts });
    return (await this.send({ type: "wait" })).outcome;
  }

  /** Calls `listener` with each event, at once. Returns the function that unsubscribes. */
  subscribe(listener: (event: SessionEvent) => void): () => void {
    return this.feed.subscribe(listener);
  }

  getLastAssistantText(): string | undefined {
    return lastAssistantText(this.messages);
  }

  /** The context, straight from the history. */
  get messages(): SessionMessage[] {
    return this.history.buildSessionContext().messages;
  }

  get systemPrompt(): string {
    return buildSystemPrompt(
      this.instructions,
      this.workbench.confined.workspace.cwd,
      new Date(this.history.getHeader().timestamp),
    );
  }

  get isClosed(): boolean {
    return this.closing !== undefined;
  }

  /** US dollars since this object was made. It only rises, also across a change of session. */
  get spent(): number {
    return this.meter.cost;
  }

  contextTokens(): number {
    return estimateContextTokens(this.history, estimateTextTokens(this.systemPrompt) + this.toolbox.tokens);
  }

  /** Puts a finished message on disk, and only then announces it. */
  store(message: SessionMessage): void {
    const { history } = this;
    if (message.role === "custom")
      history.appendCustomMessageEntry(message.customType, message.content, message.display, message.details);
    else history.appendMessage(message as Message);
    // A custom message is stored as fields of its entry, so watchers get it as it will be read back.
    this.feed.emit({ type: "message_end", message: (message.role === "custom" && this.messages.at(-1)) || message });
    this.feed.publishFacts();
  }

  announceContext(reason: (SyncEvent & { type: "context_replaced" })["reason"]): void {
    this.feed.publishFacts();
    this.feed.emit({ type: "context_replaced", reason, messages: this.messages });
  }

  /** Does something other than a run while no run can start. Prompts that arrive meanwhile go on afterwards. */
  exclusively<Result>(phase: Phase, action: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    return this.work.perform(phase, action, () => this.runner.resume());
  }

  rename(name: string): void {
    if (name.trim() === "") throw new UserError("A session's name cannot be empty.");
    this.history.appendSessionInfo(name);
    this.feed.emit({ type: "session_info_changed", name: this.history.getSessionName() });
  }

  /** Changes settings for this session only. */
  override(settings: SettingsFile): void {
    this.overrides = overlay(this.overrides, settings) as SettingsFile;
    this.settings = overlay(this.config.settings, this.overrides) as Settings;
  }

  readConfig(cwd = this.config.cwd): void {
    this.config = loadProjectConfig({ agentDir: this.config.agentDir, cwd }, this.approve);
    this.override({});
  }

  /** Reads every file again. One that is broken is reported, and changes nothing. */
  reload(): Promise<void> {
    return this.exclusively("turn", () => this.enterProject(this.config.cwd));
  }

  /** Stops the current run and goes on in the history that `open` gives. */
  async replaceHistory(open: () => SessionManager): Promise<void> {
    this.inbox.clear();
    await this.work.abort();
    await this.exclusively("turn", async () => {
      const next = open();
      try {
        if (next.getCwd() !== this.config.cwd) await this.enterProject(next.getCwd());
      } catch (error) {
        next.close();
        throw error;
      }
      this.history.close();
      this.history = next;
      this.followHistory();
      this.workbench.confined.seen.clear();
      this.models.restore();
      this.announceContext("session");
    });
  }

  private async start(): Promise<void> {
    const { options } = this;
    this.warn(this.config.warnings);
    this.followHistory();
    options.readFlags?.({});
    this.toolbox.checkChoices();
    await this.models.chooseFirst();
    if (options.name !== undefined) this.rename(options.name);
    if (this.config.trust !== "undecided") return;
    if (options.mode === "tui") {
      const asking = import("./configuring.ts").then(({ askForTrust }) => askForTrust(this));
      this.ready = asking.catch((error: unknown) => this.dialogs.notify(messageOf(error), "error"));
    } else {
      this.warn([
        `${this.config.cwd} is not trusted, so its own settings, extensions and skills are ignored. Pass --approve to use them.`,
      ]);
    }
  }

  private followHistory(): void {
    this.history.onAppend((entry) => countEntry(this.meter, entry));
    // Reading the context is what finds its damaged lines.
    this.history.buildSessionContext();
    this.warn(this.history.warnings);
  }

  private async enterProject(cwd: string): Promise<void> {
    this.readConfig(cwd);
    this.models.registry.refresh();
    this.warn(this.config.warnings);
    // A new workbench ends the jobs of the old one, so it is made only when it would differ.
    if (this.workbench.isOutdated) {
      await this.workbench.close();
      this.workbench = this.openWorkbench();
    }
    this.toolbox = new Toolbox(this);
    this.instructions = loadInstructions(this);
  }

  private openWorkbench(): Workbench {
    const workbench = new Workbench(this);
    workbench.jobs.onChange(() => this.feed.publishFacts());
    workbench.jobs.onEnd((job) => this.runner.onJobEnd(job));
    return workbench;
  }

  private warn(warnings: string[]): void {
    for (const warning of warnings) this.dialogs.notify(warning, "warning");
  }

  private async shutDown(): Promise<void> {
    this.dialogs.close();
    await Promise.all([this.work.abort(), this.userShell.abort()]);
    await this.workbench.close();
    this.history.close();
    this.feed.close();
  }
}
