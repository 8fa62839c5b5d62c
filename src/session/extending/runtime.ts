import fs from "node:fs";
import { ExitStatus, messageOf, UserError } from "../../base/errors.ts";
import { sleep } from "../../base/sleep.ts";
import { resolveUserPath } from "../../config/folders.ts";
import type { SourceInfo } from "../../config/resource.ts";
import type { ResourceChoices } from "../../config/resources.ts";
import type { CommandDefinition, ExtensionFactory, FlagDefinition } from "../../extensions/api.ts";
import type { Builtin } from "../../extensions/builtin.ts";
import type { ExtensionContext } from "../../extensions/context.ts";
import { contributionsOf } from "../../extensions/contributions.ts";
import type { ExtensionEvent, RegisteredMcpServer } from "../../extensions/events.ts";
import { Extension } from "../../extensions/extension.ts";
import { type HookHost, Hooks } from "../../extensions/hooks.ts";
import type { ModuleHost } from "../../extensions/loader.ts";
import type { ToolDefinition } from "../../extensions/tool.ts";
import type { AgentSession } from "../agent-session.ts";
import type { Start } from "../library.ts";
import { createApi } from "./api.ts";
import { commandContext, createContext, toolContext } from "./context.ts";
import { Guards } from "./guards.ts";
import { RunEvents } from "./run-events.ts";
import { Screen } from "./screen.ts";

const SHUTDOWN_GRACE_MS = 5000;

interface NamedCommand {
  name: string;
  command: CommandDefinition;
  extension: Extension;
}

/** The extensions of one session: it loads and unloads them, and holds what they share. */
export class ExtensionRuntime implements HookHost {
  extensions: Extension[] = [];
  readonly session: AgentSession;
  readonly hooks = new Hooks(this);
  readonly guards = new Guards(this);
  readonly runs = new RunEvents(this);
  readonly screen: Screen;
  readonly context: ExtensionContext;
  /** The listeners of `pi.events`, by channel. */
  readonly channels = new Map<string, Set<(data: unknown) => void>>();
  /** By path, the last version of each file that loaded. */
  private readonly lastGood = new Map<string, ExtensionFactory>();

  constructor(session: AgentSession) {
    this.session = session;
    this.screen = new Screen(session, this.hooks);
    this.context = createContext(this, session);
    session.options.terminal?.contribute(contributionsOf(this));
  }

  report({ path }: Extension, event: string, error: unknown): void {
    this.session.feed.emit({ type: "extension_error", extensionPath: path, event, error: messageOf(error) });
  }

  /** A file that no longer loads is reported, and its last good version runs in its place. */
  async loadFile(sourceInfo: SourceInfo, isReadAgain: boolean): Promise<void> {
    const { path } = sourceInfo;
    const { library } = this.session;
    const { loadExtensionModule, loadFailure } = await import("../../extensions/loader.ts");
    const known = this.lastGood.get(path);
    const run = (factory: ExtensionFactory): Promise<void> =>
      this.load(sourceInfo, factory).catch((error: unknown) => Promise.reject(loadFailure(path, error)));
    try {
      const factory = (!isReadAgain && known) || (await loadExtensionModule(path, this.moduleHost()));
      await run(factory);
      this.lastGood.set(path, factory);
    } catch (error) {
      const isKept =
        known &&
        isReadAgain &&
        (await run(known).then(
          () => true,
          () => false,
        ));
      library.failedToLoad(isKept ? `${messageOf(error)}\nIts last working version stays in use.` : error);
    }
  }

  async load(sourceInfo: SourceInfo, factory: ExtensionFactory): Promise<void> {
    const extension = new Extension(sourceInfo);
    try {
      await factory(createApi(this, extension));
    } catch (error) {
      await extension.unload();
      throw error;
    }
    extension.state = "loaded";
    this.extensions.push(extension);
    for (const tool of extension.tools.values()) this.offer(extension, tool);
  }

  /** Sends `session_start` to those that have not had it. */
  async start(start: Start): Promise<void> {
    const fresh = this.extensions.filter(({ state }) => state === "loaded");
    for (const extension of fresh) extension.state = "started";
    await this.hooks.emit({ type: "session_start", ...start }, { to: fresh });
  }

  async unload(shutdown: Omit<ExtensionEvent<"session_shutdown">, "type">): Promise<void> {
    const patience = new AbortController();
    const to = [...this.extensions];
    const farewell = this.hooks
      .drained()
      .then(() => this.hooks.emit({ type: "session_shutdown", ...shutdown }, { to }));
    await Promise.race([farewell, sleep(SHUTDOWN_GRACE_MS, patience.signal)]);
    patience.abort();
    await Promise.all(this.extensions.splice(0).map((extension) => extension.unload()));
    if (shutdown.reason === "quit") return;
    this.screen.clear();
    this.session.workbench.site.liftRestrictions();
  }

  /** Of two installed tools with one name, the one that loaded first is used. */
  offer(extension: Extension, tool: ToolDefinition, session = this.session): void {
    if (this.extensions.find(({ tools }) => tools.has(tool.name)) !== extension) return;
    session.toolbox.register({
      ...tool,
      sourceInfo: extension.sourceInfo,
      execute: (id, args, signal, onUpdate) =>
        tool.execute(id, args, signal, onUpdate, toolContext(this, session, id, signal)),
    });
  }

  flags(): Record<string, FlagDefinition> {
    return Object.fromEntries(this.extensions.flatMap(({ flags }) => [...flags]));
  }

  mcpServers(): RegisteredMcpServer[] {
    return this.extensions.flatMap(({ mcpServers, path }) =>
      [...mcpServers].map(([name, config]) => ({ name, config, extensionPath: path })),
    );
  }

  replaces({ tools = [], commands = {}, flags = {} }: Builtin): boolean {
    return this.extensions.some(
      (extension) =>
        extension.sourceInfo.source !== "builtin" &&
        (tools.some((name) => extension.tools.has(name)) ||
          Object.keys(commands).some((name) => extension.commands.has(name)) ||
          Object.keys(flags).some((name) => extension.flags.has(name))),
    );
  }

  commands(): NamedCommand[] {
    return this.extensions.flatMap((extension) =>
      [...extension.commands].map(([name, command]) => {
        const owners = this.extensions.filter(({ commands }) => commands.has(name));
        return { name: owners.length > 1 ? `${name}:${owners.indexOf(extension) + 1}` : name, command, extension };
      }),
    );
  }

  /** False if there is no such command. Its failure ends a headless run, and is reported anywhere else. */
  async runCommand(name: string, args: string): Promise<boolean> {
    const found = this.commands().find((candidate) => candidate.name === name);
    try {
      await found?.command.handler(args, commandContext(this));
    } catch (error) {
      if (!this.session.isAttended) throw new UserError(`/${name} failed: ${messageOf(error)}`, ExitStatus.failed);
      if (found) this.report(found.extension, `/${name}`, error);
    }
    return found !== undefined;
  }

  async askForResources(reason: "startup" | "reload"): Promise<ResourceChoices | undefined> {
    if (!this.hooks.has("resources_discover")) return undefined;
    const paths = { skills: [] as string[], promptTemplates: [] as string[], themes: [] as string[] };
    const { cwd } = this.context;
    const existing = (given: string[] = []): string[] =>
      given.filter((one) => fs.existsSync(resolveUserPath(cwd, one)));
    for await (const result of this.hooks.results({ type: "resources_discover", cwd, reason })) {
      paths.skills.push(...existing(result.skillPaths));
      paths.promptTemplates.push(...existing(result.promptPaths));
      paths.themes.push(...existing(result.themePaths));
    }
    return paths;
  }

  private moduleHost(): ModuleHost {
    const { session } = this;
    const { agentDir } = session.config;
    return {
      agentDir,
      modelRegistry: session.models.registry,
      toolEnvironment: () => session.workbench.confined,
      async createAgentSession(options) {
        const { sandbox, noNetwork } = session.options;
        const rights = {
          sandbox: session.workbench.site.mode === "read-only" ? "read-only" : sandbox,
          noNetwork,
        } as const;
        return { session: await session.openAnother({ agentDir, ...options, ...rights }) };
      },
    };
  }
}
