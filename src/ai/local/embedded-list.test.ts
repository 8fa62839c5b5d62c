import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/support/folders.ts";
import { ModelRegistry } from "../registry.ts";
import { rememberEmbeddedModel } from "./embedded-list.ts";

test("a model is listed as soon as it is prepared", async () => {
  const agentDir = scratchFolder({ "tiny.gguf": "GGUF" });
  const registry = new ModelRegistry({ agentDir, env: {} });
  expect(registry.getAvailable()).toEqual([]);
  const model = await rememberEmbeddedModel(agentDir, `${agentDir}/tiny.gguf`, 4096);
  expect(registry.getAvailable()).toEqual([model]);
});
