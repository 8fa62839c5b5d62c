import { loadProjectConfig, type ProjectConfig } from "../config/project.ts";
import type { ConfigLocation } from "../config/settings.ts";
import type { SessionChoices } from "../session/options.ts";
import { type Arguments, parseArguments } from "./arguments.ts";
import { choicesOf } from "./choices.ts";

/** A command line that asks for a session, read. */
export interface Invocation {
  argv: string[];
  /** Replaced by a second reading once the extensions' flags are known. */
  parsed: Arguments;
  config: ProjectConfig;
  choices: SessionChoices;
}

export function invocationOf(argv: string[], location: ConfigLocation, parsed = parseArguments(argv)): Invocation {
  const choices = choicesOf(parsed.flags, location.cwd);
  return { argv, parsed, choices, config: loadProjectConfig(location, choices.approve) };
}
