// /goal TEXT keeps a goal in front of the model. It is stored in the session, so it follows a resume or a fork.
import type { ExtensionAPI } from "belay-agent/extensions";

export default function (pi: ExtensionAPI): void {
  const goal = pi.branchState<string>("goal");

  pi.registerCommand("goal", {
    description: "Set or show the goal of this branch",
    argumentHint: "[text]",
    handler(text, ctx) {
      if (text.trim()) goal.set(text.trim());
      ctx.ui.notify(`Goal: ${goal.get() ?? "none"}`);
    },
  });

  pi.on("before_agent_start", ({ systemPrompt }) => {
    if (goal.get()) return { systemPrompt: `${systemPrompt}\n\nThe user's goal: ${goal.get()}` };
  });
}
