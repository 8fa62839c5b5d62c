import type { ModelRegistry } from "../../ai/registry.ts";
import type { ToolEnvironment } from "../../tools/environment.ts";

/** What the modules that an extension imports need from the session that loads it. */
export interface ModuleHost {
  agentDir: string;
  /** The session's confined environment. It is asked for only when a tool runs. */
  toolEnvironment(): ToolEnvironment;
  modelRegistry: ModelRegistry;
  /** The SDK's function of the same name; `options` are `SessionOptions`. */
  createAgentSession(options: object): Promise<{ session: object }>;
}
