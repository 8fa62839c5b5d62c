import { expect, test } from "vitest";
import { assistant, call, image, modelAt, result, user } from "../../test/support/wires.ts";
import { textOf, toolCallsOf } from "./messages.ts";
import { repairHistory } from "./repair.ts";

const model = modelAt("");
const outline = (messages, target = model) =>
  repairHistory(messages, target).map((message) => `${message.role}: ${textOf(message.content)}`);

test("failed and aborted replies leave no trace", () => {
  const failed = ["error", "aborted"].map((stopReason) => ({ ...assistant(model, call("a")), stopReason }));
  expect(outline([user("go"), ...failed, result("a", "aborted")])).toEqual(["user: go"]);
});

test("results follow their calls in order; missing ones are made up and orphans dropped", () => {
  const reply = assistant(model, call("a"), call("b"), call("c"));
  expect(
    outline([user("go"), reply, result("c", "C"), user("wait"), result("z", "Z"), result("a", "A")]).slice(2),
  ).toEqual([
    "toolResult: A",
    expect.stringMatching(/^toolResult: .*interrupted.*unknown/),
    "toolResult: C",
    "user: wait",
  ]);
});

test("repeated and illegal ids are replaced, and keep their results", () => {
  const first = [assistant(model, call("a|b"), call("a|b")), result("a|b", "1"), result("a|b", "2")];
  const repaired = repairHistory([user("go"), ...first, assistant(model, call("a|b")), result("a|b", "3")], model);
  const ids = repaired.flatMap((message) =>
    message.role === "assistant" ? toolCallsOf(message).map(({ id }) => id) : [],
  );
  expect(new Set(ids.filter((id) => /^\w+$/.test(id))).size).toBe(3);
  expect(ids.map((id) => textOf(repaired.find((message) => message.toolCallId === id).content))).toEqual([
    "1",
    "2",
    "3",
  ]);
});

test("thinking and signatures go only to the model that wrote them", () => {
  const thought = { type: "thinking", thinking: "secret", thinkingSignature: "secret" };
  const messages = [user("go"), assistant(model, thought, { ...call("a"), thoughtSignature: "secret" })];
  const count = (target) => JSON.stringify(repairHistory(messages, target)).split("secret").length - 1;
  expect([count(model), count({ ...model, id: "other" }), count(model)]).toEqual([3, 0, 3]);
});

test("a model without vision is told of an image", () => {
  expect(outline([user([image])], { ...model, input: ["text"] })).toEqual([
    expect.stringContaining("cannot see images"),
  ]);
});

test("half surrogates are replaced, and text that spells one is not", () => {
  const reply = assistant(model, { ...call("a"), arguments: { "\ud83d": ["\\\ud83d", "\\ud83d", "🎉"] } });
  expect(repairHistory([user("go"), reply], model)[1].content[0].arguments).toEqual({
    "\ufffd": ["\\\ufffd", "\\ud83d", "🎉"],
  });
});

test("malformed messages are read as far as they go, and what is stored is not changed", () => {
  const messages = [
    null,
    3,
    {},
    user(null),
    user([null, "bare", { type: "text" }]),
    { role: "assistant", content: "hi" },
    user(" "),
  ];
  const before = structuredClone(messages);
  expect(outline(messages)).toEqual(["user: bare", "assistant: hi", "user: Continue."]);
  expect(messages).toEqual(before);
});
