import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/support/folders.ts";
import { chatReply, jsonServer } from "../../../test/support/json-server.ts";
import { ModelRegistry } from "../registry.ts";
import { chooseInitialModel } from "../select-model.ts";

const SHOWN = {
  embedder: { capabilities: ["embedding"] },
  plain: { capabilities: ["completion"], model_info: { "llama.context_length": 131_072 } },
  tuned: { capabilities: ["completion", "tools"], parameters: "top_k 20\nnum_ctx    16384" },
  loaded: { capabilities: ["completion", "tools", "vision"] },
};
const OLLAMA = {
  "/api/tags": { models: [...Object.keys(SHOWN).map((name) => ({ name })), { name: "cloud", remote_host: "x" }] },
  "/api/ps": { models: [{ name: "loaded", context_length: 8192 }] },
  "/api/show": ({ fields }) => SHOWN[fields.model],
  "/v1/chat/completions": chatReply("hello"),
};

async function registryBeside(provider, routes, env = {}) {
  const server = await jsonServer(routes);
  return {
    server,
    registry: new ModelRegistry({ agentDir: scratchFolder(), env, localServers: { [provider]: server.url } }),
  };
}

test.each([
  ["ollama", OLLAMA, ["loaded 8192", "tuned 16384", "plain 4096"]],
  [
    "llama.cpp",
    {
      "/v1/models": { data: [{ id: "m.gguf", owned_by: "llamacpp", meta: { n_ctx_train: 131_072 } }] },
      "/props": { default_generation_settings: { n_ctx: 2048 } },
    },
    ["m.gguf 2048"],
  ],
  [
    "lmstudio",
    {
      "/api/v0/models": {
        data: [
          { id: "e", type: "embeddings" },
          { id: "idle", type: "llm", max_context_length: 131_072 },
          { id: "on", type: "vlm", state: "loaded", loaded_context_length: 9000 },
        ],
      },
    },
    ["on 9000", "idle 4096"],
  ],
  ["vllm", { "/v1/models": { data: [{ id: "org/m", owned_by: "vllm", max_model_len: 40_960 }] } }, ["org/m 40960"]],
  ["vllm", { "/v1/models": { data: [{ id: "somebody's web app" }, null] } }, []],
  ["llama.cpp", { "/v1/models": (_request, response) => response.end("<html>") }, []],
])("%s lists its models with the windows that they really have", async (provider, routes, expected) => {
  const { registry } = await registryBeside(provider, routes);
  await registry.discoverLocalServers();
  expect(registry.getAvailable().map(({ id, contextWindow }) => `${id} ${contextWindow}`)).toEqual(expected);
});

test.each([
  [{}, "loaded"],
  [{ pattern: "ollama/tuned" }, "tuned"],
  [{ pattern: "plain" }, "plain"],
  [{ restored: { provider: "ollama", modelId: "plain" } }, "plain"],
])("with nothing configured, %j gets an answer from the server", async (preferences, id) => {
  const { registry, server } = await registryBeside("ollama", OLLAMA);
  const { model } = await chooseInitialModel(registry, preferences);
  const reply = await registry.complete(model, { messages: [{ role: "user", content: "hi", timestamp: 0 }] });
  expect([reply.stopReason, server.requests.at(-1).fields.model]).toEqual(["stop", id]);
});

test("the chosen Ollama model is loaded to learn its window, and a small one is pointed out", async () => {
  const running = [];
  const load = ({ fields }) => running.push({ name: fields.model, context_length: 12_000 });
  const { registry } = await registryBeside("ollama", {
    ...OLLAMA,
    "/api/ps": { models: running },
    "/api/generate": load,
  });
  const { model } = await chooseInitialModel(registry, { pattern: "ollama/plain" });
  expect(model).toMatchObject({ contextWindow: 12_000, maxTokens: 3000 });
  expect(registry.warnings).toEqual([expect.stringContaining("OLLAMA_CONTEXT_LENGTH")]);
});

test.each([{ PI_OFFLINE: "1" }, { GROQ_API_KEY: "k" }])("nothing is probed with %j", async (env) => {
  const { registry, server } = await registryBeside("ollama", OLLAMA, env);
  await chooseInitialModel(registry, {});
  expect(server.requests).toEqual([]);
});
