// The files, replies and sessions that the cases work on.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { MODEL_ID, type World } from "./world.ts";

/** Joins numbered parts until they reach `length`. */
function fill(length: number, part: (index: number) => string): string {
  let whole = "";
  for (let index = 0; whole.length < length; index++) whole += part(index);
  return whole;
}

export function code(length: number): string {
  return fill(length, (n) => `export const rate${n} = (amount: number) => round(amount * ${n}, "half-even");\n`);
}

export function markdown(length: number): string {
  const prose =
    "The ledger **rounds once**, in `settle`, so a total never depends on the order of its lines, " +
    "however many currencies an invoice mixes and whichever of them was entered first.";
  const list = "1. Sum the lines.\n2. Round the *sum*.";
  return fill(length, (n) => `### Step ${n}\n\n${prose}\n\n${list}\n\n\`\`\`ts\n${code(250)}\`\`\`\n\n`);
}

export interface SessionShape {
  /** Each is four messages: a question, a call, its result and an answer. */
  exchanges: number;
  resultLength: number;
  compactEvery?: number;
}

export const answerOf = (exchange: number): string => `Ledger ${exchange} balances.`;

/** Writes a session as pi would, so with none of the fields that help Belay resume. */
export function writeSession(world: World, file: string, shape: SessionShape, lastWords = ""): void {
  const { exchanges, resultLength, compactEvery = Number.POSITIVE_INFINITY } = shape;
  const now = new Date();
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const descriptor = fs.openSync(file, "w");
  const put = (record: object): number => fs.writeSync(descriptor, `${JSON.stringify(record)}\n`);
  let count = 0;
  let parentId: string | null = null;
  function append(type: string, fields: object): string {
    const id = (++count).toString(16).padStart(8, "0");
    put({ type, id, parentId, timestamp: now, ...fields });
    parentId = id;
    return id;
  }
  const say = (role: string, part: object, fields: object = {}): string =>
    append("message", { message: { role, content: [part], ...fields, timestamp: now.getTime() } });
  const text = (words: string): object => ({ type: "text", text: words });
  const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const usage = { ...none, input: 1000, totalTokens: 1000, cost: { ...none, total: 0 } };
  const origin = { api: "openai-completions", provider: "bench", model: MODEL_ID, usage };
  const result = text(code(resultLength));

  put({ type: "session", version: 3, id: randomUUID(), timestamp: now, cwd: world.cwd });
  append("model_change", { provider: "bench", modelId: MODEL_ID });
  append("thinking_level_change", { thinkingLevel: "off" });
  for (let n = 1; n <= exchanges; n++) {
    const question = say("user", text(`Check ledger ${n}.`));
    const toolCall = { type: "toolCall", id: `read_${n}`, name: "read", arguments: { path: `ledger${n}.ts` } };
    say("assistant", toolCall, { ...origin, stopReason: "toolUse" });
    say("toolResult", result, { toolCallId: toolCall.id, toolName: "read", isError: false });
    say("assistant", text(answerOf(n) + (n === exchanges ? lastWords : "")), { ...origin, stopReason: "stop" });
    if (n % compactEvery === 0)
      append("compaction", { summary: "The ledgers so far balance.", firstKeptEntryId: question, tokensBefore: 1000 });
  }
  fs.closeSync(descriptor);
}

/** Writes `count` source files of about 1 KB, twenty to a folder. */
export function writeRepository(world: World, count: number): void {
  const content = code(1000);
  for (let n = 0; n < count; n++) {
    const folder = `${world.cwd}/packages/p${Math.floor(n / 1000)}/src/m${Math.floor(n / 20)}`;
    if (n % 20 === 0) fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(`${folder}/file${n}.ts`, `// ${n}\n${content}`);
  }
}
