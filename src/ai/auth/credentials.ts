import { UserError } from "../../base/errors.ts";
import type { Model } from "../model.ts";
import type { ProviderConfig } from "../provider-config.ts";
import { BUILTIN_PROVIDERS } from "../providers.ts";
import { type Env, expandValue, resolveValue, unsetVariableIn, variablesIn } from "./config-value.ts";
import { AuthStore, type OAuthCredential } from "./store.ts";

export interface AuthSettings {
  /** By provider id. */
  oauthClientIds?: Record<string, string>;
  proxy?: string;
}

/** `label` says where the credential is kept. */
export type CredentialSource = { label: string } & (
  | { kind: "literal"; value: string }
  | { kind: "stored" | "configured"; value: string }
  | { kind: "oauth"; credential: OAuthCredential }
  | { kind: "keyless" }
);

/** Everything that a request needs and a `Model` must not hold. */
export interface RequestAuth {
  apiKey?: string;
  headers: Record<string, string | null>;
  baseUrl: string;
  env: Env;
}

const PLATFORM_SECRETS = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
const CREDENTIAL_HEADER = /auth|key|token|secret|cookie/i;
const ADDRESS_VARIABLE = /\{([A-Z_]+)\}/g;
/** A token this close to its end is renewed before use. */
const RENEWAL_MARGIN_MS = 60_000;

/** Tells a key from a stand-in such as "ollama" or "not-needed", which must not be masked wherever it appears. */
const looksSecret = (value: string): boolean => value.length >= (/\d/.test(value) ? 8 : 20);

/** Finds each provider's credential: the flag, auth.json, the environment, then its configuration. */
export class Credentials {
  readonly store: AuthStore;
  readonly settings: AuthSettings;
  readonly runtimeKeys = new Map<string, string>();
  private readonly env: Env;
  /** By the text that produced them. A stored key's command runs once in a process; any other for each request. */
  private readonly resolved = new Map<string, string>();

  constructor(agentDir: string, env: Env, settings: AuthSettings) {
    this.store = new AuthStore(agentDir);
    this.env = env;
    this.settings = settings;
  }

  /** The first source that has a credential, without running a command or asking a server. */
  sourceOf(provider: string, config: ProviderConfig): CredentialSource | undefined {
    const runtimeKey = this.runtimeKeys.get(provider);
    if (runtimeKey) return { kind: "literal", value: runtimeKey, label: "--api-key" };
    const stored = this.store.get(provider);
    if (stored?.type === "api_key" && stored.key) return { kind: "stored", value: stored.key, label: "auth.json" };
    if (stored?.type === "oauth" && (stored.clientId || config.oauth || stored.expires > Date.now())) {
      return { kind: "oauth", credential: stored, label: "auth.json" };
    }
    const builtin = BUILTIN_PROVIDERS.get(provider);
    const isSet = (name: string): boolean => Boolean(this.variable(provider, name)?.trim());
    // A key that is configured together with an address belongs to it; the vendor's own key must not go there.
    const variable = config.apiKey && config.baseUrl ? undefined : builtin?.keyVariables.find(isSet);
    if (variable) return { kind: "literal", value: this.variable(provider, variable)?.trim() ?? "", label: variable };
    if (config.apiKey) return { kind: "configured", value: config.apiKey, label: "models.json" };
    const platform = builtin?.platformVariables?.find(isSet);
    if (platform) return { kind: "keyless", label: platform };
    const hasOwnHeader = Object.keys(config.headers ?? {}).some((name) => CREDENTIAL_HEADER.test(name));
    const needsKey = builtin ? !hasOwnHeader : config.oauth !== undefined;
    return needsKey ? undefined : { kind: "keyless", label: "no key needed" };
  }

  isReady(provider: string, config: ProviderConfig): boolean {
    const source = this.sourceOf(provider, config);
    if (!source) return false;
    const address = config.baseUrl ?? BUILTIN_PROVIDERS.get(provider)?.baseUrl ?? "";
    if ([...address.matchAll(ADDRESS_VARIABLE)].some(([, name = ""]) => !this.variable(provider, name))) return false;
    const isTemplate = source.kind === "stored" || source.kind === "configured";
    return !isTemplate || !unsetVariableIn(source.value, this.envOf(provider));
  }

  /** Undefined for a provider that takes no key. A credential that is needed and missing is a `UserError`. */
  async keyFor(
    provider: string,
    config: ProviderConfig,
    { signal, minValidityMs = RENEWAL_MARGIN_MS }: { signal?: AbortSignal; minValidityMs?: number } = {},
  ): Promise<string | undefined> {
    this.store.reload();
    const source = this.sourceOf(provider, config);
    if (!source) throw new UserError(this.describeMissing(provider));
    if (source.kind === "keyless") return undefined;
    if (source.kind === "literal") return source.value;
    if (source.kind === "oauth") {
      let { credential } = source;
      if (credential.expires < Date.now() + minValidityMs && (credential.clientId || config.oauth)) {
        const { renewSignIn } = await import("./renew.ts");
        credential = await renewSignIn(this.store, provider, credential, { oauth: config.oauth, ...this.settings });
      }
      return config.oauth?.getApiKey(credential) ?? credential.access;
    }
    const known = source.kind === "stored" && source.value.startsWith("!") && this.resolved.get(source.value);
    return known || this.resolve(source.value, this.envOf(provider), `The ${provider} key in ${source.label}`, signal);
  }

  /** `apiKey` is a key that the caller already has. */
  async forRequest(
    model: Model,
    config: ProviderConfig,
    { apiKey: given, signal }: { apiKey?: string; signal?: AbortSignal } = {},
  ): Promise<RequestAuth> {
    const { provider, id } = model;
    const apiKey = given ?? (await this.keyFor(provider, config, { signal }));
    if (apiKey && /[^ -~]/.test(apiKey)) {
      throw new UserError(`The ${provider} key holds a line break or a character outside ASCII. Copy it again.`);
    }
    const env = this.envOf(provider);
    const headers = apiKey ? keyHeaders(provider, config, apiKey, this.sourceOf(provider, config)) : {};
    const own = config.models?.findLast((other) => other.id === id)?.headers;
    for (const [name, value] of Object.entries({
      ...config.headers,
      ...own,
      ...config.modelOverrides?.[id]?.headers,
    })) {
      const what = `The ${name} header of ${provider}`;
      headers[name.toLowerCase()] = CREDENTIAL_HEADER.test(name)
        ? await this.resolve(value, env, what, signal)
        : await resolveValue(value, env, what, signal);
    }
    const baseUrl = model.baseUrl.replace(ADDRESS_VARIABLE, (_, name: string) => {
      if (!env[name]) throw new UserError(`${provider} needs ${name}. Set it and run again.`);
      return encodeURIComponent(env[name]);
    });
    return { apiKey, headers, baseUrl, env };
  }

  secretVariables(configs: ProviderConfig[]): string[] {
    const builtin = [...BUILTIN_PROVIDERS.values()].flatMap((provider) => provider.keyVariables);
    return [...new Set([...builtin, ...PLATFORM_SECRETS, ...this.keyTemplates(configs).flatMap(variablesIn)])];
  }

  secretValues(configs: ProviderConfig[]): string[] {
    const variables = this.secretVariables(configs);
    const values = [
      ...variables.map((name) => this.env[name]?.trim()),
      ...this.keyTemplates(configs).map((template) => expandValue(template, this.env)),
      ...this.store.all().flatMap((credential) => {
        if (credential.type === "oauth") return [credential.access, credential.refresh];
        return variables.map((name) => credential.env?.[name]);
      }),
      ...this.runtimeKeys.values(),
      ...this.resolved.values(),
    ];
    return [...new Set(values.flatMap((value) => value?.replace(/^(Bearer|Basic) /i, "") ?? []))].filter(looksSecret);
  }

  private keyTemplates(configs: ProviderConfig[]): string[] {
    const headers = configs
      .flatMap((config) => [config, ...(config.models ?? []), ...Object.values(config.modelOverrides ?? {})])
      .flatMap((owner) => Object.entries(owner.headers ?? {}));
    return [
      ...configs.flatMap((config) => config.apiKey ?? []),
      ...headers.flatMap(([name, value]) => (CREDENTIAL_HEADER.test(name) ? value : [])),
      ...this.store.all().flatMap((credential) => (credential.type === "api_key" ? (credential.key ?? []) : [])),
    ];
  }

  private async resolve(template: string, env: Env, what: string, signal?: AbortSignal): Promise<string> {
    const value = await resolveValue(template, env, what, signal);
    this.resolved.set(template, value);
    return value;
  }

  private storedEnv(provider: string): Env | undefined {
    const stored = this.store.get(provider);
    return stored?.type === "api_key" ? stored.env : undefined;
  }

  private variable(provider: string, name: string): string | undefined {
    return this.storedEnv(provider)?.[name] ?? this.env[name];
  }

  private envOf(provider: string): Env {
    const stored = this.storedEnv(provider);
    return stored ? { ...this.env, ...stored } : this.env;
  }

  private describeMissing(provider: string): string {
    const login = `\`belay auth login ${provider}\``;
    if (this.store.get(provider)?.type === "oauth") {
      return `The ${provider} sign-in that pi stored has expired, and only pi can renew it. Run pi once, or ${login}.`;
    }
    const [variable] = BUILTIN_PROVIDERS.get(provider)?.keyVariables ?? [];
    return `There is no credential for ${provider}. ${variable ? `Set ${variable}, or run` : "Run"} ${login}.`;
  }
}

/** Headers for the providers that take a credential elsewhere than their wire puts it. */
function keyHeaders(
  provider: string,
  config: ProviderConfig,
  apiKey: string,
  source: CredentialSource | undefined,
): RequestAuth["headers"] {
  const bearer = `Bearer ${apiKey}`;
  if (provider === "cloudflare-ai-gateway") {
    return { "cf-aig-authorization": bearer, authorization: null, "x-api-key": null };
  }
  const isToken = source?.kind === "oauth" || source?.label.endsWith("_TOKEN");
  if (provider === "github-copilot" || (provider === "anthropic" && isToken)) {
    return { authorization: bearer, "x-api-key": null };
  }
  return config.authHeader ? { authorization: bearer } : {};
}
