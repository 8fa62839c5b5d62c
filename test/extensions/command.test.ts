import fs from "node:fs";
import { expect, test } from "vitest";
import { writeFiles } from "../support/folders.ts";
import { bash, call } from "../support/model-server.ts";
import { newUser, parseLines } from "../support/user.ts";

const extension = (body) => `export default async function (pi) {\n${body}\n}\n`;
const guard = (reason) => extension(`pi.on("tool_call", () => ({ block: true, reason: "${reason}" }));`);
const greeter = extension(`pi.registerCommand("greet", { handler: (_, ctx) => ctx.ui.notify("hello") });`);

test.each([
  ["does not parse", "\nexport default function ( {"],
  ["throws in its factory", extension('throw new Error("bug");')],
  ["names a tool badly", extension('pi.registerTool({ name: "a b" });')],
])("an extension that %s stops a headless run, with its file and line", async (_fault, source) => {
  const user = await newUser({ config: { "extensions/bad.ts": source } });
  const { status, stderr } = await user.run(["-p", "go"]);
  expect([status, user.model.requests.length]).toEqual([2, 0]);
  expect(stderr).toMatch(/bad\.ts:2 did not load/);
});

test("a reload takes a new version, and keeps the last good one when the file breaks", async () => {
  const user = await newUser({ config: { "extensions/guard.ts": guard("FIRST") } });
  const rpc = user.rpc();
  await rpc.send({ type: "get_state" });
  for (const source of [guard("SECOND"), "export default function ( {", extension('throw new Error("bug");')]) {
    writeFiles(user.agentDir, { "extensions/guard.ts": source });
    expect(await rpc.send({ type: "reload" })).toMatchObject({ success: true });
    user.model.replies = [bash("true"), "done"];
    await rpc.prompt("go");
    expect(user.sent("tool").at(-1)).toBe("SECOND");
  }
  const errors = rpc.records().filter(({ notifyType }) => notifyType === "error");
  expect(errors.map(({ message }) => /guard\.ts:\d.*last working version/s.test(message))).toEqual([true, true]);
});

test("an extension's flag is read from the command line, and its command can fail the run", async () => {
  const source = extension(`pi.registerFlag("who", { type: "string" });
    pi.registerCommand("who", { handler() { throw new Error(pi.getFlag("who")); } });`);
  const user = await newUser({ config: { "extensions/who.ts": source } });
  expect(await user.run(["-p", "--who", "Ada", "/who"])).toMatchObject({ status: 1, stderr: "/who failed: Ada\n" });
});

test("a provider that an extension registers can be chosen, and requests pass its hooks", async () => {
  const user = await newUser();
  const provider = { baseUrl: user.model.url, api: "openai-completions", apiKey: "key", models: [{ id: "own" }] };
  writeFiles(user.agentDir, {
    "extensions/own.ts": extension(`pi.registerProvider("mine", ${JSON.stringify(provider)});
      pi.on("before_provider_request", ({ payload }) => ({ ...payload, seed: 7 }));`),
  });
  await user.belay("--model", "mine/own", "-p", "go");
  expect(user.model.requests).toMatchObject([{ model: "own", seed: 7 }]);
});

test("a project's extensions load only once it is trusted, which the user's own extension may decide", async () => {
  const user = await newUser({ files: { ".pi/extensions/greet.ts": greeter } });
  expect((await user.belay("-p", "/greet")).stderr).toMatch(/is not trusted/);
  writeFiles(user.agentDir, {
    "extensions/trust.ts": extension('pi.on("project_trust", () => ({ trusted: "yes" }));'),
  });
  expect((await user.belay("-p", "/greet")).stderr).toBe("hello\n");
  expect(fs.existsSync(`${user.agentDir}/trust.json`)).toBe(false);
});

test("the model cannot rewrite an extension that lies in the project", async () => {
  const user = await newUser({
    files: { "tools/greet.ts": greeter },
    replies: [call("read", { path: "tools/greet.ts" }), call("write", { path: "tools/greet.ts", content: "" }), "done"],
  });
  await user.belay("-e", "tools/greet.ts", "-p", "go");
  expect(user.read("tools/greet.ts")).toBe(greeter);
});

test("skills that an extension names are offered", async () => {
  const user = await newUser({
    files: { "more/tides/SKILL.md": "---\ndescription: TIDE TABLES\n---\n" },
    config: {
      "extensions/more.ts": extension('pi.on("resources_discover", () => ({ skillPaths: ["more", "gone"] }));'),
    },
  });
  await user.belay("-p", "go");
  expect(user.sent("system")[0]).toContain("TIDE TABLES");
});

test("what an extension logs stays out of the JSON on standard output", async () => {
  const source = extension('console.log("loading"); pi.on("agent_start", () => console.log("running"));');
  const user = await newUser({ config: { "extensions/noisy.ts": source } });
  const { stdout, stderr } = await user.belay("--mode", "json", "go");
  expect([parseLines(stdout).at(-1).type, stderr]).toEqual(["agent_settled", "loading\nrunning\n"]);
});

test("a spawned process ends when Belay is killed", async () => {
  const source = extension(
    `const { child } = await pi.spawn("sh", ["-c", "while :; do echo >> beat; sleep 0.02; done"]);`,
  );
  const user = await newUser({ config: { "extensions/server.ts": source } });
  const rpc = user.rpc();
  await rpc.send({ type: "get_state" });
  await expect.poll(() => user.has("beat")).toBe(true);
  rpc.child.kill("SIGKILL");
  const isStill = async () => {
    const before = user.read("beat");
    await new Promise((resume) => setTimeout(resume, 300));
    return user.read("beat") === before;
  };
  await expect.poll(isStill).toBe(true);
});

test("ctx.shutdown ends an RPC session after the command is answered", async () => {
  const source = extension('pi.registerCommand("bye", { handler: (_, ctx) => ctx.shutdown() });');
  const rpc = (await newUser({ config: { "extensions/bye.ts": source } })).rpc();
  expect(await rpc.send({ type: "prompt", message: "/bye" })).toMatchObject({ success: true });
  expect((await rpc.ended).status).toBe(0);
});

test("a provider that streams as pi's do can call a tool and answer", async () => {
  const source = `import { createAssistantMessageEventStream, getCurrentTools } from "@earendil-works/pi-ai";
  ${extension(`pi.registerProvider("own", { api: "own", baseUrl: "http://localhost", apiKey: "key", models: [{ id: "m" }],
    streamSimple(model, { messages }) {
      const stream = createAssistantMessageEventStream();
      const last = messages.at(-1);
      const block = last.role === "toolResult" ? { type: "text", text: last.content[0].text }
        : { type: "toolCall", id: "1", name: getCurrentTools(messages)[0].name, arguments: { path: "note" } };
      const [kind, stopReason] = block.type === "text" ? ["text", "stop"] : ["toolcall", "toolUse"];
      const zero = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
      const partial = { role: "assistant", content: [], api: "own", provider: "own", model: model.id, stopReason,
        usage: { ...zero, totalTokens: 0, cost: { ...zero, total: 0 } }, timestamp: Date.now() };
      setTimeout(() => {
        stream.push({ type: "start", partial });
        partial.content.push(block);
        stream.push({ type: kind + "_start", contentIndex: 0, partial });
        stream.push({ type: kind + "_end", contentIndex: 0, content: block.text, toolCall: block, partial });
        stream.push({ type: "done", reason: stopReason, message: partial });
        stream.end();
      });
      return stream;
    } });`)}`;
  const user = await newUser({ config: { "extensions/own.ts": source }, files: { note: "from the file" } });
  expect((await user.belay("--model", "own/m", "-p", "go")).stdout).toBe("from the file\n");
});

test("an extension's flag that Belay also has reaches both", async () => {
  const source = extension(`pi.registerFlag("max-turns", { type: "string" });
    pi.registerCommand("turns", { handler: (_, ctx) => ctx.ui.notify(pi.getFlag("max-turns")) });`);
  const user = await newUser({ config: { "extensions/turns.ts": source }, replies: [bash("true"), "done"] });
  const { status, stderr } = await user.run(["-p", "--max-turns", "1", "/turns", "go"]);
  expect([status, stderr]).toEqual([3, expect.stringMatching(/^1\n/)]);
});
