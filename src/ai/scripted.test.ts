import { expect, test } from "vitest";
import { user } from "../../test/support/wires.ts";
import { scriptedModel } from "./scripted.ts";
import { resultOf } from "./stream.ts";
import { addUsage } from "./usage.ts";

test("plays its replies in order, records the requests, and fails when it has no more", async () => {
  const { model, stream, requests } = scriptedModel([
    { calls: [{ name: "read" }] },
    ({ context }) => `${context.messages.length} seen`,
  ]);
  const messages = [user("go")];
  for (let turn = 0; turn < 3; turn++) messages.push(await resultOf(stream(model, { messages })));
  expect(messages.slice(1).map(({ stopReason }) => stopReason)).toEqual(["toolUse", "stop", "error"]);
  expect(messages[2].content).toEqual([{ type: "text", text: "2 seen" }]);
  expect(requests.map(({ context }) => context.messages.length)).toEqual([1, 2, 3]);
});

test("a hanging reply ends when it is aborted", async () => {
  const { model, stream } = scriptedModel([{ text: "so far", hang: true }]);
  const reply = await resultOf(stream(model, { messages: [] }, { signal: AbortSignal.timeout(10) }));
  expect(reply).toMatchObject({ stopReason: "aborted", content: [{ text: "so far" }] });
});

test("usage is priced, long cache writes at twice the input price, and adds up", async () => {
  const cost = { input: 3, output: 15, cacheRead: 0, cacheWrite: 4 };
  const { model, stream } = scriptedModel([{ usage: { output: 1e6, cacheWrite: 2e6, cacheWrite1h: 1e6 } }], { cost });
  const { usage } = await resultOf(stream(model, { messages: [] }));
  expect(addUsage(usage, usage)).toMatchObject({
    totalTokens: 6e6,
    cacheWrite1h: 2e6,
    cost: { cacheWrite: 20, total: 50 },
  });
});
