import path from "node:path";
import { onTestFinished } from "vitest";
import { textOf } from "../../src/ai/messages.ts";
import { scriptedModel } from "../../src/ai/scripted.ts";
import { createAgentSession } from "../../src/index.ts";
import { scratchFolder, writeFiles } from "../support/folders.ts";

export const call = (name, args = {}, more = {}) => ({ calls: [{ name, arguments: args }], ...more });

export const tool = (name, execute, more = {}) => ({
  name,
  description: name,
  parameters: { type: "object" },
  async execute(_id, args, signal, _onUpdate, ctx) {
    return { content: [{ type: "text", text: String(await execute(args, ctx, signal)) }] };
  },
  ...more,
});

/** A session in this process with one extension, or several, and a scripted model that charges $1 an input token. */
export async function sessionWith(factories, replies = ["done"], { files = {}, config = {}, ...options } = {}) {
  const root = scratchFolder({ "project/.keep": "" });
  const [cwd, agentDir] = ["project", "agent"].map((name) => path.join(root, name));
  writeFiles(cwd, files);
  writeFiles(agentDir, config);
  const cost = { input: 1e6, output: 0, cacheRead: 0, cacheWrite: 0 };
  const { model, stream, requests } = scriptedModel(replies, { cost });
  const extensionFactories = [factories].flat();
  const { session } = await createAgentSession({ cwd, agentDir, model, stream, extensionFactories, ...options });
  onTestFinished(() => session.close());
  const events = [];
  session.subscribe((event) => events.push(event));
  return {
    session,
    cwd,
    agentDir,
    requests,
    events,
    /** The texts of the messages with this role in a request, by default the last. */
    sent: (role, index = -1) =>
      requests
        .at(index)
        .context.messages.filter((message) => message.role === role)
        .map(({ content }) => textOf(content)),
    offered: (index = -1) => requests.at(index).context.tools.map(({ name }) => name),
    errors: () => events.filter(({ type }) => type === "extension_error").map(({ error }) => error),
  };
}
