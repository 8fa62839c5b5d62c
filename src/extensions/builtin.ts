import type { ProjectConfig } from "../config/project.ts";
import type { Settings } from "../config/settings-schema.ts";
import type { ExtensionFactory, FlagDefinition } from "./api.ts";

export interface BuiltinCircumstances extends Pick<ProjectConfig, "agentDir" | "cwd" | "trust"> {
  settings: Settings;
  /** Whether an extension has registered an MCP server. */
  hasMcpServers: boolean;
  /** The value of `pi.branchState(key)`. Headless runs do not look, as that could mean reading a whole long session. */
  stateOf(key: string): unknown;
}

/**
 * An extension that ships with Belay, and what makes a session load it: any one of its tools switched on, its flags
 * given, its commands used, or its condition. An installed extension with one of the same names takes its place.
 */
export interface Builtin {
  tools?: string[];
  /** Descriptions, by name. */
  commands?: Record<string, string>;
  /** `value` is how help names a string flag's value. */
  flags?: Record<string, FlagDefinition & { description: string; value?: string }>;
  when?(circumstances: BuiltinCircumstances): boolean;
  load(): Promise<{ default: ExtensionFactory }>;
}

export type BuiltinCatalog = Record<string, Builtin>;
