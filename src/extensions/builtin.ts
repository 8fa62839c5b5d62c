import type { ProjectConfig } from "../config/project.ts";
import type { Settings } from "../config/settings-schema.ts";
import type { ExtensionFactory, FlagDefinition } from "./api.ts";

export interface BuiltinCircumstances extends Pick<ProjectConfig, "agentDir" | "cwd" | "trust"> {
  settings: Settings;
  /** Whether an extension has registered an MCP server. */
  hasMcpServers: boolean;
  /**
   * The value of `pi.branchState(key)`. A headless run looks no further back than the last compaction, since that could
   * mean reading a whole long session.
   */
  stateOf(key: string): unknown;
}

export interface BuiltinFlag extends FlagDefinition {
  description: string;
  /** How help names a string flag's value. */
  value?: string;
  /** It promises something about the answer, so a headless run in which the model is never asked fails. */
  needsRun?: boolean;
}

/**
 * An extension that ships with Belay, and what makes a session load it: any one of its tools switched on, its flags
 * given, its commands used, or its condition. An installed extension takes over each name that it registers too, and
 * with the one that is the built-in's own name, all of it.
 */
export interface Builtin {
  tools?: string[];
  /** Descriptions, by name. */
  commands?: Record<string, string>;
  flags?: Record<string, BuiltinFlag>;
  when?(circumstances: BuiltinCircumstances): boolean;
  load(): Promise<{ default: ExtensionFactory }>;
}

export type BuiltinCatalog = Record<string, Builtin>;
