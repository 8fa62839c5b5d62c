import { plainText } from "../../base/plain-text.ts";
import { fieldsOf, isRecord } from "../../base/schema.ts";
import { requestJson } from "../http/request.ts";
import type { Model } from "../model.ts";
import type { ModelConfig, ProviderConfig } from "../provider-config.ts";
import { LOCAL_PORTS, type LocalProvider } from "../providers.ts";

type Limits = Pick<Model, "contextWindow" | "maxTokens">;
type Fields = Record<string, unknown>;
/** Resolves to an empty object unless the server answers with a JSON object. */
type Ask = (path: string, body?: object) => Promise<Fields>;

/** Root addresses by provider id. A server that is left out is not looked for. */
export type LocalAddresses = Partial<Record<LocalProvider, string>>;

const ANSWER_TIMEOUT_MS = 1500;
const LOAD_TIMEOUT_MS = 120_000;
/** What Ollama and LM Studio give a model that they load on demand, unless told otherwise. */
const UNLOADED_WINDOW = 4096;
const FREE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

const listOf = (value: unknown): Fields[] => (Array.isArray(value) ? value.filter(isRecord) : []);
const has = (list: unknown, item: string): boolean => Array.isArray(list) && list.includes(item);

/** `windows` are what the server says of the context size, the most telling first. */
function limitsOf(...windows: unknown[]): Limits {
  const contextWindow = windows.map(Number).find((size) => size > 0) ?? UNLOADED_WINDOW;
  return { contextWindow, maxTokens: Math.min(16_384, Math.ceil(contextWindow / 4)) };
}

function localModel(id: unknown, windows: unknown[], can: { see?: boolean; think?: boolean } = {}): ModelConfig {
  const input: Model["input"] = can.see ? ["text", "image"] : ["text"];
  return { id: plainText(String(id)), ...limitsOf(...windows), input, reasoning: can.think ?? false, cost: FREE };
}

/** The window that a model was trained with says nothing here: what counts is the one that it is loaded with. */
async function listOllama(ask: Ask): Promise<ModelConfig[]> {
  // A "remote" model runs in Ollama's cloud, which is not where somebody who chose nothing expects their code to go.
  const names = listOf((await ask("/api/tags")).models).flatMap((model) => (model.remote_host ? [] : model.name));
  if (names.length === 0) return [];
  const running = listOf((await ask("/api/ps")).models);
  const described = await Promise.all(
    names.map(async (name) => {
      const { capabilities = ["completion"], parameters } = await ask("/api/show", { model: name });
      const loaded = running.find((model) => model.name === name);
      const windows = [loaded?.context_length, /^num_ctx\s+(\d+)/m.exec(String(parameters))?.[1]];
      const can = { see: has(capabilities, "vision"), think: has(capabilities, "thinking") };
      const rank = (has(capabilities, "tools") ? 2 : 0) + (loaded ? 1 : 0);
      return has(capabilities, "completion") ? [{ rank, model: localModel(name, windows, can) }] : [];
    }),
  );
  return described
    .flat()
    .sort((a, b) => b.rank - a.rank)
    .map(({ model }) => model);
}

async function listLlamaCpp(ask: Ask): Promise<ModelConfig[]> {
  const models = listOf((await ask("/v1/models")).data).filter((model) => model.owned_by === "llamacpp");
  if (models.length === 0) return [];
  const { default_generation_settings: slot, modalities } = await ask("/props");
  const can = { see: fieldsOf(modalities).vision === true };
  return models.map(({ id, meta }) => localModel(id, [fieldsOf(slot).n_ctx, fieldsOf(meta).n_ctx], can));
}

async function listLmStudio(ask: Ask): Promise<ModelConfig[]> {
  return listOf((await ask("/api/v0/models")).data)
    .filter(({ type }) => type === "llm" || type === "vlm")
    .sort((a, b) => Number(b.state === "loaded") - Number(a.state === "loaded"))
    .map((model) => localModel(model.id, [model.loaded_context_length], { see: model.type === "vlm" }));
}

async function listVllm(ask: Ask): Promise<ModelConfig[]> {
  return listOf((await ask("/v1/models")).data)
    .filter((model) => model.owned_by === "vllm")
    .map((model) => localModel(model.id, [model.max_model_len]));
}

/** Each lister checks who is answering: these ports are also every web developer's. */
const SERVERS: [id: LocalProvider, name: string, list: (ask: Ask) => Promise<ModelConfig[]>][] = [
  ["ollama", "Ollama", listOllama],
  ["llama.cpp", "llama.cpp", listLlamaCpp],
  ["lmstudio", "LM Studio", listLmStudio],
  ["vllm", "vLLM", listVllm],
];

function askerAt(root: string, timeoutMs = ANSWER_TIMEOUT_MS): Ask {
  return async (path, body) => {
    const request = { json: body, signal: AbortSignal.timeout(timeoutMs) };
    return fieldsOf(await requestJson(root + path, request).catch(() => undefined));
  };
}

/** Ollama sizes a window by the machine's memory and its own settings, and tells only once the model is loaded. */
export async function loadIntoOllama({ id, baseUrl, contextWindow }: Model): Promise<Limits> {
  const ask = askerAt(baseUrl.replace(/\/v1$/, ""), LOAD_TIMEOUT_MS);
  await ask("/api/generate", { model: id, stream: false });
  const loaded = listOf((await ask("/api/ps")).models).find((model) => model.name === id);
  return limitsOf(loaded?.context_length, contextWindow);
}

/** The servers that answer and have models, as providers. Without `addresses`, on their usual ports. */
export async function findLocalServers(
  addresses?: LocalAddresses,
  only?: string,
): Promise<Map<string, ProviderConfig>> {
  const found = SERVERS.map(async ([id, name, list]): Promise<[string, ProviderConfig][]> => {
    const root = addresses ? addresses[id] : `http://127.0.0.1:${LOCAL_PORTS[id]}`;
    const models = root && (only?.toLowerCase() ?? id) === id ? await list(askerAt(root)) : [];
    const compat = { supportsStore: false, supportsDeveloperRole: false, maxTokensField: "max_tokens" };
    return models.length > 0 ? [[id, { name, baseUrl: `${root}/v1`, api: "openai-completions", compat, models }]] : [];
  });
  return new Map((await Promise.all(found)).flat());
}
