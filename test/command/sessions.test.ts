import fs from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { bash } from "../support/model-server.ts";
import { newUser, parseLines } from "../support/user.ts";

test("sessions are found by id, part of an id and name, in any folder that is chosen", async () => {
  const user = await newUser();
  await user.belay("--session-dir", "../kept", "--session-id", "nightly-7", "--name", "Nightly build", "-p", "ONE");
  await user.belay("--session-dir", "../kept", "--session-id", "nightly-7", "-p", "TWO");
  await user.belay("--session-dir", "../kept", "--session", "night", "-p", "THREE");
  expect(user.sent("user")).toEqual(["ONE", "TWO", "THREE"]);
  expect([user.sessionFiles(), fs.readdirSync(`${user.root}/kept`).length]).toEqual([[], 1]);
  expect((await user.belay("sessions", "--session-dir", "../kept", "two")).stdout).toContain("Nightly build");
});

test("killed at random moments, a session keeps what had finished and runs no call twice", async () => {
  let calls = 0;
  const user = await newUser({
    replies: [
      ({ messages }) => (JSON.stringify(messages.at(-1)).includes("FINISH") ? "done" : bash(`echo ${++calls} >> ran`)),
    ],
  });
  for (const delayMs of fc.sample(fc.nat({ max: 40 }), 8)) {
    const asked = user.model.requests.length;
    const run = user.start(["-c", "-p", "work"]);
    run.child.stdin.end();
    await expect.poll(() => user.model.requests.length, { interval: 2 }).toBeGreaterThan(asked + 1);
    await new Promise((resume) => setTimeout(resume, delayMs));
    run.child.kill("SIGKILL");
    await run.ended;
  }
  const beforeTheLastKill = user.model.requests.at(-1).messages;
  await user.belay("-c", "-p", "FINISH");
  const { messages } = user.model.requests.at(-1);
  expect(messages.slice(0, beforeTheLastKill.length)).toEqual(beforeTheLastKill);
  expect(messages.flatMap((message) => message.tool_call_id ?? [])).toEqual(
    messages.flatMap((message) => message.tool_calls ?? []).map(({ id }) => id),
  );
  const ran = user.read("ran").trim().split("\n");
  expect(new Set(ran).size).toBe(ran.length);
});

describe("compaction", () => {
  const overflow = {
    status: 400,
    error: "This model's maximum context length is 9000 tokens. However, your messages resulted in 12000 tokens.",
  };
  const filler = [bash("seq 3000"), bash("seq 3001"), bash("seq 3002")];

  test("an overflow is compacted and retried, and the stated window is learnt", async () => {
    const user = await newUser({ replies: [...filler, overflow, "recovered"] });
    const rpc = user.rpc();
    expect(await rpc.prompt("THE-TASK")).toEqual({ status: "done", answer: "recovered" });
    expect(user.sent("user")[0]).toMatch(/The summary.*THE-TASK/s);
    expect((await rpc.send({ type: "get_state" })).data.model.contextWindow).toBe(9000);
  });

  test("an output limit that does not fit the stated window is lowered", async () => {
    const user = await newUser({
      replies: [(body) => ((body.max_tokens ?? body.max_completion_tokens) > 9000 ? overflow : "fits")],
    });
    expect((await user.belay("-p", "hi")).stdout).toBe("fits\n");
  });

  test("empty summaries replace nothing, and end the run after two rounds", async () => {
    const user = await newUser({ replies: [...filler, overflow], summary: "" });
    expect(await user.run(["-p", "go"])).toMatchObject({ status: 1, stderr: expect.stringContaining("two rounds") });
    expect(parseLines(user.read(user.sessionFiles()[0])).map(({ type }) => type)).not.toContain("compaction");
  });

  test("a prompt that is too large by itself is refused, not summarised", async () => {
    const user = await newUser({ replies: [overflow] });
    const run = await user.run(["-p"], { stdin: "word ".repeat(20_000) });
    expect([run.status, run.stderr, user.model.summaries]).toEqual([1, expect.stringContaining("shorter prompt"), []]);
  });

  test("on demand, it follows the instructions", async () => {
    const user = await newUser({ replies: [...filler, "done"] });
    const rpc = user.rpc();
    await rpc.prompt("go");
    expect((await rpc.send({ type: "compact", customInstructions: "MIND-THE-NUMBERS" })).data.summary).toContain(
      "The summary.",
    );
    expect(JSON.stringify(user.model.summaries)).toContain("MIND-THE-NUMBERS");
  });
});

test("a branch that is left can be summarised and labelled", async () => {
  const user = await newUser();
  const rpc = user.rpc();
  await rpc.prompt("ONE");
  await rpc.prompt("DEAD-END");
  const targetId = (await rpc.send({ type: "get_fork_messages" })).data.messages[1].entryId;
  expect((await rpc.send({ type: "navigate_tree", targetId, summarize: true, label: "tried" })).data.editorText).toBe(
    "DEAD-END",
  );
  await rpc.prompt("OTHER");
  expect(user.sent("user")).toEqual(["ONE", expect.stringContaining("The summary."), "OTHER"]);
  expect(JSON.stringify((await rpc.send({ type: "get_tree" })).data)).toContain('"label":"tried"');
});
