// A table of the files that the model has used. A view is data, so a remote client draws it too.
import type { ExtensionAPI } from "belay-agent/extensions";

const MAX_ROWS = 8;

export default function (pi: ExtensionAPI): void {
  const lastUse = new Map<string, string>();
  pi.on("tool_result", ({ toolName, input: { path }, isError }, ctx) => {
    if (isError || typeof path !== "string") return;
    lastUse.delete(path);
    lastUse.set(path, toolName);
    ctx.ui.setWidget("files", { type: "table", columns: ["File", "Last use"], rows: [...lastUse].slice(-MAX_ROWS) });
  });
}
