import { describe, expect, test } from "vitest";
import { Agent, textResult } from "../src/agent/index.ts";
import { scriptedModel, textOf } from "../src/ai/index.ts";
import { deferred } from "../src/base/sleep.ts";

const tool = (name, execute, more) => ({ name, description: name, parameters: { type: "object" }, execute, ...more });
const calls = (...names) => ({ calls: names.map((name) => ({ name })) });
const resultsOf = (agent) =>
  agent.state.messages.filter(({ role }) => role === "toolResult").map(({ content }) => textOf(content));

function agentWith(replies, options) {
  const scripted = scriptedModel(replies);
  const agent = new Agent({ ...scripted, retry: { enabled: true, maxRetries: 2, baseDelayMs: 1 }, ...options });
  const events = [];
  agent.subscribe((event) => events.push(event));
  return {
    agent,
    events,
    requests: scripted.requests,
    types: () => events.map(({ type }) => type).filter((type) => !type.startsWith("message")),
  };
}

describe("tool calls", () => {
  test("parallel calls overlap, a sequential one waits for them, and each result is stored as it comes", async () => {
    const { promise: released, resolve: release } = deferred();
    const tools = [
      tool("waits", () => released.then(() => textResult("waits"))),
      tool("quick", async () => textResult("quick")),
      tool("writes", async () => textResult("writes"), { executionMode: "sequential" }),
    ];
    const { agent, events } = agentWith([calls("waits", "quick", "writes"), "done"], { tools });
    agent.subscribe((event) => event.type === "message_end" && event.message.toolName === "quick" && release());
    await agent.prompt("go");
    expect(resultsOf(agent)).toEqual(["quick", "waits", "writes"]);
    expect(events.find(({ type }) => type === "turn_end").toolResults.map(({ toolName }) => toolName)).toEqual([
      "waits",
      "quick",
      "writes",
    ]);
  });

  test.each([
    [{ count: "3", names: "a", loud: "TRUE", note: null }],
    [{ Count: 3, names: '["a"]', loud: true }],
    [{ arguments: { count: 3, names: ["a"], loud: true } }],
  ])("the arguments %j are understood", async (args) => {
    const properties = {
      count: { type: "integer" },
      names: { type: "array", items: { type: "string" } },
      loud: { type: "boolean" },
      note: { type: "string" },
    };
    const echo = tool("echo", async (_id, given) => textResult(JSON.stringify(given)), {
      parameters: { type: "object", properties, required: ["count"] },
    });
    const { agent } = agentWith([{ calls: [{ name: "echo", arguments: args }] }, "done"], { tools: [echo] });
    await agent.prompt("go");
    expect(JSON.parse(resultsOf(agent)[0])).toEqual({ count: 3, names: ["a"], loud: true });
  });

  test.each([
    ["half of its arguments", { calls: [{ name: "t", arguments: '{"a":' }] }, /not one complete JSON/],
    ["a reply cut off at the limit", { ...calls("t"), stopReason: "length" }, /output limit/],
    ["a misspelt name", calls("tt"), /Did you mean "t"/],
  ])("a call with %s gets a result and does not run", async (_name, reply, message) => {
    const { agent } = agentWith([reply, "done"], { tools: [tool("t", async () => textResult("RAN"))] });
    await agent.prompt("go");
    expect(resultsOf(agent)).toEqual([expect.stringMatching(message)]);
  });

  test.each(["T", "functions.t", "t<|channel|>commentary"])("the name %s is understood", async (name) => {
    const { agent } = agentWith([calls(name), "done"], { tools: [tool("t", async () => textResult("RAN"))] });
    await agent.prompt("go");
    expect(resultsOf(agent)).toEqual(["RAN"]);
  });

  test("after an abort every call has a result, and none starts", async () => {
    const stops = tool("stops", async () => agent.abort() ?? textResult("stopped"), { executionMode: "sequential" });
    const { agent, requests } = agentWith([calls("stops", "stops")], { tools: [stops] });
    await agent.prompt("go");
    expect([resultsOf(agent), requests.length]).toEqual([["stopped", expect.stringContaining("Not run")], 1]);
  });

  test("a result can end the run", async () => {
    const { agent, requests } = agentWith([calls("last")], {
      tools: [tool("last", async () => ({ ...textResult("ok"), terminate: true }))],
    });
    expect([(await agent.prompt("go")).stopReason, requests.length]).toEqual(["toolUse", 1]);
  });
});

test("steering enters after the tools, a follow-up after the answer, and the queues are bounded", async () => {
  const { agent, requests } = agentWith([calls("t"), "one", "two"], {
    tools: [tool("t", async () => textResult("ok"))],
  });
  agent.followUp("LATER");
  agent.steer("NOW");
  await agent.prompt("go");
  expect(requests.map(({ context }) => textOf(context.messages.at(-1).content))).toEqual(["go", "NOW", "LATER"]);
  expect(() => Array.from({ length: 1001 }, () => agent.steer("x"))).toThrow(/already queued/);
});

test("custom messages, the context hook and the turn hook shape each request", async () => {
  const { agent, requests } = agentWith(["one", "two"], {
    transformContext: (messages) => messages.slice(0, 1),
    convertToLlm: (messages) => messages.map(({ text }) => ({ role: "user", content: text, timestamp: 0 })),
    prepareNextTurn(_turn, state) {
      state.systemPrompt += "+";
      return state.systemPrompt === "+" ? "continue" : undefined;
    },
  });
  await agent.prompt({ role: "memo", text: "MEMO" });
  expect(requests.map(({ context }) => [context.systemPrompt, context.messages.map(({ content }) => content)])).toEqual(
    [
      ["", ["MEMO"]],
      ["+", ["MEMO"]],
    ],
  );
});

describe("failures", () => {
  const down = { failure: { kind: "transient", message: "Down." } };
  const attempt = ["agent_start", "turn_start", "turn_end", "agent_end"];

  test("a passing one is retried", async () => {
    const { agent, types } = agentWith([down, "up"]);
    expect(textOf((await agent.prompt("go")).content)).toBe("up");
    expect(types()).toEqual([
      ...attempt,
      "auto_retry_start",
      "agent_start",
      "turn_start",
      "auto_retry_end",
      "turn_end",
      "agent_end",
    ]);
  });

  test("retries run out, and a lasting failure gets none", async () => {
    const { agent, events, requests } = agentWith([down, down, down, { failure: { kind: "auth", message: "No." } }]);
    await agent.prompt("go");
    expect(events.find(({ type }) => type === "auto_retry_end")).toMatchObject({
      success: false,
      attempt: 2,
      finalError: "Down.",
    });
    expect([(await agent.prompt("again")).errorMessage, requests.length]).toEqual(["No.", 4]);
  });
});
