import { BUILTINS } from "../builtin/catalog.ts";
import { AgentSession } from "../session/agent-session.ts";
import type { SessionOptions } from "../session/options.ts";

/** Opens a session that can load the built-in extensions. */
export function openSession(options: SessionOptions): Promise<AgentSession> {
  return AgentSession.open({ builtins: BUILTINS, ...options });
}
