// What a prompt's processes write after the prompt has ended.
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/folders.ts";
import { bash } from "../support/model-server.ts";
import { newUser } from "../support/user.ts";

const FILES = { a: "old a", b: "old b" };
const job = (command) => bash(command, { background: true });
const jobReported = (rpc) =>
  expect.poll(() => rpc.records().filter(({ type }) => type === "agent_settled").length).toBe(2);
const AFTER_GO = 'echo waiting; until [ -e "$HOME/signal" ]; do sleep 0.02; done';

describe.runIf(process.platform === "linux")("undo", () => {
  test.each([
    ["writes through an open file", job("exec 3>>a; echo up; while :; do echo more >&3; sleep 0.002; done")],
    ["was left behind with &", bash("while :; do echo more >>a; sleep 0.002; done >/dev/null 2>&1 & sleep 0.1")],
    ["tidies up as it is ended", job("trap 'echo bye >a; rm b; exit' TERM HUP; echo up; while :; do sleep 0.02; done")],
  ])("takes back a headless run's process that %s", async (_, reply) => {
    const user = await newUser({ files: FILES, replies: [reply, "done"] });
    await user.belay("-p", "go");
    expect(user.read("a")).not.toBe(FILES.a);
    await user.belay("undo");
    expect({ a: user.read("a"), b: user.read("b") }).toEqual(FILES);
  });

  async function afterPrompt(command, { flags = [], earlier = [] } = {}) {
    const user = await newUser({ files: FILES, replies: [...earlier, job(command), "started", "noted"] });
    const rpc = user.rpc(flags);
    await rpc.prompt("go");
    writeFiles(user.cwd, { mine: "mine" });
    writeFiles(user.env.HOME, { signal: "" });
    return { user, rpc };
  }

  test.each(["true", "touch early"])("takes back all of a job that succeeds later, after %s", async (start) => {
    const { user, rpc } = await afterPrompt(`${start}; ${AFTER_GO}; echo new >a; rm b`);
    await jobReported(rpc);
    const { data } = await rpc.send({ type: "undo" });
    expect(data).toMatchObject({ editorText: "go", files: { kept: [] } });
    expect([user.read("a"), user.read("b"), user.has("early"), user.has("mine")]).toEqual([
      "old a",
      "old b",
      false,
      true,
    ]);
    await rpc.send({ type: "redo" });
    expect([user.read("a"), user.has("b")]).toEqual(["new\n", false]);
  });

  test("leaves what a server wrote between prompts", async () => {
    const { user, rpc } = await afterPrompt(`touch early; ${AFTER_GO}; echo upload >a; sleep 600`);
    await expect.poll(() => user.read("a")).toBe("upload\n");
    expect((await rpc.send({ type: "undo" })).data.files).toMatchObject({ restored: ["early"], kept: [] });
    expect(user.read("a")).toBe("upload\n");
  });

  test("leaves it after the session has closed", async () => {
    const { user, rpc } = await afterPrompt(`touch early; ${AFTER_GO}; echo upload >a; sleep 600`);
    await expect.poll(() => user.read("a")).toBe("upload\n");
    rpc.child.stdin.end();
    await rpc.ended;
    await user.belay("undo");
    expect([user.read("a"), user.has("early")]).toEqual(["upload\n", false]);
  });

  test("leaves it, and names it, when another job succeeds", async () => {
    const earlier = [job(`touch early; ${AFTER_GO}; echo upload >a; sleep 600`)];
    const { rpc } = await afterPrompt(`${AFTER_GO}; until grep -q upload a; do sleep 0.02; done`, { earlier });
    await jobReported(rpc);
    expect((await rpc.send({ type: "undo" })).data.files).toMatchObject({ restored: ["early"], kept: ["a"] });
  });

  test("without a journal, names what changed until a job succeeded, and takes it back if told to", async () => {
    const { user, rpc } = await afterPrompt(`${AFTER_GO}; rm b`, { flags: ["--sandbox", "off"] });
    await jobReported(rpc);
    const { data } = await rpc.send({ type: "undo", take: ["b"] });
    expect([data.files.kept, user.read("b")]).toEqual([["mine"], "old b"]);
  });

  test("without a journal, does the same for a headless run's process as it is ended", async () => {
    const tidy = job("trap 'rm a b; exit' TERM HUP; echo up; while :; do sleep 0.02; done");
    const user = await newUser({ files: FILES, replies: [tidy, "done"] });
    await user.belay("-p", "go", "--sandbox", "off");
    expect((await user.belay("undo", "--take", "b")).stdout).toMatch(/restored +b\n +kept +a/);
  });
});
