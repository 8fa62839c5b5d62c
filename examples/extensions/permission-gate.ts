// Asks before a command that is hard to take back. Where nobody can answer, the command is refused.
import type { ExtensionAPI } from "belay-agent/extensions";

const RISKY = [/\bgit\s+push\b/, /\bnpm\s+publish\b/, /\brm\s+-\w*r/i];

export default function (pi: ExtensionAPI): void {
  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    const command = String(input.command);
    if (toolName !== "bash" || !RISKY.some((pattern) => pattern.test(command))) return;
    if (await ctx.ui.confirm("Run this command?", command)) return;
    return { block: true, reason: "The user has not allowed this command. Do not try another way." };
  });
}
