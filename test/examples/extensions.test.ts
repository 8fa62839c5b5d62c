import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { bash, call } from "../support/model-server.ts";
import { newUser } from "../support/user.ts";
import { KEY, newScreen, received } from "../terminal/screen.ts";

const EXAMPLES = path.resolve(import.meta.dirname, "../../examples/extensions");
const using = (name) => ["-e", path.join(EXAMPLES, `${name}.ts`)];

describe("the examples", () => {
  test("permission-gate refuses when nobody can answer, and obeys who can", async () => {
    const replies = [bash("rm -r build"), "refused", bash("rm -r build"), "removed"];
    const user = await newUser({ files: { "build/out": "" }, replies });
    await user.belay(...using("permission-gate"), "-p", "clean");
    expect(user.sent("tool")[0]).toContain("not allowed");
    expect(user.has("build")).toBe(true);

    const rpc = user.rpc(using("permission-gate"));
    const ended = rpc.prompt("clean");
    const { id } = await rpc.next((record) => record.method === "confirm");
    rpc.write({ type: "extension_ui_response", id, confirmed: true });
    await ended;
    expect(user.has("build")).toBe(false);
  });

  test("protected-paths blocks a write, also through a link", async () => {
    const write = (file) => call("write", { path: file, content: "new" });
    const replies = [write("./migrations/1.sql"), write("link"), write("free"), "done"];
    const user = await newUser({ files: { "migrations/1.sql": "old" }, replies });
    fs.symlinkSync("migrations/1.sql", path.join(user.cwd, "link"));
    await user.belay(...using("protected-paths"), "-p", "go");
    expect([user.read("migrations/1.sql"), user.read("free")]).toEqual(["old", "new"]);
  });

  test("custom-compaction writes the summary", async () => {
    const settings = { compaction: { keepRecentTokens: 1 } };
    const user = await newUser({ summary: "THE-NOTE", settings });
    const rpc = user.rpc(using("custom-compaction"));
    await rpc.prompt("first request ".repeat(200));
    await rpc.prompt("second");
    expect((await rpc.send({ type: "compact" })).data.summary).toBe("THE-NOTE");
    expect(user.model.summaries[0].messages[0].content).toContain("hand-over note");
  });

  test("custom-provider answers", async () => {
    const user = await newUser();
    const { stdout } = await user.belay(...using("custom-provider"), "--model", "echo/parrot", "-p", "hello there");
    expect(stdout).toBe("You said: hello there\n");
  });

  test("status-line counts calls", async () => {
    const { screen } = await newScreen({ replies: [bash("true"), bash("false"), "done"] }, using("status-line"));
    screen.submit("go");
    await screen.sees("calls: 2, failed: 1");
  });

  test("modal-editor moves and erases", async () => {
    const { user, screen } = await newScreen({}, using("modal-editor"), { ready: "typing" });
    screen.press("xhello");
    await screen.sees("xhello");
    screen.press(KEY.escape);
    await screen.sees("moving");
    screen.submit("0xi>");
    await received(user, /^>hello$/);
  });

  test("lights-out can be won", async () => {
    const { screen } = await newScreen({}, using("lights-out"));
    screen.submit("/lights 1");
    await screen.sees("[●] ●");
    screen.press(" ");
    await screen.sees("All out. Moves: 1");
  });

  test("word-count is a tool", async () => {
    const replies = [call("word_count", { path: "a.txt" }), "done"];
    const user = await newUser({ files: { "a.txt": "one two\nthree\n" }, replies });
    await user.belay(...using("word-count"), "-p", "count");
    expect(user.sent("tool")).toEqual(["a.txt has 3 words."]);
  });

  test("goal follows a resume, and not a new session", async () => {
    const user = await newUser();
    await user.belay(...using("goal"), "-p", "/goal ship it", "go");
    await user.belay(...using("goal"), "-c", "-p", "go on");
    expect(user.sent("system")[0]).toContain("goal: ship it");
    await user.belay(...using("goal"), "-p", "other work");
    expect(user.sent("system")[0]).not.toContain("ship it");
  });

  test("files-view reaches a client as data", async () => {
    const user = await newUser({ files: { "a.txt": "" }, replies: [call("read", { path: "a.txt" }), "done"] });
    const rpc = user.rpc(using("files-view"));
    await rpc.prompt("look");
    const { widgetView } = await rpc.next((record) => record.method === "setWidget");
    expect(widgetView.rows).toEqual([["a.txt", "read"]]);
  });

  test("each is in the manual", () => {
    const manual = fs.readFileSync(path.join(EXAMPLES, "../../docs/extending.md"), "utf8");
    expect(fs.readdirSync(EXAMPLES).filter((name) => !manual.includes(name))).toEqual([]);
  });
});

describe("an extension written for pi", () => {
  test("gets ES module libraries, also once the command runs from its code cache", async () => {
    const config = {
      "extensions/pack/node_modules/modern/package.json": { type: "module", exports: "./index.js" },
      "extensions/pack/node_modules/modern/index.js": 'export const os = await import("node:os");',
      "extensions/pack/index.ts": `export default (pi) => pi.on("input", async () =>
        ({ action: "transform", text: typeof (await import("modern")).os.cpus + " " + import.meta.url }));`,
    };
    const user = await newUser({ config });
    for (const _ of ["cold", "cached"]) {
      await user.belay("-p", "go");
      expect(user.sent("user")[0]).toMatch(/^function file:.*pack\/index\.ts$/);
    }
  });

  test("keeps the sandbox when it rebuilds the bash tool", async () => {
    const source = `import { createBashTool } from "@earendil-works/pi-coding-agent";
      const spawnHook = (spawn) => ({ ...spawn, env: { ...spawn.env, HOOKED: "yes" } });
      export default (pi) => pi.registerTool(createBashTool(process.cwd(), { spawnHook }));`;
    const replies = [bash('echo "$HOOKED:$TEST_KEY:"; touch ~/outside inside'), "done"];
    const user = await newUser({ config: { "extensions/bash.ts": source }, replies });
    await user.belay("-p", "go");
    expect(user.sent("tool")[0]).toContain("yes::");
    expect([user.has("inside"), user.has(path.join(user.home, "outside"))]).toEqual([true, false]);
  });

  test("can run a session of its own", async () => {
    const source = `import * as sdk from "@mariozechner/pi-coding-agent";
      export default (pi) => pi.on("input", async (_, { model }) => {
        const { session } = await sdk.createAgentSession({
          model,
          tools: ["read"],
          sessionManager: sdk.SessionManager.inMemory(),
          resourceLoader: new sdk.DefaultResourceLoader({ noExtensions: true, systemPromptOverride: () => "Translate." }),
        });
        await session.prompt("hola");
        const text = session.state.messages.at(-1).content[0].text;
        await session.dispose();
        return { action: "transform", text };
      });`;
    const user = await newUser({ config: { "extensions/translate.ts": source }, replies: ["hello", "done"] });
    await user.belay("-p", "hola");
    expect(user.model.requests[0].messages[0].content).toMatch(/^Translate\./);
    expect(user.model.requests[0].tools).toHaveLength(1);
    expect(user.sent("user")).toEqual(["hello"]);
  });
});
