import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { bash } from "../support/model-server.ts";
import { newUser } from "../support/user.ts";

const extension = (body) => `import fs from "node:fs";\nexport default function (pi) {\n${body}\n}\n`;
const onStart = (code) => extension(`pi.on("agent_start", (_, ctx) => { ${code}; });`);
const SLOW = [bash("sleep 0.3"), "finished"];

test.each([
  ["a timer", onStart('setTimeout(() => { throw new Error("STRAY"); })')],
  ["an interval", onStart('setInterval(() => { throw new Error("STRAY"); }, 5)')],
  ["a rejection with no stack", onStart('Promise.reject("STRAY")')],
  ["a file operation", onStart('fs.promises.readFile("STRAY")')],
  ["a stream with no listener", onStart('fs.createReadStream("STRAY")')],
  ["a call to Belay", onStart('ctx.runChild({ prompt: "go", model: "STRAY" })')],
  ["a promise of the factory", extension('Promise.reject(new Error("STRAY"));')],
])("an error from %s is reported once under the extension's name, and the run goes on", async (_kind, source) => {
  const config = { "extensions/a.ts": extension(""), "extensions/leaky.ts": source, "extensions/z.ts": extension("") };
  const { stdout, stderr } = await (await newUser({ config, replies: SLOW })).belay("-p", "go");
  expect(stdout).toBe("finished\n");
  expect(stderr.match(/leaky\.ts failed in the background: .*STRAY/g)).toHaveLength(1);
});

test("an error that is no extension's still ends the process", async () => {
  const user = await newUser({
    config: { "extensions/quiet.ts": onStart('process.kill(process.pid, "SIGUSR2")') },
    files: { "bug.cjs": 'process.on("SIGUSR2", () => { throw new Error("BUG"); });' },
    replies: SLOW,
  });
  const run = await user.run(["-p", "go"], { env: { NODE_OPTIONS: `--require ${user.cwd}/bug.cjs` } });
  expect(run).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("Error: BUG") });
});

test.each([
  ["a file", { extensions: ["guard.ts"] }],
  ["a package", { packages: ["./guard"] }],
])("%s that the settings name and that is missing stops a headless run", async (_kind, settings) => {
  const user = await newUser({ settings });
  expect(await user.run(["-p", "go"])).toMatchObject({ status: 2, stderr: expect.stringMatching(/guard.*not exist/) });
  expect(user.model.requests).toEqual([]);
});

test("a headless run stops when a guard does not come back in a new session", async () => {
  const guard = extension(`if (process.env.LOADED) throw new Error("twice"); process.env.LOADED = "1";
    pi.registerCommand("again", { handler: (_, ctx) => ctx.newSession() });`);
  const user = await newUser({ config: { "extensions/guard.ts": guard } });
  expect(await user.run(["-p", "/again", "go"])).toMatchObject({ status: 2, stderr: expect.stringMatching(/twice/) });
  expect(user.model.requests).toEqual([]);
});

test("a flag's built-in that fails in a new session holds back prompts until it is mended", async () => {
  const user = await newUser({ files: { "schema.json": { type: "integer" } }, replies: ["7"] });
  const rpc = user.rpc(["--output-schema", "schema.json"]);
  await rpc.send({ type: "get_state" });
  const file = path.join(user.cwd, "schema.json");
  fs.renameSync(file, `${file}.away`);
  await rpc.send({ type: "new_session" });
  expect((await rpc.send({ type: "prompt", message: "go" })).error).toMatch(/schema\.json/);
  fs.renameSync(`${file}.away`, file);
  await rpc.send({ type: "reload" });
  expect(await rpc.prompt("go")).toEqual({ status: "done", answer: "7" });
});

test.each([
  ["--until", "true"],
  ["--output-schema", "schema.json"],
])("%s fails a run that consists of commands alone", async (flag, value) => {
  const user = await newUser({ files: { "schema.json": { type: "integer" } }, replies: ["7"] });
  const { status, stderr } = await user.run(["-p", flag, value, "/todos"]);
  expect([status, stderr]).toEqual([1, expect.stringContaining(`${flag} is not met`)]);
  await user.belay("-p", flag, value, "/todos", "go");
});

test.each([
  ["its factory", "export default () => new Promise(() => {});"],
  ["a handler", onStart("return new Promise(() => {})")],
])("an extension that waits for nothing in %s fails the run", async (_place, source) => {
  const user = await newUser({ config: { "extensions/stuck.ts": source } });
  expect(await user.run(["-p", "go"])).toMatchObject({ status: 1, stderr: expect.stringMatching(/^Stalled/) });
});

test("a built-in that does not exist is named", async () => {
  expect((await (await newUser()).belay("-e", "builtin:tood", "-p", "go")).stderr).toMatch(/builtin:tood.*todo/);
});
