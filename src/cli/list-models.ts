import { getSupportedThinkingLevels, type Model } from "../ai/model.ts";
import type { ModelRegistry } from "../ai/registry.ts";
import { NO_MODEL_HELP } from "../ai/select-model.ts";
import { plainText } from "../base/plain-text.ts";
import { formatTable } from "./print.ts";

const HEADINGS = ["provider", "model", "context", "max-out", "thinking", "images", "$/M in", "$/M out"];

function tokens(count: number): string {
  const [unit, size] = count >= 1e6 ? ["M", 1e6] : count >= 1e3 ? ["K", 1e3] : ["", 1];
  return `${Number((count / size).toFixed(1))}${unit}`;
}

function rowOf(model: Model): string[] {
  const price = (dollars: number): string => (model.costUnknown ? "?" : String(Number(dollars.toFixed(3))));
  return [
    model.provider,
    model.id,
    tokens(model.contextWindow),
    tokens(model.maxTokens),
    getSupportedThinkingLevels(model).some((level) => level !== "off") ? "yes" : "no",
    model.input.includes("image") ? "yes" : "no",
    price(model.cost.input),
    price(model.cost.output),
  ];
}

/** The text of `--list-models`: the usable models whose provider, id or name holds every word of `search`. */
export async function listModels(registry: ModelRegistry, search = ""): Promise<string> {
  await registry.discoverLocalServers();
  const available = registry.getAvailable();
  if (available.length === 0) return NO_MODEL_HELP;
  const words = search.toLowerCase().split(/\s+/);
  const models = available.filter(({ provider, id, name }) =>
    words.every((word) => `${provider}/${id} ${name}`.toLowerCase().includes(word)),
  );
  if (models.length === 0) return `No model with credentials matches "${plainText(search)}".`;
  return formatTable([HEADINGS, ...models.map(rowOf)]);
}
