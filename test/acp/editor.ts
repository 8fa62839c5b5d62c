import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import { client, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";
import { onTestFinished } from "vitest";
import { CLI } from "../support/user.ts";

/**
 * The official SDK's client, connected to the built command as an editor would be: from another folder.
 * `permit` and `fill` answer permission requests and forms.
 */
export async function openEditor(user, { args = [], capabilities = {}, permit, fill } = {}) {
  const child = spawn(process.execPath, [CLI, "--mode", "acp", ...args], { cwd: user.home, env: user.env });
  onTestFinished(() => void child.kill("SIGKILL"));
  const editor = { child, stderr: "", updates: [], permissions: [], ended: once(child, "exit") };
  child.stderr.on("data", (text) => {
    editor.stderr += text;
  });
  const { agent } = client({ name: "test" })
    .onNotification(
      "session/update",
      ({ params }) => void editor.updates.push({ ...params.update, sessionId: params.sessionId }),
    )
    .onRequest("session/request_permission", async ({ params }) => {
      editor.permissions.push(params);
      return { outcome: { outcome: "selected", optionId: (await permit(params)).optionId } };
    })
    .onRequest("elicitation/create", ({ params }) => ({ action: "accept", content: { answer: fill(params) } }))
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));

  const all = (kind) => editor.updates.filter((update) => update.sessionUpdate === kind);
  const threadOf = (sessionId, response) => ({
    ...response,
    sessionId,
    /** Resolves to the stop reason. */
    async prompt(...parts) {
      const prompt = parts.map((part) => (typeof part === "string" ? { type: "text", text: part } : part));
      return (await agent.request("session/prompt", { sessionId, prompt })).stopReason;
    },
    cancel: () => agent.notify("session/cancel", { sessionId }),
    set: (configId, value) => agent.request("session/set_config_option", { sessionId, configId, value }),
  });
  return Object.assign(editor, {
    agent,
    all,
    greeting: await agent.request("initialize", {
      protocolVersion: PROTOCOL_VERSION,
      clientCapabilities: capabilities,
    }),
    text: (kind = "agent_message_chunk") =>
      all(kind)
        .map(({ content }) => content.text)
        .join(""),
    /** Each tool call with its updates applied. */
    calls: () =>
      all("tool_call").map((call) =>
        Object.assign({}, call, ...all("tool_call_update").filter((one) => one.toolCallId === call.toolCallId)),
      ),
    async start(more = {}) {
      const response = await agent.request("session/new", { cwd: user.cwd, mcpServers: [], ...more });
      return threadOf(response.sessionId, response);
    },
    load: async (sessionId, method = "session/load") =>
      threadOf(sessionId, await agent.request(method, { sessionId, cwd: user.cwd, mcpServers: [] })),
    async hangUp() {
      child.stdin.end();
      return (await editor.ended)[0];
    },
  });
}
