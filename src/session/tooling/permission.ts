// The only two questions that the sandbox ever puts to the user.
import type { CheckedCall } from "../../agent/tool-calls.ts";
import { Approvals } from "../../workspace/sandbox/approvals.ts";
import { commandKind } from "../../workspace/sandbox/command-kind.ts";
import type { AgentSession } from "../agent-session.ts";

const ONCE = "Yes, this once";
const NO = "No";

/** Throws, in words for the model, unless the user lets this call run outside the sandbox. */
export async function requestOutside(
  { config, dialogs, workbench }: AgentSession,
  { id, tool, args, signal }: CheckedCall,
): Promise<void> {
  const approvals = new Approvals(config);
  const command = tool.name === "bash" ? String(args.command) : undefined;
  // A standing approval was given for ordinary work, and does not open a read-only session.
  const mayStand = command !== undefined && workbench.site.mode === "workspace";
  if (mayStand && approvals.covers(command)) return;
  if (!dialogs.canAsk) {
    throw new Error(
      "Not run: nobody is here to allow it outside the sandbox. Do without, or say in your answer what the user should run.",
    );
  }

  const kind = mayStand ? commandKind(command) : undefined;
  const always = `Always for "${kind}" in this project`;
  const subject = command ?? `${tool.name} ${workbench.confined.workspace.resolve(String(args.path ?? "."))}`;
  const options = kind ? [ONCE, always, NO] : [ONCE, NO];
  const choice = await dialogs.select(
    { title: `Run this outside the sandbox?\n${subject}`, options, toolCallId: id },
    signal,
  );
  if (kind && choice === always) approvals.allow(kind);
  else if (choice !== ONCE)
    throw new Error("Not run: the user did not allow it outside the sandbox. Do not ask again for the same thing.");
}

export async function mayRunWithoutSandbox({ config, dialogs, work }: AgentSession): Promise<boolean> {
  const approvals = new Approvals(config);
  if (approvals.runWithoutSandbox === undefined) {
    const message =
      "Commands would run with all of your rights. The answer is remembered; belay doctor tells how to get a sandbox.";
    const { confirmed } = await dialogs.ask(
      { method: "confirm", title: "No sandbox works here. Run commands without one?", message },
      work.signal,
    );
    if (confirmed !== undefined) approvals.runWithoutSandbox = confirmed;
  }
  return approvals.runWithoutSandbox === true;
}
