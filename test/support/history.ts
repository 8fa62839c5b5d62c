import fs from "node:fs";
import { onTestFinished } from "vitest";
import { emptyUsage } from "../../src/ai/messages.ts";
import { SessionManager } from "../../src/history/session-manager.ts";
import { scratchFolder } from "./folders.ts";

export const user = (text) => ({ role: "user", content: text, timestamp: 1 });

export function assistant(content, fields = {}) {
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
  const origin = { api: "test", provider: "local", model: "small" };
  return {
    role: "assistant",
    content: blocks,
    ...origin,
    usage: emptyUsage(),
    stopReason: "stop",
    timestamp: 1,
    ...fields,
  };
}

export const calling = (id, name = "bash", args = {}) => assistant([{ type: "toolCall", id, name, arguments: args }]);

export function result(toolCallId, text, isError = false) {
  return { role: "toolResult", toolCallId, toolName: "bash", content: [{ type: "text", text }], isError, timestamp: 1 };
}

export const usageOf = (input, total = 0) => ({ ...emptyUsage(), input, cost: { ...emptyUsage().cost, total } });

export function closedAfterTest(history) {
  onTestFinished(() => history.close());
  return history;
}

/** A session in a scratch folder with these texts, said in turn by the user and the model. */
export function storedSession(texts = [], folder = scratchFolder(), cwd = "/project") {
  const history = closedAfterTest(SessionManager.create(cwd, folder));
  const ids = texts.map((text, index) => history.appendMessage(index % 2 ? assistant(text) : user(text)));
  return { history, ids, folder, file: history.getSessionFile() };
}

export function reopen(history, change = undefined) {
  const file = history.getSessionFile();
  history.close();
  if (change) fs.writeFileSync(file, change(fs.readFileSync(file, "utf8")));
  return closedAfterTest(SessionManager.open(file));
}

/** The text of each message that the model would see. */
export function seen(history) {
  const textOf = (content) => (typeof content === "string" ? content : content.map((block) => block.text).join(""));
  return history.buildSessionContext().messages.map((message) => message.summary ?? textOf(message.content ?? ""));
}
