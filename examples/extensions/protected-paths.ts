// Keeps the write and edit tools away from some files. A shell command is held only by the sandbox.
import path from "node:path";
import type { ExtensionAPI } from "belay-agent/extensions";

const PROTECTED = /(^|[\\/])(migrations[\\/]|package-lock\.json$)/i;

export default function (pi: ExtensionAPI): void {
  pi.on("tool_call", async ({ toolName, input }, { workspace }) => {
    if (toolName !== "write" && toolName !== "edit") return;
    // The tools drop a leading @, and follow links.
    const file = workspace.resolve(String(input.path).replace(/^@/, ""));
    const target = (await workspace.stat(file))?.realPath ?? file;
    if ([file, target].some((name) => PROTECTED.test(path.relative(workspace.cwd, name)))) {
      return { block: true, reason: `${input.path} is protected. Ask the user to change it.` };
    }
  });
}
