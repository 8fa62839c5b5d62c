import { ExitStatus, messageOf } from "../../base/errors.ts";
import { readLines, TOO_LONG } from "../../base/read-lines.ts";
import { isRecord, isTooDeep, MAX_NESTING } from "../../base/schema.ts";
import { within } from "../../base/sleep.ts";
import { parseCommand } from "../../protocol/commands.ts";
import type { SessionHandle } from "../../protocol/handle.ts";
import { isPrinted } from "../../protocol/printed.ts";
import { listEvent, tell } from "./diagnostics.ts";
import { runHeadless } from "./ending.ts";
import type { Output } from "./output.ts";

const MAX_LINE_BYTES = 128 * 2 ** 20;
/** How long commands that are under way have to answer once the input has ended. */
const LAST_ANSWERS_MS = 2000;

/** Speaks pi's RPC protocol on standard input and output until the input ends. Resolves to the exit status. */
export function runRpc(handle: SessionHandle, { verbose }: { verbose: boolean }): Promise<number> {
  return runHeadless(handle, async (output) => {
    const { snapshot, events } = await handle.watch();
    for (const notice of snapshot.notices) tell(notice.message);
    // A hosted session may have asked before this client came.
    for (const question of snapshot.questions) output.writeRecord({ type: "extension_ui_request", ...question });
    serveCommands(handle, output).finally(() => handle.close());
    for await (const { event } of events) {
      if (verbose) listEvent(event);
      const behind = isPrinted(event) && output.writeRecord(event);
      if (behind) await behind;
    }
    return ExitStatus.done;
  });
}

/** Commands overlap, so that `abort` or an answer gets through while a slow one is running. */
async function serveCommands(handle: SessionHandle, output: Output): Promise<void> {
  const underWay = new Set<Promise<void>>();
  for await (const line of readLines(process.stdin, MAX_LINE_BYTES)) {
    if (line !== TOO_LONG && line.trim() === "") continue;
    const answering = answer(handle, line, output).finally(() => underWay.delete(answering));
    underWay.add(answering);
    // A client that sends and does not read is held up here, instead of its responses piling up.
    await new Promise(setImmediate);
    await output.caughtUp();
  }
  await within(Promise.all(underWay), LAST_ANSWERS_MS);
}

async function answer(handle: SessionHandle, line: string | typeof TOO_LONG, output: Output): Promise<void> {
  let envelope: { id?: unknown; type: "response"; command: unknown } = { type: "response", command: "parse" };
  try {
    if (line === TOO_LONG)
      throw new Error("The line is over the limit of 128 MB, or too large for Node's heap. Send less at once.");
    const request: unknown = JSON.parse(line);
    if (isTooDeep(request)) throw new Error(`The line is nested more than ${MAX_NESTING} deep.`);
    if (isRecord(request)) envelope = { id: request.id, type: "response", command: request.type ?? "parse" };
    const command = parseCommand(request);
    const data = await handle.send(command);
    if (command.type === "extension_ui_response") return;
    // A response follows the events that its command caused, but precedes those of a run that it starts.
    if (!isRecord(data) || !("disposition" in data) || data.disposition !== "started") await new Promise(setImmediate);
    output.writeRecord({ ...envelope, success: true, data });
  } catch (error) {
    output.writeRecord({ ...envelope, success: false, error: messageOf(error) });
  }
}
