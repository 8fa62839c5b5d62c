import { plainText } from "../base/plain-text.ts";
import { runInteractive } from "../modes/interactive/run.ts";
import type { AgentSession } from "../session/agent-session.ts";
import type { TerminalHost } from "../tui/host.ts";
import type { HostedHandle } from "./hosting/hosts.ts";
import { TerminalSession } from "./hosting/terminal-session.ts";
import type { Invocation } from "./invocation.ts";
import { promptsOf } from "./prompts.ts";

type Connect = (terminal: TerminalHost, onProgress: (message: string) => void) => Promise<AgentSession | HostedHandle>;

/** Puts the terminal interface on the session that `connect` gives, and sees to a detach once it has left. */
export async function runTerminal(invocation: Invocation, connect: Connect): Promise<number> {
  const { config } = invocation;
  const { flags } = invocation.parsed;
  let session: TerminalSession | undefined;
  const status = await runInteractive({
    config,
    async connect(terminal, onProgress) {
      session = new TerminalSession(await connect(terminal, onProgress), invocation);
      return session;
    },
    async detach() {
      await session?.detach();
      return "";
    },
    isHosted: () => session?.isHosted === true,
    prompts: () => promptsOf(invocation.parsed, "", config.cwd),
    pickSession: flags.resume,
    theme: flags["use-theme"],
  });
  const parting = await session?.finish();
  if (parting) process.stdout.write(`\n${plainText(parting)}\n`);
  return status;
}
