// Stream assembly, from a response's bytes to the finished reply, under any packet sizes and any damage.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { complete } from "../src/ai/stream.ts";
import { chunk, frame, modelAt, user } from "./support/wires.ts";

const [THOUGHT, TEXT, ARGUMENTS] = ["Hmm…", "Grüße, 世界 🌍", { path: "é\n.ts" }];
const json = JSON.stringify(ARGUMENTS);
const block = (index, content_block, delta) => [
  { type: "content_block_start", index, content_block },
  { type: "content_block_delta", index, delta },
  { type: "content_block_stop", index },
];
const item = (output_index, start, kind, delta, end) => [
  { type: "response.output_item.added", output_index, item: start },
  { type: `response.${kind}.delta`, output_index, delta },
  { type: "response.output_item.done", output_index, item: { ...start, ...end } },
];
const candidate = (part, finishReason) => ({ candidates: [{ content: { parts: [part] }, finishReason }] });

/** The same reply in each wire's events. */
const STREAMS = {
  "openai-completions": [
    chunk({ reasoning_content: THOUGHT }),
    chunk({ content: TEXT }),
    chunk({ tool_calls: [{ index: 0, id: "c", function: { name: "read", arguments: json } }] }, "tool_calls"),
    { choices: [], usage: { prompt_tokens: 9, completion_tokens: 4 } },
  ],
  "anthropic-messages": [
    { type: "message_start", message: { id: "m", usage: { input_tokens: 9 } } },
    ...block(0, { type: "thinking", thinking: "" }, { type: "thinking_delta", thinking: THOUGHT }),
    ...block(1, { type: "text", text: "" }, { type: "text_delta", text: TEXT }),
    ...block(2, { type: "tool_use", id: "c", name: "read" }, { type: "input_json_delta", partial_json: json }),
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 4 } },
    { type: "message_stop" },
  ],
  "openai-responses": [
    ...item(0, { type: "reasoning", id: "r" }, "reasoning_summary_text", THOUGHT, { summary: [{ text: THOUGHT }] }),
    ...item(1, { type: "message", id: "m" }, "output_text", TEXT, { content: [{ type: "output_text", text: TEXT }] }),
    ...item(2, { type: "function_call", call_id: "c", name: "read" }, "function_call_arguments", json, {
      arguments: json,
    }),
    { type: "response.completed", response: { status: "completed", usage: { input_tokens: 9, output_tokens: 4 } } },
  ],
  "google-generative-ai": [
    candidate({ text: THOUGHT, thought: true }),
    candidate({ text: TEXT }),
    candidate({ functionCall: { name: "read", args: ARGUMENTS } }, "STOP"),
  ],
};

function assemble(api, packets) {
  async function* body() {
    yield* packets;
  }
  const transport = async () => ({ status: 200, headers: { "content-type": "text/event-stream" }, body: body() });
  return complete(modelAt("http://127.0.0.1", { api }), { messages: [user("hello")] }, { apiKey: "key", transport });
}

const placesIn = (value) =>
  Object.entries(value).flatMap(([key, inner]) => [
    [value, key],
    ...(inner && typeof inner === "object" ? placesIn(inner) : []),
  ]);

describe.each(Object.entries(STREAMS))("%s", (api, stream) => {
  const bytes = Buffer.from(stream.map(frame).join(""));
  const offset = fc.noBias(fc.nat(bytes.length));

  test("where the packets end makes no difference", async () => {
    const property = fc.asyncProperty(fc.array(offset, { maxLength: 80, size: "max" }), async (cuts) => {
      const starts = [0, ...cuts.sort((a, b) => a - b)];
      const packets = starts.map((start, index) => bytes.subarray(start, starts[index + 1]));
      expect(await assemble(api, packets)).toMatchObject({
        stopReason: "toolUse",
        content: [{ thinking: THOUGHT }, { text: TEXT }, { name: "read", arguments: ARGUMENTS }],
      });
    });
    await fc.assert(property);
  });

  test("a stream that breaks off never leaves a partial call that could run", async () => {
    const property = fc.asyncProperty(offset, async (end) => {
      const { content, stopReason } = await assemble(api, [bytes.subarray(0, end)]);
      const runnable = content.filter((part) => part.type === "toolCall" && !part.argumentsError);
      expect(runnable.map((call) => call.arguments)).toEqual(stopReason === "error" ? [] : [ARGUMENTS]);
    });
    await fc.assert(property);
  });

  test("whatever the events hold, the reply is well formed", async () => {
    const change = fc.tuple(fc.noBias(fc.nat()), fc.option(fc.jsonValue({ maxDepth: 1 }), { nil: undefined }));
    const property = fc.asyncProperty(fc.array(change, { minLength: 1, maxLength: 4 }), async (changes) => {
      const events = structuredClone(stream);
      const places = events.flatMap(placesIn);
      for (const [n, value] of changes) Reflect.set(...places[n % places.length], value);
      const reply = await assemble(api, [Buffer.from(events.map(frame).join(""))]);
      expect(["stop", "length", "toolUse", "error"]).toContain(reply.stopReason);
      expect(reply.usage.totalTokens + reply.usage.cost.total).toBeGreaterThanOrEqual(0);
      for (const part of reply.content) {
        const texts = part.type === "toolCall" ? [part.id, part.name] : [part[part.type]];
        for (const text of texts) expect(text, JSON.stringify(part)).toBeTypeOf("string");
      }
    });
    await fc.assert(property, { numRuns: 500 });
  });
});
