import { expect, test } from "vitest";
import { COMMANDS } from "../../src/protocol/commands.ts";
import { bash, call } from "../support/model-server.ts";
import { newUser } from "../support/user.ts";

test("each of pi's 33 commands succeeds", async () => {
  const user = await newUser({ model: { reasoning: true }, replies: [bash("seq 3000"), bash("seq 3001"), "done"] });
  const rpc = user.rpc();
  const used = new Set();
  const send = async (type, fields) => {
    used.add(type);
    const response = await rpc.send({ type, ...fields });
    expect(response).toMatchObject({ command: type, success: true });
    return response.data;
  };

  expect(await send("prompt", { message: "go" })).toEqual({ disposition: "started" });
  await rpc.send({ type: "wait" });
  await send("steer", { message: "a" });
  await send("follow_up", { message: "b" });
  expect(await send("clear_queue")).toEqual({ steering: ["a"], followUp: ["b"] });
  for (const type of ["abort", "abort_retry", "abort_bash"]) await send(type);

  await send("set_thinking_level", { level: "low" });
  expect(await send("cycle_thinking_level")).toEqual({ level: "medium" });
  expect((await send("get_available_thinking_levels")).levels).toContain("high");
  expect((await send("get_available_models")).models.map(({ id }) => id)).toEqual(["first", "second"]);
  expect(await send("cycle_model")).toMatchObject({ model: { id: "second" }, thinkingLevel: "off" });
  expect((await send("set_model", { provider: "test", modelId: "first" })).id).toBe("first");
  for (const type of ["set_steering_mode", "set_follow_up_mode"]) await send(type, { mode: "all" });
  for (const type of ["set_auto_compaction", "set_auto_retry"]) await send(type, { enabled: false });
  await send("set_session_name", { name: "Mine" });
  const state = await send("get_state");
  expect(state).toMatchObject({
    sessionName: "Mine",
    thinkingLevel: "medium",
    steeringMode: "all",
    followUpMode: "all",
    autoCompactionEnabled: false,
  });

  expect(await send("bash", { command: "echo hi; exit 3" })).toMatchObject({
    output: expect.stringContaining("hi"),
    exitCode: 3,
  });
  expect((await send("get_messages")).messages.at(-1).role).toBe("bashExecution");
  expect(await send("get_last_assistant_text")).toEqual({ text: "done" });
  expect(await send("get_session_stats")).toMatchObject({ toolCalls: 2, tokens: { input: 300 } });
  expect((await send("get_commands")).commands).toBeInstanceOf(Array);
  const { entries, leafId } = await send("get_entries");
  expect((await send("get_entries", { since: entries.at(-2).id })).entries).toEqual(entries.slice(-1));
  expect((await send("get_tree")).leafId).toBe(leafId);
  expect(user.read((await send("export_html")).path)).toContain("seq 3000");

  const [{ entryId }] = (await send("get_fork_messages")).messages;
  await send("clone");
  expect((await send("compact")).summary).toContain("The summary.");
  expect((await send("fork", { entryId })).text).toBe("go");
  await send("new_session");
  await send("switch_session", { sessionPath: state.sessionFile });
  expect((await send("get_state")).sessionId).toBe(state.sessionId);
  expect([...used].sort()).toEqual(Object.keys(COMMANDS).slice(0, 33).sort());
});

test("a bad line gets an error that says why, and the process goes on", async () => {
  const rpc = (await newUser()).rpc();
  rpc.child.stdin.write("{oops\r\n\n[]\n");
  expect((await rpc.send({ type: "get_stat" })).error).toContain('Did you mean "get_state"');
  expect((await rpc.send({ type: "set_thinking_level", level: "loud" })).error).toContain("level must be one of off");
  expect((await rpc.send({ type: "switch_session", sessionPath: "absent.jsonl" })).error).toContain(
    "There is no session",
  );
  expect(rpc.records().filter(({ command }) => command === "parse")).toHaveLength(2);
  rpc.child.stdin.end();
  expect((await rpc.ended).status).toBe(0);
});

test("a prompt during a run must say how to wait", async () => {
  const user = await newUser({ replies: [{ text: "…", hang: true }, "done"] });
  const rpc = user.rpc();
  await rpc.send({ type: "prompt", message: "ONE" });
  await rpc.next(({ type }) => type === "message_update");
  expect((await rpc.send({ type: "prompt", message: "TWO" })).error).toContain("streamingBehavior");
  expect((await rpc.send({ type: "prompt", message: "TWO", streamingBehavior: "followUp" })).data.disposition).toBe(
    "queued",
  );
  await rpc.send({ type: "abort" });
  await rpc.send({ type: "wait" });
  expect(user.sent("user").join()).toMatch(/ONE.*TWO/s);
});

test("a reader that stops holds the run up, and then misses nothing", async () => {
  const turns = Array.from({ length: 60 }, () => call("read", { path: "big" }));
  const user = await newUser({ files: { big: "a line\n".repeat(1000) }, replies: [...turns, "done"] });
  const rpc = user.rpc();
  rpc.child.stdout.pause();
  rpc.write({ type: "prompt", message: "go" });
  await expect.poll(() => user.model.requests.length).toBeGreaterThan(0);
  await new Promise((resume) => setTimeout(resume, 1500));
  expect(user.model.requests.length).toBeLessThan(turns.length);
  rpc.child.stdout.resume();
  await expect.poll(() => rpc.stdout.includes('"agent_settled"')).toBe(true);
  expect(rpc.records().filter(({ type }) => type === "tool_execution_end")).toHaveLength(turns.length);
});
