import fs from "node:fs";
import path from "node:path";
import { ExitStatus, messageOf, UserError } from "../../base/errors.ts";
import type { Model } from "../model.ts";
import { withEmbeddedModel } from "./embedded.ts";
import { fileOf, readEmbeddedModels, rememberEmbeddedModel } from "./embedded-list.ts";
import { fetchFromHub, HUB_NAME, type HubOptions } from "./hub.ts";
import { installRuntime, isRuntimeInstalled } from "./runtime.ts";

/** Trained to call tools, openly licensed, quick to answer since it does not think first, and 2.5 GB. */
const DEFAULT_MODEL = "unsloth/Qwen3-4B-Instruct-2507-GGUF:Q4_K_M";

function isGguf(file: string): boolean {
  if (!fs.statSync(file).isFile()) return false;
  const magic = Buffer.alloc(4);
  const descriptor = fs.openSync(file, "r");
  fs.readSync(descriptor, magic);
  fs.closeSync(descriptor);
  return magic.toString() === "GGUF";
}

async function locate(name: string, options: HubOptions): Promise<string> {
  const exists = fs.existsSync(name);
  // "models/x.gguf" has the form of a repository, but is a mistyped path.
  const isRepository = HUB_NAME.test(name) && !/^[^/]+\/[^/:]+\.gguf$/i.test(name);
  if (!exists && !isRepository) {
    throw new UserError(`${name} is neither a file nor a Hugging Face repository such as ${DEFAULT_MODEL}.`);
  }
  const file = exists ? path.resolve(name) : await fetchFromHub(name, options);
  if (!isGguf(file)) throw new UserError(`${file} is not a GGUF model. Name a .gguf file.`);
  return file;
}

/**
 * Gets a GGUF file or a Hugging Face repository ready to answer: downloads it and the runtime if need be, and loads it.
 * With no name, that is the model used last, or else the default.
 */
export async function prepareEmbeddedModel(repoOrFile: string | undefined, options: HubOptions): Promise<Model> {
  const { agentDir, onProgress, signal } = options;
  const [lastUsed] = readEmbeddedModels(agentDir);
  const file = await locate(repoOrFile || (lastUsed ? fileOf(lastUsed) : DEFAULT_MODEL), options);
  if (!isRuntimeInstalled(agentDir)) {
    onProgress?.({ message: "Installing node-llama-cpp" });
    await installRuntime(agentDir, signal);
  }
  onProgress?.({ message: `Loading ${path.basename(file)}` });
  const contextWindow = await withEmbeddedModel(agentDir, file, (chat) => chat.sequence.contextSize).catch((error) => {
    const advice = "It may be damaged, or too large for this machine.";
    throw new UserError(`Cannot load ${file} (${messageOf(error)}). ${advice}`, ExitStatus.failed);
  });
  return rememberEmbeddedModel(agentDir, file, contextWindow);
}
