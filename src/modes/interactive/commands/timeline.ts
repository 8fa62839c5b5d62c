// The commands that move the conversation, and perhaps the files, to another point.
import { UserError } from "../../../base/errors.ts";
import { plural } from "../../../base/format.ts";
import type { Restoration } from "../../../protocol/changes.ts";
import type { App } from "../app.ts";
import { listed, oneLine } from "../format.ts";
import { pick } from "../screens/picker.ts";

export async function reportRestoration(
  app: App,
  { restored, kept, unsaved }: Restoration,
  afterword = "",
): Promise<void> {
  await app.caughtUp();
  const what =
    restored.length > 0 ? `Restored ${plural(restored.length, "file")}: ${listed(restored)}.` : "No file was restored.";
  app.say(what + afterword);
  if (kept.length > 0) app.say(`Changed since, and so left alone: ${listed(kept)}.`, "warning");
  if (unsaved.length > 0)
    app.say(`Never saved, and so left alone: ${listed(unsaved.map(({ path }) => path))}.`, "warning");
}

/** Offers a prompt that was moved back over for editing, unless something else is being written. */
export function returnPrompt(app: App, text: string | undefined): void {
  if (text && !app.composer.editor.getText()) app.composer.giveBack([app.composer.recall(text)]);
}

export async function undo(app: App): Promise<void> {
  const { files, editorText } = await app.status.during("undoing", app.send({ type: "undo" }));
  await reportRestoration(app, files, " /redo takes this back.");
  returnPrompt(app, editorText);
}

export async function redo(app: App): Promise<void> {
  await reportRestoration(app, (await app.status.during("redoing", app.send({ type: "redo" }))).files);
}

export async function fork(app: App): Promise<void> {
  const { messages } = await app.send({ type: "get_fork_messages" });
  if (messages.length === 0) throw new UserError("This session has no prompt to fork from yet.");
  const chosen = await pick(app, {
    title: "Start a new session from before which prompt?",
    items: messages,
    selected: messages.at(-1),
    searchText: ({ text }) => oneLine(text),
    row: ({ text }) => ({ label: oneLine(text) }),
    verb: "fork",
  });
  if (chosen) returnPrompt(app, (await app.send({ type: "fork", entryId: chosen.entryId })).text);
}
