import path from "node:path";
import { messageOf, UserError } from "../base/errors.ts";
import { defaultAgentDir } from "../base/paths.ts";
import type { Env } from "./auth/config-value.ts";
import { type AuthSettings, Credentials, type RequestAuth } from "./auth/credentials.ts";
import { AuthStore } from "./auth/store.ts";
import { type CatalogEntry, mergeEntries, readCatalog } from "./catalog/store.ts";
import type { AssistantMessageEvent, StreamOptions } from "./contract.ts";
import { FailureError } from "./failure.ts";
import type { ModelDraft } from "./given.ts";
import { EMBEDDED_PROVIDER, readEmbeddedModels } from "./local/embedded-list.ts";
import { describeCutPrompt, describeSmallWindow } from "./local/prompt-cut.ts";
import type { LocalAddresses } from "./local/servers.ts";
import type { AssistantMessage, Context } from "./messages.ts";
import { fullName, type Model } from "./model.ts";
import type { ProviderConfig } from "./provider-config.ts";
import { buildModel, chatModelsOf, checkProvider, readModelsFile } from "./provider-models.ts";
import { BUILTIN_PROVIDERS } from "./providers.ts";
import { refusal } from "./refusal.ts";
import { type Ask, asking } from "./reply-stream.ts";
import { resultOf, stream } from "./stream.ts";
import type { VirtualModel } from "./virtual.ts";

export interface RegistryOptions {
  /** By default the user's own. */
  agentDir?: string;
  /** In place of the agent folder's auth.json and models.json. */
  authPath?: string;
  modelsPath?: string;
  env?: Env;
  settings?: AuthSettings;
  /** Where to look for local servers, in place of their usual ports. */
  localServers?: LocalAddresses;
}

export type ResolvedRequestAuth = ({ ok: true } & RequestAuth) | { ok: false; error: string };

/** Every provider and model that Belay knows, and the way to ask them. A provider's catalog is read on first use. */
export class ModelRegistry {
  readonly agentDir: string;
  readonly credentials: Credentials;
  /** From reading models.json and from choosing a model. The front end shows them and empties the list. */
  readonly warnings: string[] = [];
  /** Hears of trouble that no reply shows, such as a server that cuts the prompt. */
  onNotice: ((message: string) => void) | undefined;
  readonly env: Env;
  private readonly localServers: LocalAddresses | undefined;
  private readonly modelsPath: string;
  private fromFile = new Map<string, ProviderConfig>();
  /** What extensions have registered. Change it only through `registerProvider` and `unregisterProvider`. */
  readonly registered = new Map<string, ProviderConfig>();
  /** By full name. */
  readonly virtual = new Map<string, VirtualModel>();
  private readonly discovered = new Map<string, ProviderConfig>();
  private readonly modelsByProvider = new Map<string, Model[]>();
  /** The models whose servers have been asked for their limits, and whether they answered. */
  private readonly measured = new WeakMap<Model, boolean>();
  private readonly cutReported = new Set<string>();

  constructor(options: RegistryOptions = {}) {
    if (typeof options !== "object") throw new UserError("ModelRegistry takes options, such as { agentDir }, or none.");
    const {
      agentDir = defaultAgentDir(),
      env = process.env,
      settings = {},
      localServers,
      authPath,
      modelsPath,
    } = options;
    this.agentDir = agentDir;
    this.modelsPath = modelsPath ?? path.join(agentDir, "models.json");
    this.env = env;
    this.localServers = localServers;
    this.credentials = new Credentials(new AuthStore(agentDir, authPath), env, settings, (provider) =>
      this.getProviderConfig(provider),
    );
    this.refresh();
  }

  /** Reads models.json, auth.json and the catalog again. */
  refresh(): void {
    const { providers, warnings } = readModelsFile(this.modelsPath);
    this.fromFile = providers;
    this.warnings.push(...warnings);
    this.credentials.store.reload();
    this.modelsByProvider.clear();
  }

  registerProvider(provider: string, config: ProviderConfig): void {
    const merged = { ...this.registered.get(provider), ...config };
    checkProvider(provider, { ...this.fromFile.get(provider), ...merged }, "registerProvider");
    this.registered.set(provider, merged);
    this.modelsByProvider.delete(provider);
  }

  unregisterProvider(provider: string): void {
    this.registered.delete(provider);
    this.modelsByProvider.delete(provider);
  }

  /** For when that provider's part of the catalog has changed. */
  forgetModelsOf(provider: string): void {
    this.modelsByProvider.delete(provider);
  }

  /** Waits for the lists that extensions are fetching, if they may hold one of the wanted models. By default all are wanted. */
  async awaitLiveLists(wanted?: string[]): Promise<void> {
    for (const [provider, { live }] of this.registered) {
      await live?.restored;
      const mayHold = (name: string): boolean =>
        name.startsWith(`${provider}/`)
          ? !this.getModels(provider).some((model) => name.startsWith(fullName(model)))
          : !name.includes("/") && this.getModels(provider).length === 0;
      const problem = live && (wanted?.some(mayHold) ?? true) && (await live.fetched);
      if (problem && !this.warnings.includes(problem)) this.warnings.push(problem);
    }
  }

  /** Adds the models of servers that run on this machine, or of the one named. Does nothing under PI_OFFLINE. */
  async discoverLocalServers(only?: string): Promise<void> {
    if (!only) await this.awaitLiveLists();
    if (isOffline(this.env)) return;
    const { findLocalServers } = await import("./local/servers.ts");
    for (const [provider, config] of await findLocalServers(this.localServers, only)) {
      if (this.fromFile.has(provider) || this.discovered.has(provider)) continue;
      this.discovered.set(provider, config);
      this.modelsByProvider.delete(provider);
    }
  }

  /**
   * Corrects, in place, the limits of a local model that is about to be used, and warns of a small window. Ollama is
   * asked even where models.json names it, unless that gives the window: it cuts a longer prompt without a word.
   */
  async measureLocalModel(model: Model, signal?: AbortSignal): Promise<void> {
    const isOllama = model.provider === "ollama" || model.baseUrl.includes(":11434");
    if (!(isOllama || this.discovered.has(model.provider)) || this.measured.has(model)) return;
    const { models, modelOverrides } = { ...this.fromFile.get(model.provider), ...this.registered.get(model.provider) };
    const given = { ...models?.findLast(({ id }) => id === model.id), ...modelOverrides?.[model.id] };
    if (given.contextWindow) return;
    const { measure } = await import("./local/servers.ts");
    const limits = await measure(isOllama ? "ollama" : model.provider, model, signal);
    if (signal?.aborted) return;
    Object.assign(model, limits, given.maxTokens && { maxTokens: given.maxTokens });
    this.measured.set(model, limits !== undefined);
    const warning = describeSmallWindow(model);
    if (warning && this.onNotice) this.onNotice(warning);
    else if (warning) this.warnings.push(warning);
  }

  /** In order of preference: the user's own providers, the built-in ones, then what runs on this machine. */
  getProviderIds(): string[] {
    const sources = [this.fromFile, this.registered, BUILTIN_PROVIDERS, this.discovered];
    const routers = [...this.virtual.values()].map(({ model }) => model.provider);
    return [...new Set([...sources.flatMap((source) => [...source.keys()]), EMBEDDED_PROVIDER, ...routers])];
  }

  getProviderDisplayName(provider: string): string {
    return this.getProviderConfig(provider).name ?? BUILTIN_PROVIDERS.get(provider)?.name ?? provider;
  }

  /** What an extension registered, over models.json, over what discovery found. */
  getProviderConfig(provider: string): ProviderConfig {
    return { ...this.discovered.get(provider), ...this.fromFile.get(provider), ...this.registered.get(provider) };
  }

  getModels(provider: string): Model[] {
    // Never kept, since a model can be downloaded at any time.
    if (provider === EMBEDDED_PROVIDER) return readEmbeddedModels(this.agentDir);
    const models = this.modelsByProvider.get(provider) ?? this.buildModels(provider);
    this.modelsByProvider.set(provider, models);
    const virtual = [...this.virtual.values()].flatMap(({ model }) => (model.provider === provider ? model : []));
    return virtual.length > 0 ? [...models.filter((real) => !this.virtual.has(fullName(real))), ...virtual] : models;
  }

  getDefaultModel(provider: string): Model | undefined {
    const id = chatModelsOf(this.getProviderConfig(provider))[0]?.id ?? BUILTIN_PROVIDERS.get(provider)?.defaultModel;
    return this.find(provider, id ?? "") ?? this.getModels(provider)[0];
  }

  getAll(): Model[] {
    return this.getProviderIds().flatMap((provider) => this.getModels(provider));
  }

  /** The models whose providers have credentials. */
  getAvailable(): Model[] {
    return this.getProviderIds().flatMap((id) => (this.hasProviderAuth(id) ? this.getModels(id) : []));
  }

  /** The models of the providers that are not built in, which need no catalog. */
  getConfiguredModels(): Model[] {
    return this.getProviderIds().flatMap((id) => (BUILTIN_PROVIDERS.has(id) ? [] : this.getModels(id)));
  }

  find(provider: string, modelId: string): Model | undefined {
    return this.getModels(provider).find((model) => model.id === modelId);
  }

  /** Like `find`, but an id that nothing lists gets the provider's address and its family's usual limits. */
  findOrAssume(provider: string, modelId: string): Model | undefined {
    const listed = this.find(provider, modelId);
    if (listed) return listed;
    const undated = this.find(provider, modelId.replace(/-20\d\d-?\d\d-?\d\d$/, ""));
    if (undated) return { ...undated, id: modelId };
    const assumed = buildModel(provider, this.getProviderConfig(provider), { id: modelId });
    return assumed.api ? assumed : undefined;
  }

  hasProviderAuth(provider: string): boolean {
    return this.credentials.isReady(provider);
  }

  hasConfiguredAuth(model: Model): boolean {
    return this.hasProviderAuth(model.provider);
  }

  /** `label` says where the credential is kept, such as "auth.json" or a variable's name. */
  getProviderAuthStatus(provider: string): { configured: boolean; label?: string } {
    return { configured: this.hasProviderAuth(provider), label: this.credentials.sourceOf(provider)?.label };
  }

  isUsingOAuth({ provider }: Model): boolean {
    return this.credentials.sourceOf(provider)?.kind === "oauth";
  }

  /** A key for this process only, ahead of every other. */
  setRuntimeApiKey(provider: string, key: string): void {
    this.credentials.runtimeKeys.set(provider, key.trim());
  }

  getApiKeyForProvider(provider: string): Promise<string | undefined> {
    return this.credentials.keyFor(provider).catch(() => undefined);
  }

  async getApiKeyAndHeaders(model: Model): Promise<ResolvedRequestAuth> {
    try {
      return { ok: true, ...(await this.credentials.forRequest(model)) };
    } catch (error) {
      return { ok: false, error: messageOf(error) };
    }
  }

  /** Names of the environment variables that may hold a provider's key. */
  secretVariables(): string[] {
    return this.credentials.secretVariables([...this.fromFile.values(), ...this.registered.values()]);
  }

  /** The keys that are known without running a command, and those that commands have given so far. */
  secretValues(): string[] {
    return this.credentials.secretValues([...this.fromFile.values(), ...this.registered.values()]);
  }

  /** Asks a model with its provider's credentials. A missing credential is an `auth` failure. */
  readonly stream: Ask = asking((model, context, options = {}) => this.ask(model, context, options));

  complete(model: ModelDraft, context: Context, options?: StreamOptions): Promise<AssistantMessage> {
    return resultOf(this.stream(model, context, options));
  }

  private async *ask(model: Model, context: Context, options: StreamOptions): AsyncGenerator<AssistantMessageEvent> {
    const virtual = this.virtual.get(fullName(model));
    if (virtual) return yield* virtual.through(this.stream)(model, context, options);
    if (model.provider === EMBEDDED_PROVIDER) {
      const { streamEmbedded } = await import("./local/embedded.ts");
      return yield* streamEmbedded(this.agentDir, model, context, options);
    }
    await this.measureLocalModel(model, options.signal);
    let auth: RequestAuth;
    try {
      auth = await this.credentials.forRequest(model, context.messages, options);
    } catch (error) {
      const failure =
        error instanceof FailureError ? error.failure : { kind: "auth" as const, message: messageOf(error) };
      return yield* refusal(model, failure, options.signal);
    }
    const answer = this.getProviderConfig(model.provider).stream ?? stream;
    const events = answer(
      { ...model, baseUrl: auth.baseUrl, ...(auth.compat && { compat: { ...model.compat, ...auth.compat } }) },
      context,
      {
        proxy: this.credentials.settings.proxy,
        onNotice: this.onNotice,
        ...options,
        apiKey: auth.apiKey,
        headers: { ...auth.headers, ...options.headers },
        env: options.env ? { ...auth.env, ...options.env } : auth.env,
      },
    );
    for await (const event of events) {
      if (event.type === "done") this.reportCutPrompt(model, context, event.message);
      // A server that was down could not tell its limits either.
      if (event.type === "error" && event.error.failure?.kind === "transient" && !this.measured.get(model))
        this.measured.delete(model);
      yield event;
    }
  }

  private reportCutPrompt(model: Model, context: Context, reply: AssistantMessage): void {
    if (!this.onNotice || BUILTIN_PROVIDERS.has(model.provider) || this.cutReported.has(model.provider)) return;
    const notice = describeCutPrompt(model, context, reply.usage);
    if (!notice) return;
    this.cutReported.add(model.provider);
    this.onNotice(notice);
  }

  private buildModels(provider: string): Model[] {
    const config = this.getProviderConfig(provider);
    const builtin = BUILTIN_PROVIDERS.get(provider);
    const shipped: CatalogEntry[] =
      builtin && !this.registered.get(provider)?.models
        ? mergeEntries([{ id: builtin.defaultModel }], readCatalog(this.agentDir, provider))
        : [];
    const declared = chatModelsOf(config).map(({ id }) => ({ id }));
    return mergeEntries(declared, shipped).map((entry) => buildModel(provider, config, entry));
  }
}

export const isOffline = (env: Env): boolean => !/^(|0|false|no)$/i.test(env.PI_OFFLINE ?? "");
