import { ExitStatus, messageOf, UserError } from "../../base/errors.ts";
import { fieldsOf, isRecord } from "../../base/schema.ts";
import { replaceFile } from "../../base/write-file.ts";
import { type RequestOptions, requestJson } from "../http/request.ts";
import type { Model, ModelCost } from "../model.ts";
import { BUILTIN_PROVIDERS } from "../providers.ts";
import { isOffline, type ModelRegistry } from "../registry.ts";
import { type CatalogEntry, mergeEntries, NOT_FOR_CHAT, readEntries, refreshedCatalogFile } from "./store.ts";

export interface RefreshResult {
  providers: number;
  models: number;
  /** Sources that could not be read. What they gave earlier is kept. */
  problems: string[];
}

type Fields = Record<string, unknown>;

const MODELS_DEV = "https://models.dev/api.json";
const SOURCE_TIMEOUT_MS = 60_000;

/** Where models.dev knows a provider under another id. */
const MODELS_DEV_IDS: Record<string, string> = {
  "vercel-ai-gateway": "vercel",
  together: "togetherai",
  fireworks: "fireworks-ai",
  novita: "novita-ai",
  "kimi-coding": "kimi-for-coding",
  zai: "zai-coding-plan",
  "zai-coding-cn": "zhipuai-coding-plan",
};

/** The path of a provider's own list below its base address, by wire. */
const LIST_PATHS: Record<string, string> = {
  "openai-completions": "/models",
  "openai-responses": "/models",
  "anthropic-messages": "/v1/models?limit=1000",
  "mistral-conversations": "/v1/models",
  "google-generative-ai": "/models?pageSize=1000",
};

const sizeIn = (...values: unknown[]): number | undefined =>
  values.find((value): value is number => Number.isSafeInteger(value) && Number(value) > 0);
const nameIn = (value: unknown): string | undefined =>
  typeof value === "string" && /^[^\p{C}]{1,200}$/u.test(value) ? value : undefined;

function inputsIn(modalities: unknown): CatalogEntry["input"] {
  if (!Array.isArray(modalities)) return undefined;
  return modalities.includes("image") ? ["text", "image"] : ["text"];
}

/** `prices` are for input, output, cache reads and cache writes. A list marks a price that varies as negative. */
function costIn(prices: unknown[], scale = 1): ModelCost | undefined {
  const [input, output, cacheRead, cacheWrite] = prices.map((price) =>
    Number(price ?? -1) >= 0 ? Number((Number(price) * scale).toPrecision(10)) : undefined,
  );
  if (input === undefined || output === undefined) return undefined;
  return { input, output, cacheRead: cacheRead ?? input, cacheWrite: cacheWrite ?? input };
}

/** Keeps only what is known, so that an entry never blanks another's facts. */
function entryOf(id: unknown, facts: Omit<CatalogEntry, "id">): CatalogEntry[] {
  const name = nameIn(id);
  if (!name || NOT_FOR_CHAT.test(name)) return [];
  return [{ id: name, ...Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined)) }];
}

function fromModelsDev(model: Fields): CatalogEntry[] {
  if (model.tool_call !== true || model.status === "deprecated") return [];
  const [limit, cost] = [fieldsOf(model.limit), fieldsOf(model.cost)];
  return entryOf(model.id, {
    name: nameIn(model.name),
    contextWindow: sizeIn(limit.context),
    maxTokens: sizeIn(limit.output),
    reasoning: model.reasoning === true,
    input: inputsIn(fieldsOf(model.modalities).input),
    cost: costIn([cost.input, cost.output, cost.cache_read, cost.cache_write]),
  });
}

/** Every vendor has its own words for the same facts. Only OpenRouter's `pricing` is known to be per token. */
function fromOwnList(model: Fields, provider: string): CatalogEntry[] {
  const { supported_parameters: parameters, supportedGenerationMethods: methods } = model;
  if (Array.isArray(parameters) && !parameters.includes("tools")) return [];
  if (Array.isArray(methods) && !methods.includes("generateContent")) return [];
  const price = provider === "openrouter" ? fieldsOf(model.pricing) : {};
  return entryOf(model.id ?? nameIn(model.name)?.replace(/^models\//, ""), {
    contextWindow: sizeIn(
      model.context_length,
      model.context_window,
      model.max_context_length,
      model.max_input_tokens,
      model.inputTokenLimit,
    ),
    maxTokens: sizeIn(model.max_completion_tokens, model.max_tokens, model.outputTokenLimit),
    input: inputsIn(fieldsOf(model.architecture).input_modalities),
    cost: costIn([price.prompt, price.completion, price.input_cache_read, price.input_cache_write], 1e6),
  });
}

function getJson(url: string, options: RequestOptions): Promise<unknown> {
  return requestJson(url, { ...options, signal: AbortSignal.timeout(SOURCE_TIMEOUT_MS) });
}

async function ownList(registry: ModelRegistry, model: Model): Promise<CatalogEntry[]> {
  const auth = await registry.getApiKeyAndHeaders(model);
  if (!auth.ok) throw new Error(auth.error);
  const keyHeaders: Record<string, Record<string, string | undefined>> = {
    "anthropic-messages": { "x-api-key": auth.apiKey, "anthropic-version": "2023-06-01" },
    "google-generative-ai": { "x-goog-api-key": auth.apiKey },
  };
  const all = {
    ...(keyHeaders[model.api] ?? { authorization: auth.apiKey && `Bearer ${auth.apiKey}` }),
    ...auth.headers,
  };
  const headers = Object.fromEntries(Object.entries(all).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  const url = auth.baseUrl.replace(/\/$/, "") + LIST_PATHS[model.api];
  const body = await getJson(url, { headers, proxy: registry.credentials.settings.proxy });
  const list = fieldsOf(body).data ?? fieldsOf(body).models ?? body;
  return Array.isArray(list) ? list.filter(isRecord).flatMap((one) => fromOwnList(one, model.provider)) : [];
}

/** Fetches models.dev, and the own list of each built-in provider that has credentials, into the agent folder. */
export async function refreshCatalog(registry: ModelRegistry, modelsDevUrl = MODELS_DEV): Promise<RefreshResult> {
  if (isOffline(registry.env)) throw new UserError("The catalog is not refreshed offline. Unset PI_OFFLINE first.");
  const result: RefreshResult = { providers: 0, models: 0, problems: [] };
  const noteProblem = (source: string, error: unknown): [] => {
    result.problems.push(`${source}: ${messageOf(error)}`);
    return [];
  };
  const index = getJson(modelsDevUrl, { proxy: registry.credentials.settings.proxy }).catch((error) =>
    noteProblem("models.dev", error),
  );
  const refreshOne = async (provider: string): Promise<void> => {
    const model = registry.hasProviderAuth(provider) ? registry.findOrAssume(provider, "") : undefined;
    const own =
      model && model.api in LIST_PATHS
        ? await ownList(registry, model).catch((error) => noteProblem(provider, error))
        : [];
    const listed = fieldsOf(fieldsOf(fieldsOf(await index)[MODELS_DEV_IDS[provider] ?? provider]).models);
    const fetched = mergeEntries(Object.values(listed).filter(isRecord).flatMap(fromModelsDev), own);
    if (fetched.length === 0) return;
    const file = refreshedCatalogFile(registry.agentDir, provider);
    replaceFile(file, JSON.stringify(mergeEntries(readEntries(file), fetched)));
    result.providers += 1;
    result.models += fetched.length;
  };
  await Promise.all([...BUILTIN_PROVIDERS.keys()].map(refreshOne));
  if (result.providers === 0) {
    throw new UserError(
      ["The catalog is unchanged: no source listed a model.", ...result.problems].join("\n"),
      ExitStatus.failed,
    );
  }
  registry.refresh();
  return result;
}
