// Random histories, written by one wire's model and sent to another's, against the rules by which providers refuse.
import fc from "fast-check";
import { expect, test } from "vitest";
import { assistant, image, modelAt, readTool, requestFor, result, user } from "../../../test/support/wires.ts";

const MODELS = Object.entries({
  "openai-completions": "gpt-4o",
  "openai-responses": "gpt-5",
  "azure-openai-responses": "gpt-5",
  "openai-codex-responses": "gpt-5",
  "anthropic-messages": "claude-sonnet-4-5",
  "bedrock-converse-stream": "anthropic.claude-sonnet-4-5",
  "mistral-conversations": "magistral-medium",
  "google-generative-ai": "gemini-3-pro",
  "google-vertex": "gemini-3-pro",
}).map(([api, id]) => modelAt("http://127.0.0.1", { api, id, provider: `maker-${api}`, reasoning: true }));

const text = fc.constantFrom("hello", "", " \n", "half \ud83d", "世界 🎉");
const id = fc.constantFrom("a", "b", "", "call_1|fc_2", "functions.read:0", "x".repeat(300), "Ab3dEf6h9");
const input = fc.array(
  fc.oneof(
    text.map((text) => ({ type: "text", text })),
    fc.constantFrom(image, { ...image, mimeType: "image/bmp" }),
  ),
  { maxLength: 2 },
);

function repliesBy(model) {
  const mark = `signed-by-${model.api}.`;
  const signature = fc.constantFrom(
    undefined,
    "",
    mark,
    JSON.stringify({ type: "reasoning", id: "rs", encrypted_content: mark }),
  );
  const block = fc.oneof(
    fc.record({ type: fc.constant("text"), text, textSignature: signature }),
    fc.record({ type: fc.constant("thinking"), thinking: fc.constantFrom("", mark), thinkingSignature: signature }),
    fc.record({
      type: fc.constant("toolCall"),
      id,
      name: fc.constantFrom("read", "", "a.b c"),
      arguments: fc.oneof(fc.record({ path: text }), fc.constantFrom(null, "{")),
      thoughtSignature: signature,
    }),
  );
  const stopReason = fc.constantFrom("stop", "toolUse", "toolUse", "length", "error", "aborted");
  return fc
    .tuple(fc.array(block, { maxLength: 4 }), stopReason)
    .map(([content, stopReason]) => ({ ...assistant(model, ...content), stopReason }));
}

function histories(from, to) {
  const results = fc.tuple(id, input).map(([id, content]) => result(id, ...content));
  return fc.array(fc.oneof(input.map(user), repliesBy(from), repliesBy(to), results), { maxLength: 10 });
}

const ids = (list, key) => list.filter(Boolean).map((item) => item[key]);

function expectCalls(calls, idPattern) {
  expect(new Set(calls.map(([id]) => id)).size).toBe(calls.length);
  for (const [id, name, input] of calls) {
    expect(id).toMatch(idPattern);
    expect(name).toMatch(/^[\w-]{1,64}$/);
    expect(input?.constructor).toBe(Object);
  }
}

function chatRules({ messages }, idPattern = /^.{1,40}$/) {
  let waiting = [];
  for (const message of messages) {
    if (message.role === "tool") expect(message.tool_call_id).toBe(waiting.shift());
    else {
      expect(waiting).toEqual([]);
      waiting = ids(message.tool_calls ?? [], "id");
      if (message.tool_calls) expect(waiting).not.toEqual([]);
    }
    if (!message.tool_calls) expect(message.content.length).toBeGreaterThan(0);
    if (message.role !== "user") expect(JSON.stringify(message)).not.toContain("image_url");
  }
  expect(waiting).toEqual([]);
  const calls = messages.flatMap((message) => message.tool_calls ?? []);
  expectCalls(
    calls.map((made) => [made.id, made.function.name, JSON.parse(made.function.arguments)]),
    idPattern,
  );
}

function mistralRules(body) {
  chatRules(body, /^[a-zA-Z0-9]{9}$/);
  expect(ids(body.messages, "role").join(" ")).not.toMatch(/tool user|assistant assistant|assistant$/);
  expect(JSON.stringify(body)).not.toMatch(/stream_options|reasoning_content|extra_content/);
}

function responsesRules({ input, store }) {
  const calls = input.filter((item) => item.type === "function_call");
  const outputs = input.filter((item) => item.type === "function_call_output");
  expect(store).toBe(false);
  expect(ids(outputs, "call_id")).toEqual(ids(calls, "call_id"));
  expectCalls(
    calls.map((made) => [made.call_id, made.name, JSON.parse(made.arguments)]),
    /^[\w-]{1,64}$/,
  );
  input.forEach((item, at) => {
    if (item.type !== "reasoning") return;
    expect(item.encrypted_content).toBeTruthy();
    expect(input[at + 1].type).toMatch(/^(reasoning|message|function_call)$/);
  });
}

/** Anthropic's and Bedrock's turns, with each block as `{ text, call, resultOf, signature }`. */
function claudeRules(turns, thinking, maxTokens, cacheMarkers) {
  expect(ids(turns, "role").join(" ")).toMatch(/^user( assistant user)*$/);
  turns.forEach(({ blocks }, at) => {
    expect(blocks).not.toEqual([]);
    for (const { text, signature } of blocks) expect([text?.trim(), signature]).not.toContain("");
    const asked = (turns[at - 1]?.blocks ?? []).flatMap(({ call }) => (call ? [call[0]] : []));
    expect(ids(blocks.slice(0, asked.length), "resultOf")).toEqual(asked);
    expect(blocks.filter((block) => block.resultOf)).toHaveLength(asked.length);
  });
  expectCalls(
    turns.flatMap(({ blocks }) => ids(blocks, "call").filter(Boolean)),
    /^[\w-]{1,64}$/,
  );
  expect(cacheMarkers.length).toBeLessThanOrEqual(4);
  if (thinking.type !== "enabled") return;
  expect(thinking.budget_tokens).toBeLessThan(maxTokens);
  const lastPrompt = turns.findLastIndex(
    ({ role, blocks }) => role === "user" && blocks.some((block) => !block.resultOf),
  );
  if (turns[lastPrompt + 1]) expect(turns[lastPrompt + 1].blocks[0].signature).toBeTruthy();
}

function anthropicRules(body, raw) {
  const blockOf = ({ type, text, id, name, input, tool_use_id, signature }) => ({
    text,
    call: type === "tool_use" && [id, name, input],
    resultOf: tool_use_id,
    signature,
  });
  const turns = body.messages.map(({ role, content }) => ({ role, blocks: content.map(blockOf) }));
  claudeRules(turns, body.thinking, body.max_tokens, raw.match(/cache_control/g));
}

function bedrockRules(body, raw) {
  const blockOf = ({ text, toolUse, toolResult, reasoningContent }) => ({
    text,
    call: toolUse && [toolUse.toolUseId, toolUse.name, toolUse.input],
    resultOf: toolResult?.toolUseId,
    signature: reasoningContent && (reasoningContent.reasoningText.signature ?? ""),
  });
  const turns = body.messages.map(({ role, content }) => ({
    role,
    blocks: content.filter((block) => !block.cachePoint).map(blockOf),
  }));
  claudeRules(
    turns,
    body.additionalModelRequestFields.thinking,
    body.inferenceConfig.maxTokens,
    raw.match(/cachePoint/g),
  );
  if (raw.includes('"toolUse"')) expect(body.toolConfig.tools).not.toEqual([]);
}

function geminiRules({ contents }) {
  expect(ids(contents, "role").join(" ")).toMatch(/^user( user| model user)*$/);
  contents.forEach(({ parts }, at) => {
    expect(parts).not.toEqual([]);
    const calls = (contents[at - 1]?.parts ?? []).filter((part) => part.functionCall);
    const answers = calls.length > 0 ? parts : parts.filter((part) => part.functionResponse);
    const key = ({ id, name }) => `${id} ${name}`;
    expect(ids(answers, "functionResponse").map(key)).toEqual(ids(calls, "functionCall").map(key));
    if (calls.length > 0) expect(calls[0].thoughtSignature).toBeTruthy();
  });
}

const RULES = [
  [/completions/, (body) => chatRules(body)],
  [/mistral/, mistralRules],
  [/responses/, responsesRules],
  [/anthropic/, anthropicRules],
  [/bedrock/, bedrockRules],
  [/google/, geminiRules],
];

test.each(MODELS.flatMap((from) => MODELS.map((to) => [from.api, to.api, from, to])))(
  "%s to %s",
  async (_from, _to, from, to) => {
    const [, obeysRules] = RULES.find(([api]) => api.test(to.api));
    const property = fc.asyncProperty(
      histories(from, to),
      fc.boolean(),
      fc.boolean(),
      async (messages, sees, hasTools) => {
        const model = { ...to, input: sees ? ["text", "image"] : ["text"] };
        const send = (model, messages) =>
          requestFor(
            model,
            { systemPrompt: "Be brief.", messages, tools: hasTools ? [readTool] : [] },
            { reasoning: "high" },
          );
        await send(from, messages);
        const { json, raw } = await send(model, messages);
        obeysRules(json, raw);
        expect(raw).not.toMatch(/\\ud83d|bmp/);
        if (!sees) expect(raw).not.toContain(image.data);
        if (from !== to) expect(raw).not.toContain(`signed-by-${from.api}.`);
        // What was cached for these objects is what a fresh process would send.
        expect((await send(model, structuredClone(messages))).raw).toBe(raw);
      },
    );
    await fc.assert(property, { numRuns: 30 });
  },
);

test.each(MODELS)("$api: each request extends the one before", async (model) => {
  const send = async (messages) => {
    const { json } = await requestFor(model, { messages }, { cacheRetention: "none" });
    return json.messages ?? json.input ?? json.contents;
  };
  const property = fc.asyncProperty(
    histories(MODELS[0], model),
    histories(MODELS[0], model),
    async (earlier, later) => {
      const messages = [...earlier, user("go")];
      const before = await send(messages);
      const after = await send([...messages, assistant(model, { type: "text", text: "done" }), ...later]);
      expect(after.slice(0, before.length)).toEqual(before);
    },
  );
  await fc.assert(property, { numRuns: 30 });
});
