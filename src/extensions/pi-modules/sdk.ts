// pi's SDK, as far as extensions use it to run a session of their own.
import type { AgentTool } from "../../agent/tool.ts";
import type { ImageContent } from "../../ai/messages.ts";
import type { Model, ThinkingLevel } from "../../ai/model.ts";
import { loadProjectConfig } from "../../config/project.ts";
import { type LoadedSettings, overlay } from "../../config/settings.ts";
import type { SettingsFile } from "../../config/settings-schema.ts";
import type { SessionMessage } from "../../history/messages.ts";
import type { SessionManager } from "../../history/session-manager.ts";
import type { SessionEvent } from "../../protocol/events.ts";
import type { SessionHandle } from "../../protocol/handle.ts";
import { writerOf } from "./history.ts";
import type { ModuleHost } from "./host.ts";

/** The public members of the session that the SDK opens. */
interface OpenSession extends SessionHandle {
  readonly messages: SessionMessage[];
  readonly history: SessionManager;
  readonly systemPrompt: string;
  prompt(message: string, parts?: object): Promise<unknown>;
  subscribe(listener: (event: SessionEvent) => void): () => void;
  getLastAssistantText(): string | undefined;
}

interface LoaderOptions {
  noExtensions?: boolean;
  noSkills?: boolean;
  noPromptTemplates?: boolean;
  noThemes?: boolean;
  noContextFiles?: boolean;
  additionalExtensionPaths?: string[];
  additionalSkillPaths?: string[];
  additionalPromptTemplatePaths?: string[];
  systemPrompt?: string;
  appendSystemPrompt?: string[];
  systemPromptOverride?(base: string | undefined): string | undefined;
  appendSystemPromptOverride?(base: string[]): string[];
}

interface ResourceLoader {
  getSystemPrompt(): string | undefined;
  getAppendSystemPrompt(): string[];
}

interface PiSessionOptions {
  /** Names or, in older releases, the tools themselves. */
  tools?: (string | AgentTool)[];
  customTools?: AgentTool[];
  sessionManager?: SessionManager;
  settingsManager?: SettingsManager;
  resourceLoader?: ResourceLoader;
  cwd?: string;
  model?: Model;
  thinkingLevel?: ThinkingLevel;
  noTools?: "all" | "builtin";
  excludeTools?: string[];
}

/** Only holds its options: the session finds the resources itself. */
class DefaultResourceLoader implements ResourceLoader {
  readonly options: LoaderOptions;

  constructor(options: LoaderOptions = {}) {
    this.options = options;
  }

  async reload(): Promise<void> {}

  getSystemPrompt(): string | undefined {
    const { systemPrompt, systemPromptOverride } = this.options;
    return systemPromptOverride ? systemPromptOverride(systemPrompt) : systemPrompt;
  }

  getAppendSystemPrompt(): string[] {
    const { appendSystemPrompt = [], appendSystemPromptOverride } = this.options;
    return appendSystemPromptOverride?.(appendSystemPrompt) ?? appendSystemPrompt;
  }
}

/** Reads settings, and never writes them. */
class SettingsManager {
  /** What a session lays over the settings files. */
  overrides: SettingsFile = {};
  readonly #files: Pick<LoadedSettings, "user" | "project"> & { settings: SettingsFile };

  constructor(files = { user: {}, project: {}, settings: {} }) {
    this.#files = files;
  }

  applyOverrides(settings: SettingsFile): void {
    this.overrides = overlay(this.overrides, settings) as SettingsFile;
  }

  getSettings = (): SettingsFile => overlay(this.#files.settings, this.overrides) as SettingsFile;
  getGlobalSettings = (): SettingsFile => this.#files.user;
  getProjectSettings = (): SettingsFile => this.#files.project;
  getCompactionSettings = (): unknown => this.getSettings().compaction;
  getDefaultProvider = (): unknown => this.getSettings().defaultProvider;
  getDefaultModel = (): unknown => this.getSettings().defaultModel;
  getDefaultThinkingLevel = (): unknown => this.getSettings().defaultThinkingLevel;
  getEnabledModels = (): unknown => this.getSettings().enabledModels;
  getShellPath = (): unknown => this.getSettings().shellPath;
  getShellCommandPrefix = (): unknown => this.getSettings().shellCommandPrefix;
  getTheme = (): unknown => this.getSettings().theme;
}

export function sdkExports(host: ModuleHost): object {
  return {
    DefaultResourceLoader,
    SettingsManager: {
      create: (cwd = process.cwd(), agentDir = host.agentDir) =>
        new SettingsManager(loadProjectConfig({ cwd, agentDir })),
      inMemory(settings: SettingsFile = {}) {
        const manager = new SettingsManager();
        manager.applyOverrides(settings);
        return manager;
      },
    },
    /** A hand-written resource loader needs one to return. Nothing reads it. */
    createExtensionRuntime: () => ({}),
    async createAgentSession(options: PiSessionOptions = {}) {
      const { session } = await host.createAgentSession(sessionOptionsOf(host, options));
      return { session: await piSessionOf(session as OpenSession) };
    },
  };
}

function sessionOptionsOf({ agentDir, modelRegistry }: ModuleHost, options: PiSessionOptions): object {
  const { cwd, model, thinkingLevel, excludeTools, tools, customTools = [], sessionManager, resourceLoader } = options;
  const toolObjects = tools?.filter((tool) => typeof tool !== "string") ?? [];
  const named = toolObjects.length > 0 ? [...toolObjects, ...customTools] : tools;
  const mapped = {
    ...{ agentDir, modelRegistry, cwd, model, thinkingLevel, excludeTools },
    ...(resourceLoader && resourceChoicesOf(resourceLoader)),
    tools: named?.map((tool) => (typeof tool === "string" ? tool : tool.name)),
    noTools: options.noTools,
    customTools: [...toolObjects, ...customTools],
    sessionManager: sessionManager && writerOf(sessionManager),
    settings: options.settingsManager?.overrides,
  };
  // What the extension left out must not erase a default of the host's.
  return Object.fromEntries(Object.entries(mapped).filter(([, value]) => value !== undefined));
}

/** Of a loader that the extension wrote itself, only the prompts count. */
function resourceChoicesOf(loader: ResourceLoader): object {
  const nothing = { noExtensions: true, noSkills: true, noPromptTemplates: true, noThemes: true, noContextFiles: true };
  const options: LoaderOptions = loader instanceof DefaultResourceLoader ? loader.options : nothing;
  const { noExtensions, noSkills, noPromptTemplates, noThemes, noContextFiles } = options;
  return {
    ...{ noExtensions, noSkills, noPromptTemplates, noThemes, noContextFiles },
    extensions: options.additionalExtensionPaths,
    skills: options.additionalSkillPaths,
    promptTemplates: options.additionalPromptTemplatePaths,
    systemPrompt: loader.getSystemPrompt(),
    appendSystemPrompt: loader.getAppendSystemPrompt(),
  };
}

async function piSessionOf(session: OpenSession): Promise<object> {
  let isStreaming = false;
  let { model, thinkingLevel } = await session.send({ type: "get_state" });
  session.subscribe(({ type }) => {
    if (type === "agent_start" || type === "agent_settled") isStreaming = type === "agent_start";
  });
  const stateOf = (): object => {
    const { messages, systemPrompt } = session;
    return { model, thinkingLevel, isStreaming, messages, systemPrompt };
  };
  const members = {
    sessionManager: session.history,
    sessionId: session.history.getSessionId(),
    sessionFile: session.history.getSessionFile(),
    agent: Object.defineProperty({ waitForIdle: () => session.send({ type: "wait" }) }, "state", { get: stateOf }),
    async prompt(
      text: string,
      { images, streamingBehavior }: { images?: ImageContent[]; streamingBehavior?: string } = {},
    ) {
      await session.prompt(text, { images, streamingBehavior });
    },
    steer: (message: string) => session.send({ type: "steer", message }),
    followUp: (message: string) => session.send({ type: "follow_up", message }),
    abort: () => session.send({ type: "abort" }),
    compact: (customInstructions?: string) => session.send({ type: "compact", customInstructions }),
    async setModel({ provider, id }: Model) {
      model = await session.send({ type: "set_model", provider, modelId: id });
    },
    async setThinkingLevel(level: ThinkingLevel) {
      await session.send({ type: "set_thinking_level", level });
      ({ thinkingLevel } = await session.send({ type: "get_state" }));
    },
    subscribe: (listener: (event: SessionEvent) => void) => session.subscribe(listener),
    getLastAssistantText: () => session.getLastAssistantText(),
    /** Our sessions start their extensions as they open. */
    async bindExtensions() {},
    dispose: () => session.close(),
  };
  return Object.defineProperties(members, {
    state: { get: stateOf },
    messages: { get: () => session.messages },
    systemPrompt: { get: () => session.systemPrompt },
    model: { get: () => model },
    thinkingLevel: { get: () => thinkingLevel },
    isStreaming: { get: () => isStreaming },
  });
}
