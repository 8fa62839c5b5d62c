import { expect, test } from "vitest";
import { toGrammarSchema, toHistory, withoutOptionalNulls } from "./embedded-prompt.ts";

test("a run of calls and text becomes one item, each call with its result", () => {
  const history = toHistory("rules", [
    { role: "user", content: "go" },
    { role: "assistant", content: [{ type: "toolCall", id: "1", name: "read", arguments: { path: "a" } }] },
    { role: "toolResult", toolCallId: "1", content: [{ type: "text", text: "A" }] },
    { role: "assistant", content: [{ type: "text", text: "done" }] },
  ]);
  expect(history).toEqual([
    { type: "system", text: "rules" },
    { type: "user", text: "go" },
    { type: "model", response: [{ type: "functionCall", name: "read", params: { path: "a" }, result: "A" }, "done"] },
  ]);
});

test("an optional argument may be null in the grammar, and is absent from the call", () => {
  const item = { type: "object", required: ["a"], properties: { a: { type: "null" }, b: { type: "integer" } } };
  const schema = { type: "object", required: ["list"], properties: { list: { type: "array", items: item } } };
  expect(toGrammarSchema(schema).properties.list.items.properties).toEqual({
    a: { type: "null" },
    b: { oneOf: [{ type: "null" }, { type: "integer" }] },
  });
  expect(withoutOptionalNulls(schema, { list: [{ a: null, b: null }] })).toEqual({ list: [{ a: null }] });
});
