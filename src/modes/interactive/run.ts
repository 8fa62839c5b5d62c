import { UserError } from "../../base/errors.ts";
import type { ProjectConfig } from "../../config/project.ts";
import type { CommandOf } from "../../protocol/commands.ts";
import type { SessionHandle } from "../../protocol/handle.ts";
import type { TerminalHost } from "../../tui/host.ts";

export interface InteractiveOptions {
  connect(terminal: TerminalHost): Promise<SessionHandle>;
  config: ProjectConfig;
  /** What to send first. It is asked once the session is there. */
  prompts(): CommandOf<"prompt">[];
  /** Starts with the list of stored sessions. */
  pickSession?: boolean;
  /** Outranks the `theme` setting. */
  theme?: string;
  /** Hands the session over or lets go of it, and says what to tell the user. */
  detach?(handle: SessionHandle): Promise<string>;
}

/** Runs the terminal interface until the user leaves, and gives the exit status. */
export async function runInteractive(_options: InteractiveOptions): Promise<number> {
  throw new UserError("The terminal interface is not part of this build yet. Use -p.");
}
