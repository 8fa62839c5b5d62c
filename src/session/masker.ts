import type { ModelRegistry } from "../ai/registry.ts";
import { loadMaskingKey, SecretMasker, secretsInEnvironment } from "../base/secrets.ts";
import { stateDirOf } from "../config/folders.ts";

/** A masker that knows the user's provider keys and the secrets in the environment. Each has its own count. */
export function createMasker(registry: ModelRegistry): SecretMasker {
  let inEnvironment: string[] | undefined;
  return new SecretMasker({
    key: () => loadMaskingKey(stateDirOf(registry.agentDir)),
    known(): string[] {
      inEnvironment ??= secretsInEnvironment(process.env);
      return [...inEnvironment, ...registry.secretValues()];
    },
  });
}
