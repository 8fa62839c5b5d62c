import type { SessionState } from "../../../protocol/state.ts";
import { type FoldedText, joinFolded } from "../../../tui/editor/pastes.ts";
import type { CommandContext } from "../commands/context.ts";
import { hint } from "../format.ts";
import type { Delivery } from "./composer.ts";
import { imagesIn } from "./images.ts";
import { attachmentsIn } from "./mentions.ts";

/** A path such as /usr/bin is not a command. */
const SLASH_COMMAND = /^\/([^\s/]+)(?:\s+([\s\S]*))?$/;

/** Acts on what the user has written. If that fails, it goes back into the editor. */
export async function submit(context: CommandContext, prompt: FoldedText, when: Delivery): Promise<unknown> {
  const text = prompt.text === "?" ? "/help" : prompt.text;
  if (!text.trim()) return sendQueueNow(context);
  // What was pasted is text to send, whatever it starts with.
  const isTyped = prompt.pastes[0]?.start !== 0;
  const [, bangs, command = ""] = (isTyped && /^(!!?)\s*(\S[\s\S]*)$/.exec(text)) || [];
  if (bangs) return context.ownCommands.run(command, bangs === "!!");
  const [, name, argument = ""] = (isTyped && SLASH_COMMAND.exec(text)) || [];
  const builtIn =
    name &&
    (await keepingOnFailure(context, prompt, async () =>
      (await import("../commands/run.ts")).resolveCommand(context, name),
    ));
  if (builtIn && argument.trim() && !builtIn.argumentHint) {
    const pastes = prompt.pastes.map(({ start, end }) => ({ start: start + 1, end: end + 1 }));
    context.composer.giveBack([{ text: ` ${text}`, pastes }]);
    const send = hint("tui.input.submit", "sends this to the model instead");
    return context.display.say(`/${builtIn.name} takes no words, so it was not run. Now ${send}.`, "warning");
  }
  if (builtIn) {
    // Several words that a command refuses may have been a sentence.
    const run = async (): Promise<unknown> => builtIn.run(context, argument.trim());
    return /\S\s+\S/.test(argument) ? keepingOnFailure(context, prompt, run) : run();
  }
  await keepingOnFailure(context, prompt, async () => {
    if (!name && !context.session.state.model && context.session.state.sessionId)
      await (await import("../screens/welcome.ts")).welcome(context);
    const sending = send(context, prompt, when);
    // A command of the session's may work for a long time without starting a run.
    await (name ? context.display.status.during("", sending, true) : sending);
  });
}

async function keepingOnFailure<Result>(
  { composer }: CommandContext,
  prompt: FoldedText,
  work: () => Promise<Result>,
): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    composer.giveBack([prompt]);
    throw error;
  }
}

async function send(
  { agentDir, composer, session }: CommandContext,
  prompt: FoldedText,
  streamingBehavior: Delivery,
): Promise<void> {
  const attachments = await composer.inTurn(() => attachmentsIn(session, prompt));
  const images = imagesIn(agentDir, prompt.text);
  const { text: message, pastes } = prompt;
  const parts = Object.entries({ attachments, images, pastes }).filter(([, list]) => list.length > 0);
  await session.send({ type: "prompt", message, streamingBehavior, ...Object.fromEntries(parts) });
}

export async function takeQueue({ composer, session }: CommandContext): Promise<FoldedText[]> {
  const { steering, followUp } = await session.send({ type: "clear_queue" });
  return [...steering, ...followUp].map((text) => composer.recall(text));
}

/** Stops whatever is going on. Queued messages go back into the editor. */
export async function interrupt(context: CommandContext, runId: SessionState["runId"]): Promise<void> {
  await context.ownCommands.stop();
  context.composer.giveBack(await takeQueue(context));
  await stopRun(context, runId);
}

/** Stops the run that the user saw. If that has ended meanwhile, there is nothing to stop and nothing to say. */
async function stopRun({ session }: CommandContext, runId: SessionState["runId"]): Promise<void> {
  await session.send({ type: "abort", runId: runId ?? undefined }).catch(async (error: unknown) => {
    await session.caughtUp();
    if (session.state.runId === runId) throw error;
  });
}

async function sendQueueNow(context: CommandContext): Promise<void> {
  const { queue, runId } = context.session.state;
  const { steering, followUp } = queue;
  const queued = steering.length + followUp.length > 0 ? await takeQueue(context) : [];
  if (queued.length === 0) return;
  const prompt = joinFolded(queued);
  await keepingOnFailure(context, prompt, async () => {
    await stopRun(context, runId);
    await send(context, prompt, "steer");
  });
}
