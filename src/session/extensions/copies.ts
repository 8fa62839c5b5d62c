// The copies of a session's workspace in which its children work.
import path from "node:path";
import { codeOf, messageOf, UserError } from "../../base/errors.ts";
import { destinationOf, isWithin } from "../../base/paths.ts";
import { within } from "../../base/sleep.ts";
import { KeptCopy } from "../../checkpoints/kept-copy.ts";
import type { WorkingCopy } from "../../extensions/context.ts";
import type { Diff, UnsavedPath } from "../../protocol/changes.ts";
import type { SessionParts } from "../parts.ts";

function placesOf({ project }: SessionParts): { shelf: string; top: string } {
  const shelf = destinationOf(path.join(project.config.agentDir, "belay-copies"));
  return { shelf, top: project.workspaces.sandbox.places().top };
}

export async function makeCopy(session: SessionParts, label: string, signal?: AbortSignal): Promise<WorkingCopy> {
  const { workspaces } = session.project;
  const { shelf, top } = placesOf(session);
  if (workspaces.remote) throw new UserError("The workspace is on another machine, so it cannot be copied.");
  if (isWithin(shelf, top)) throw new UserError(`${top} holds Belay's logins, so it cannot be copied.`);
  // Under another path, the sandbox would no longer hide these.
  const hidden = new Set(workspaces.mode === "off" ? [] : (await workspaces.sandbox.describe()).hidden);
  const options = { skips: (file: string) => hidden.has(file), onProgress: () => signal?.throwIfAborted() };
  const copy = await KeptCopy.make(shelf, top, label, options).catch((error: unknown) => {
    throw codeOf(error) && !signal?.aborted ? new UserError(`Cannot copy ${top}: ${messageOf(error)}.`) : error;
  });
  return workingCopy(session, copy);
}

export function takeLeftCopies(session: SessionParts): WorkingCopy[] {
  const { shelf, top } = placesOf(session);
  return session.project.workspaces.remote ? [] : KeptCopy.takeLeft(shelf, top).map((one) => workingCopy(session, one));
}

function workingCopy(session: SessionParts, copy: KeptCopy): WorkingCopy {
  const { original, folder, label } = copy;
  return {
    original,
    folder,
    label,
    diff: () => copy.diff(),
    apply: (signal, shown) => apply(session, copy, signal, shown),
    release: () => copy.release(),
    remove: () => copy.remove(),
  };
}

async function apply(session: SessionParts, copy: KeptCopy, signal: AbortSignal, shown?: Diff): Promise<UnsavedPath[]> {
  const { tasks, runner, project } = session;
  const { undo } = session.conversation;
  const objectionTo = (file: string): string | undefined => {
    try {
      if (project.workspaces.mode !== "off") project.workspaces.sandbox.check("write", file);
    } catch {
      return "the sandbox does not let the model write it";
    }
  };
  const write = (): Promise<UnsavedPath[]> =>
    undo.duringWrites((recording) => copy.apply(recording, objectionTo, shown));
  if (runner.isRunning && !session.isAttended) return write();
  // The copy may be edited during the wait.
  if (!tasks.isIdle) shown = undefined;
  while (!tasks.isIdle && !signal.aborted) await within(tasks.untilIdle(), Infinity, signal);
  if (signal.aborted || session.isClosed) throw new UserError("The session has ended.");
  return session.exclusively("turn", async () => {
    await undo.beginPrompt(false, copy.label);
    return write().finally(() => undo.endRun());
  });
}
