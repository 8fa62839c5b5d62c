// Counts tool calls and failures in the footer.
import type { ExtensionAPI } from "belay-agent/extensions";

export default function (pi: ExtensionAPI): void {
  let calls = 0;
  let failures = 0;
  pi.on("tool_execution_end", ({ isError }, ctx) => {
    calls++;
    if (isError) failures++;
    ctx.ui.setStatus("calls", `calls: ${calls}, failed: ${failures}`);
  });
}
