// The one file that knows all parts of the terminal interface, and how they are connected.
import { ExitStatus, messageOf } from "../../base/errors.ts";
import { deferred } from "../../base/sleep.ts";
import type { ProjectConfig } from "../../config/project.ts";
import type { CommandOf } from "../../protocol/commands.ts";
import type { SessionEvent } from "../../protocol/events.ts";
import type { SessionHandle } from "../../protocol/handle.ts";
import { setCapabilities } from "../../tui/terminal/capabilities.ts";
import { ProcessTerminal } from "../../tui/terminal/process-terminal.ts";
import { TUI } from "../../tui/tui.ts";
import { BranchWatcher } from "./branch-watcher.ts";
import type { CommandContext } from "./commands/context.ts";
import { Display } from "./display.ts";
import { ExtensionHost } from "./extension-host.ts";
import { Footer } from "./footer.ts";
import { LiveRegion } from "./live-region.ts";
import { OwnCommands } from "./own-commands.ts";
import { Composer } from "./prompt/composer.ts";
import { loadKeyFile } from "./prompt/key-file.ts";
import { bindKeys } from "./prompt/keys.ts";
import { Questions } from "./questions.ts";
import { SessionMirror } from "./session-mirror.ts";
import { Themes } from "./themes.ts";
import { drawHeading } from "./transcript/heading.ts";
import { still } from "./transcript/pieces.ts";
import { Transcript } from "./transcript/transcript.ts";
import { Widgets } from "./widgets.ts";
import { WindowSignals } from "./window-signals.ts";

export interface AppOptions {
  config: ProjectConfig;
  /** What to send first. It is asked once the session is there. */
  prompts(): CommandOf<"prompt">[];
  /** Starts with the list of stored sessions. */
  pickSession?: boolean;
  /** Each outranks the setting of its name. */
  theme?: string;
  tuiMode?: string;
  /** Resolves when the interface may leave a session that is to run on. Closing the handle then does not end it. */
  detach(): Promise<void>;
  /** Whether quitting now would end the jobs that are running. */
  endsJobs(): boolean;
}

export class App {
  readonly terminal = new ProcessTerminal();
  readonly display = new Display(new TUI(this.terminal));
  readonly session: SessionMirror;
  readonly host: ExtensionHost;
  /** The exit status. */
  readonly ending = deferred<number>();

  readonly #options: AppOptions;
  readonly #isFullScreen: boolean;
  readonly #branch = new BranchWatcher();
  readonly #context: CommandContext;
  readonly #questions: Questions;
  readonly #signals: WindowSignals;

  constructor(options: AppOptions) {
    const { terminal, display } = this;
    const { tui } = display;
    const { detach, endsJobs } = options;
    const { agentDir } = options.config;
    const quit = (): void => this.ending.resolve(ExitStatus.done);
    const session = new SessionMirror(options.config);
    this.#isFullScreen = (options.tuiMode ?? session.settings.tuiMode) === "fullscreen";
    // A picture cannot be scrolled line by line.
    const applyCapabilities = (): void =>
      setCapabilities({ ...session.settings.terminal, ...(this.#isFullScreen && { images: false }) });
    applyCapabilities();
    const themes = new Themes(display, session, terminal, options.theme);
    const transcript = new Transcript(display, session);
    const widgets = new Widgets(() => tui.requestRender());
    const footer = new Footer(session, this.#branch);
    const composer = new Composer(display, session, agentDir, {
      loadCompletion: async () => (await import("./prompt/completion.ts")).createCompletion(session),
      submit: async (prompt, when) => (await import("./prompt/submit.ts")).submit(this.#context, prompt, when),
    });
    const editExternally = async (text: string): Promise<string> =>
      (await import("./prompt/external-editor.ts")).editExternally(terminal, session.settings, agentDir, text);
    const shared = { session, display, composer, themes, transcript, quit };

    this.#options = options;
    this.session = session;
    this.host = new ExtensionHost({ ...shared, widgets, footer, branch: this.#branch });
    const ownCommands = new OwnCommands({ ...shared, terminal });
    this.#context = { ...shared, ownCommands, agentDir, editExternally, suspend: terminal.suspend, detach, endsJobs };
    this.#questions = new Questions(display, session, composer, editExternally);
    this.#signals = new WindowSignals(terminal, session);

    tui.addChild(new LiveRegion({ display, session, composer, widgets, footer }));
    bindKeys(this.#context);
    this.#branch.onChange(() => tui.requestRender());
    terminal.onAppearance = () => themes.apply();
    terminal.onStrayText = (text) => text.trim() && display.say(text.trimEnd());
    session.onSettingsChange = () => {
      applyCapabilities();
      themes.apply();
      composer.editor.setAutocompleteMaxVisible?.(session.settings.autocompleteMaxVisible);
    };
  }

  async takeTerminal(): Promise<void> {
    const { display, session, themes, agentDir } = this.#context;
    const heading = (width: number): string[] =>
      session.settings.quietStartup === true ? [] : drawHeading(session.state.cwd, width);
    themes.apply();
    display.show(still((width) => this.host.header?.render(width) ?? heading(width)));
    for (const problem of loadKeyFile(agentDir)) display.say(problem, "warning");
    if (this.#isFullScreen) {
      display.tui.mode = (await import("./full-screen.ts")).createFullScreenMode(display, session.settings);
    }
    display.tui.start();
  }

  async leaveTerminal(): Promise<void> {
    const { display, session, composer, ownCommands } = this.#context;
    composer.close();
    // A session that is out of reach stops the command by itself.
    await ownCommands.stop().catch(() => {});
    this.host.reset();
    await this.terminal.answered();
    if (session.state.sessionId) display.tui.print(display.queue.take(this.terminal.columns, true));
    display.tui.stop();
  }

  /** Shows the session until its events end, which they do only if it goes away by itself. Gives the exit status. */
  async attend(handle: SessionHandle): Promise<number> {
    const { display, session, composer, themes, transcript } = this.#context;
    const watch = await handle.watch();
    session.state = watch.snapshot;
    await transcript.begin();
    this.#reflect();
    session.connect(handle);
    const prompts = this.#options.prompts();
    composer.open(prompts.length === 0);
    const problem = themes.problemWith();
    if (problem) display.say(problem, "warning");
    display.tui.renderNow();
    void this.terminal.answered().then(() => {
      display.isPrinting = true;
      display.tui.renderNow();
    });
    display.attempt(() => this.#start(prompts));
    try {
      await session.follow(watch.events, (event) => this.#show(event));
      display.say("The session has ended.");
      return ExitStatus.done;
    } catch (error) {
      display.say(messageOf(error), "error");
      return ExitStatus.failed;
    }
  }

  async #start(prompts: CommandOf<"prompt">[]): Promise<void> {
    const { session, composer } = this.#context;
    if (this.#options.pickSession) await (await import("./screens/resume.ts")).resume(this.#context, "");
    if (!session.state.model) await (await import("./screens/welcome.ts")).welcome(this.#context);
    for (const [index, prompt] of prompts.entries()) {
      try {
        await session.send({ streamingBehavior: "followUp", ...prompt });
      } catch (error) {
        composer.giveBack(prompts.slice(index).map(({ message }) => ({ text: message, pastes: [] })));
        throw error;
      }
    }
  }

  async #show(event: SessionEvent): Promise<void> {
    await this.#context.transcript.handle(event);
    if (event.type === "message_update") return this.display.requestPacedRender();
    if (event.type === "extension_ui_request" && event.method === "set_editor_text")
      this.host.setEditorText(event.text);
    this.#reflect(event);
    this.display.tui.requestRender();
  }

  /** Brings the parts that follow the state up to date, after an event or on joining. */
  #reflect(event?: SessionEvent): void {
    const mayBeAnotherRepository =
      !event ||
      event.type === "agent_settled" ||
      (event.type === "facts_changed" && event.facts.cwd) ||
      (event.type === "message_end" && event.message.role === "bashExecution");
    if (mayBeAnotherRepository) this.#branch.follow(this.session.state.cwd);
    this.#signals.update(event);
    this.#questions.sync();
  }
}
