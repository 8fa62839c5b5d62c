// Input past a stated limit, given to the built command with too small a heap to swallow it.
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { clientOf, serve as startServer } from "./remote/command.ts";
import { storedSession } from "./support/history.ts";
import { bash, call } from "./support/model-server.ts";
import { newUser, parseLines } from "./support/user.ts";
import { chunk, events, frame, say, serve } from "./support/wires.ts";
import { openScreen } from "./terminal/screen.ts";

const MB = 2 ** 20;
const heapOf = (megabytes) => ({ env: { NODE_OPTIONS: `--max-old-space-size=${megabytes}` } });
const CAPPED = heapOf(96);
const CRASH = /\n\s+at |call stack|out of memory/i;

const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
/** JSON.parse reads this, but no recursive function can walk it. */
const BOTTOMLESS = nested(100_000);

/** Extends a file with zeros that take no room on disk. */
function padded(file, start, size) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, start);
  fs.truncateSync(file, size);
}

async function pour(stream, piece, times) {
  for (let poured = 0; poured < times && !stream.destroyed; poured++) {
    await new Promise((written) => stream.write(piece, written));
  }
}

function expectRefusal({ status, stderr }, reason) {
  expect(stderr).not.toMatch(CRASH);
  expect(stderr).toMatch(reason);
  expect([1, 2]).toContain(status);
}

function expectSuccess({ status, stderr }) {
  expect(stderr).not.toMatch(CRASH);
  expect(status, stderr).toBe(0);
}

describe("the prompt", () => {
  test("piped input is refused at 32 MB, without waiting for its end", async () => {
    const run = (await newUser()).start(["-p"], CAPPED);
    await pour(run.child.stdin, "word ".repeat(MB / 5), 33);
    expectRefusal(await run.ended, /piped input is over the limit of 32 MB/);
  });

  test("piped input just under that is sent once, and the server's refusal is passed on", async () => {
    const user = await newUser({ replies: [{ status: 400, error: "The maximum context length is 200000 tokens." }] });
    expectRefusal(await user.run(["-p"], { ...heapOf(256), stdin: "word ".repeat(6 * MB) }), /context|window/);
    expect(user.model.requests).toHaveLength(1);
  });

  test("an attached image is refused over 50 MB", async () => {
    const user = await newUser();
    padded(path.join(user.cwd, "huge.png"), Buffer.from("89504e470d0a1a0a0000000d49484452", "hex"), 1024 * MB);
    expectRefusal(await user.run(["-p", "@huge.png", "look"], CAPPED), /huge\.png is over 50/);
  });

  test("a template may not expand past 16 MB", async () => {
    const user = await newUser({ config: { "prompts/echo.md": "$@ ".repeat(100_000) } });
    expectRefusal(await user.run(["-p", `/echo ${"x".repeat(100_000)}`], CAPPED), /expands to over 16 MB/);
  });

  test("a paste over 32 million characters is refused, and the draft stays", async () => {
    const screen = await openScreen(await newUser(), [], CAPPED);
    screen.press("my draft");
    screen.paste("x".repeat(32_000_001));
    await expect.poll(screen.text, { timeout: 100_000 }).toMatch(/paste.*(over|large|limit)/i);
    await screen.sees("my draft");
  });
});

describe("files that are read at the start", () => {
  test.each(["settings.json", "models.json", "auth.json"])("%s is refused over 2 MB", async (name) => {
    const user = await newUser();
    padded(path.join(user.agentDir, name), "{}", 1024 * MB);
    expectRefusal(await user.run(["-p", "hello"], CAPPED), `${name} is over the 2 MB limit`);
  });

  test("the densest settings under the limit fit a small heap", async () => {
    const user = await newUser();
    const file = path.join(user.agentDir, "settings.json");
    fs.writeFileSync(file, JSON.stringify({ ...JSON.parse(user.read(file)), unknown: Array(MB - 1000).fill(0) }));
    expect((await user.run(["-p", "hello"], heapOf(256))).status).toBe(0);
  });

  // Each walk over the file overflows the stack at a depth of its own.
  test.each([1500, 3000, 100_000])("settings nested %i deep are refused", async (depth) => {
    const user = await newUser({ config: { "settings.json": `{"packages":${nested(depth)}}` } });
    expectRefusal(await user.run(["-p", "hello"], CAPPED), /settings\.json.*(nested too deeply|packages)/);
  });

  test.each(["AGENTS.md", "prompts/huge.md", "skills/huge/SKILL.md"])(
    "%s is named if it is over 1 MB",
    async (name) => {
      const user = await newUser();
      padded(path.join(user.agentDir, name), "---\nname: huge\ndescription: Huge\n---\n", 1024 * MB);
      const { stderr } = await user.run(["-p", name.startsWith("skills") ? "/skill:huge" : "/huge"], CAPPED);
      expect(stderr).not.toMatch(CRASH);
      expect(stderr).toMatch(new RegExp(`${name}.*1 MB`));
    },
  );
});

describe("RPC", () => {
  async function expectToServeOn(rpc) {
    expect(await rpc.prompt("hello")).toMatchObject({ status: "done" });
    rpc.child.stdin.end();
    expectSuccess(await rpc.ended);
  }

  test("a line is refused at 128 MB, and the next one is served", async () => {
    const rpc = (await newUser()).rpc([], CAPPED);
    await pour(rpc.child.stdin, Buffer.alloc(MB, "x"), 129);
    expect((await rpc.next((record) => record.success === false)).error).toMatch(/limit of 128 MB/);
    rpc.child.stdin.write("\n");
    await expectToServeOn(rpc);
  });

  test("a shorter line is refused if it would not fit the heap", async () => {
    const rpc = (await newUser()).rpc([], CAPPED);
    rpc.write({ type: "prompt", message: "word ".repeat(12 * MB) });
    expect((await rpc.next((record) => record.success === false)).error).toMatch(/too large for Node's heap/);
    await expectToServeOn(rpc);
  });

  test.each([
    ["the line", BOTTOMLESS],
    ["the id", `{"type":"get_state","id":${BOTTOMLESS}}`],
    ["the type", `{"type":${BOTTOMLESS}}`],
    ["a field", `{"type":"prompt","message":"hello","images":${BOTTOMLESS}}`],
    ["a setting", `{"type":"set_setting","key":"thinkingBudgets","value":{"low":${BOTTOMLESS}}}`],
  ])("bottomless nesting in %s is refused", async (_, line) => {
    const rpc = (await newUser()).rpc([], CAPPED);
    rpc.child.stdin.write(`${line}\n`);
    await Promise.race([rpc.ended, once(rpc.child.stdout, "data")]);
    expect(rpc.stderr).not.toMatch(CRASH);
    expect((await rpc.next((record) => record.success === false)).error).not.toMatch(CRASH);
    await expectToServeOn(rpc);
  });

  test("the queue takes 1,000 messages and no more", async () => {
    const rpc = (await newUser({ replies: [{ text: "Thinking", hang: true }, "done"] })).rpc([], CAPPED);
    await rpc.send({ type: "prompt", message: "hello" });
    await rpc.next((record) => record.type === "message_update");
    for (let n = 0; n < 1000; n++) rpc.write({ type: "follow_up", message: "x" });
    expect((await rpc.send({ type: "follow_up", message: "x" })).error).toMatch(/1,?000 messages are already queued/);
    expect((await rpc.send({ type: "clear_queue" })).data.followUp).toHaveLength(1000);
  });
});

test.each([
  ["text", () => "word ".repeat(12 * MB)],
  ["objects", () => Array(2 * MB).fill({})],
])("the server refuses more %s than its heap can take, and serves on", async (_, make) => {
  const { link, url, token } = await startServer(await newUser(), ["--port", "0"], CAPPED);
  const session = await (await clientOf(link)).create();
  const command = { type: "prompt", message: make() };
  const request = { method: "POST", headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(command) };
  expect((await fetch(`${url}/v1/sessions/${session.state.sessionId}/commands`, request)).status).toBe(413);
  await expect(session.send(command)).rejects.toThrow(/over the limit|more memory/);
  expect(await (await clientOf(link)).list()).toHaveLength(1);
});

describe("the model's reply", () => {
  async function userOf(...steps) {
    const { url, requests } = await serve(...steps);
    const test = { baseUrl: url, api: "openai-completions", apiKey: "none", models: [{ id: "first" }] };
    return { ...(await newUser({ config: { "models.json": { providers: { test } } } })), requests };
  }

  test.each([
    ["text", frame(chunk({ content: "word ".repeat(MB / 5) })), /over the limit of 16 million characters/],
    ["line", `data: ${"x".repeat(MB)}`, /sent more than 256 MB/],
  ])("an endless %s is refused", async (_, piece, reason) => {
    const user = await userOf((response) => {
      return pour(response.writeHead(200, { "content-type": "text/event-stream" }), piece, 1024);
    });
    expectRefusal(await user.run(["-p", "hello"], heapOf(384)), reason);
  });

  test("an endless error page is read no further than its start", async () => {
    const user = await userOf((response) => pour(response.writeHead(400), "word ".repeat(MB / 5), 1024));
    const run = await user.run(["-p", "hello"], CAPPED);
    expectRefusal(run, /400/);
    expect(run.stderr.length).toBeLessThan(2000);
  });

  test("bottomless tool arguments fail that call alone, and the session can be continued", async () => {
    const read = { index: 0, id: "deep", function: { name: "read", arguments: `{"path":${BOTTOMLESS}}` } };
    const user = await userOf(events(chunk({ tool_calls: [read] }, "tool_calls")), say("done"));
    const run = await user.run(["--mode", "json", "hello"], CAPPED);
    expectSuccess(run);
    expect(parseLines(run.stdout).find((record) => record.type === "tool_execution_end").isError).toBe(true);
    expect(user.requests.at(-1).raw).not.toMatch(CRASH);
    expectSuccess(await user.run(["-c", "-p", "again"], CAPPED));
  });
});

describe("tools", () => {
  async function resultsOf(replies, prepare = () => {}) {
    const user = await newUser({ replies: [...replies, "done"] });
    prepare(user);
    expectSuccess(await user.run(["-p", "go"], CAPPED));
    return user.sent("tool");
  }

  test("edit refuses a file over 64 MB, and read gives its first page", async () => {
    const edit = call("edit", { path: "huge.txt", edits: [{ oldText: "line", newText: "row" }] });
    const [page, refusal] = await resultsOf([call("read", { path: "huge.txt" }), edit], (user) =>
      padded(path.join(user.cwd, "huge.txt"), "line\n".repeat(MB), 256 * MB),
    );
    expect(page.length).toBeLessThan(52_000);
    expect(page).toMatch(/^line\n/);
    expect(refusal).toMatch(/huge\.txt is over 64/);
  });

  test("a command's output is cut to 50 KB, though it is one line that outgrows the heap", async () => {
    const [output] = await resultsOf([bash(`head -c ${200 * MB} /dev/zero | tr '\\0' x; echo " the end"`)]);
    expect(output.length).toBeLessThan(52_000);
    expect(output).toContain("the end");
  });

  test("the 65th job is refused", async () => {
    const calls = Array.from({ length: 65 }, (_, n) => ["bash", { command: `sleep ${600 + n}`, background: true }]);
    const results = await resultsOf([{ calls }]);
    expect(results.filter((result) => result.includes("64 jobs are running already"))).toHaveLength(1);
  });
});

describe("a session file", () => {
  /** Continues a real session after `damage` has been done to its file. */
  async function continueAfter(damage) {
    const user = await newUser({ replies: [call("read", { path: "a.txt" }), "done"], files: { "a.txt": "text" } });
    await user.belay("-p", "the first prompt");
    const [file] = user.sessionFiles();
    damage(file, user.read(file));
    expectSuccess(await user.run(["--session", file, "-p", "again"], CAPPED));
    expect(user.sent("user")).toEqual(["the first prompt", "again"]);
  }

  test("is read past a line over 500 MB", () =>
    continueAfter((file, text) => {
      padded(file, text, 600 * MB);
      fs.appendFileSync(file, "\n");
    }));

  test("is refused, and not cut, if a line needs more memory than there is", async () => {
    const user = await newUser();
    const file = await storedWith(user, "word ".repeat(30 * MB));
    expectRefusal(await user.run(["--session", file, "-p", "again"], heapOf(256)), /entry of 150.*max-old-space-size/);
  });

  /** Stores a session with `prompt` in the place of its first, and gives its file. */
  async function storedWith(user, prompt) {
    await user.belay("-p", "the first prompt");
    const [file] = user.sessionFiles();
    fs.writeFileSync(file, user.read(file).replace("the first prompt", prompt));
    return file;
  }

  test("is listed and searched though a line is large, or too large", async () => {
    for (const prompt of ["東京".repeat(4 * MB), "word ".repeat(30 * MB)]) {
      const user = await newUser();
      await storedWith(user, prompt);
      const run = await user.run(["sessions", "done"], heapOf(256));
      expectSuccess(run);
      expect(run.stdout).toContain("2 messages");
    }
  });

  test("is refused if a short line has more objects than fit", async () => {
    const user = await newUser();
    const file = await storedWith(user, `","objects":[${"{},".repeat(4 * MB)}{}],"more":"`);
    expectRefusal(await user.run(["--session", file, "-p", "again"], CAPPED), /entry of 12.*max-old-space-size/);
  });

  test.each([
    [30, 2],
    [4, 0],
  ])("with a line of %i MB that is all markup ends an export with status %i", async (megabytes, status) => {
    const user = await newUser();
    const file = await storedWith(user, "<a&".repeat((megabytes * MB) / 3));
    const run = await user.run(["--export", file], heapOf(256));
    expect(run.stderr).toMatch(status ? /entry of 30.*max-old-space-size/ : /^$/);
    expect(run.status).toBe(status);
  });

  test("is refused if its lines together need more memory than there is", async () => {
    const user = await newUser();
    const { history, file } = storedSession(Array(150).fill("word ".repeat(MB / 5)), user.tmp, user.cwd);
    history.close();
    expectRefusal(await user.run(["--session", file, "-p", "again"], CAPPED), /150.*max-old-space-size/);
    expectRefusal(await user.run(["--export", file], CAPPED), /150.*max-old-space-size/);
  });

  test("is read past bottomless nesting in a stored call", () =>
    continueAfter((file, text) => fs.writeFileSync(file, text.replace('"path":"a.txt"', `"path":${BOTTOMLESS}`))));

  test("is refused if its first line has no end", async () => {
    const user = await newUser();
    padded(path.join(user.cwd, "endless.jsonl"), '{"type":"session"', 1024 * MB);
    expectRefusal(await user.run(["--session", "endless.jsonl", "-p", "hello"], CAPPED), /endless\.jsonl.*session/);
  });
});
