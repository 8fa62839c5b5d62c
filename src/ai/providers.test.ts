import { expect, test } from "vitest";
import { scratchFolder } from "../../test/support/folders.ts";
import { BUILTIN_PROVIDERS } from "./providers.ts";
import { ModelRegistry } from "./registry.ts";

const withKeys = [...BUILTIN_PROVIDERS].filter(([, { keyVariables }]) => keyVariables.length > 0);
const keyIn = (variable) => `<${variable}>`;
const env = {
  ...Object.fromEntries(withKeys.flatMap(([, { keyVariables }]) => keyVariables.map((name) => [name, keyIn(name)]))),
  CLOUDFLARE_ACCOUNT_ID: "account",
  CLOUDFLARE_GATEWAY_ID: "gateway",
  AZURE_OPENAI_RESOURCE_NAME: "resource",
};

test.each(withKeys)("%s sends its own key once, and no other, to a whole https address", async (id, provider) => {
  const sent = [];
  const transport = async (request) => {
    sent.push(request);
    throw new Error("This test has no network.");
  };
  const registry = new ModelRegistry({ agentDir: scratchFolder(), env });
  const context = { messages: [{ role: "user", content: "hi", timestamp: 0 }] };
  await registry.complete(registry.getDefaultModel(id), context, { transport });
  expect(sent).toHaveLength(1);
  expect(sent[0].url).toMatch(/^https:\/\/[^{}<]+$/);
  expect(JSON.stringify(sent[0]).match(/<\w+>/g)).toEqual([keyIn(provider.keyVariables[0])]);
});
