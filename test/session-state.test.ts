import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { createAgentSession, scriptedModel, textResult } from "../src/index.ts";
import { reduce } from "../src/protocol/reducer.ts";
import { scratchFolder } from "./support/folders.ts";

const reply = fc.constantFrom(
  { text: "an answer ".repeat(50), thinking: "hm", usage: { input: 10, output: 5 } },
  { calls: [{ name: "slow" }, { name: "absent" }] },
  { calls: [{ name: "write", arguments: { path: "f", content: "x" } }] },
  { text: "half", failure: { kind: "transient", message: "Down." } },
  { failure: { kind: "overflow", message: "Too long." } },
);

const command = fc.constantFrom(
  { type: "prompt", message: "go ".repeat(100), streamingBehavior: "steer" },
  { type: "prompt", message: "again", streamingBehavior: "followUp" },
  ...["abort", "clear_queue", "compact", "undo", "redo", "new_session", "clone", "wait", "cycle_thinking_level"].map(
    (type) => ({ type }),
  ),
  { type: "set_session_name", name: "named" },
  { type: "set_steering_mode", mode: "all" },
);

const slow = {
  name: "slow",
  description: "Takes a moment",
  parameters: { type: "object" },
  async execute(_id, _args, _signal, onUpdate) {
    onUpdate(textResult("working"));
    await new Promise(setImmediate);
    return textResult("worked");
  },
};

const asJson = (value) => JSON.parse(JSON.stringify(value));

test("a snapshot from any moment, with its later events, equals every later snapshot", async () => {
  const root = scratchFolder({ "project/.keep": "" });
  const steps = fc.array(fc.tuple(command, fc.nat({ max: 4 })), { minLength: 4, maxLength: 14 });
  await fc.assert(
    fc.asyncProperty(fc.array(reply, { minLength: 12, maxLength: 20 }), steps, async (replies, commands) => {
      const { session } = await createAgentSession({
        ...scriptedModel(replies, { reasoning: true, cost: { input: 1, output: 2, cacheRead: 0, cacheWrite: 0 } }),
        cwd: path.join(root, "project"),
        agentDir: path.join(root, "agent"),
        customTools: [slow],
        settings: { retry: { baseDelayMs: 1 } },
      });
      const watches = [];
      const watch = async () => {
        const { snapshot, seq, events } = await session.watch();
        const seen = { snapshot: asJson(snapshot), seq, events: [] };
        watches.push(seen);
        seen.ended = (async () => {
          for await (const numbered of events) seen.events.push(asJson(numbered));
        })();
      };
      for (const [next, ticks] of commands) {
        await watch();
        await session.send(next).catch((error) => expect(error.name).toBe("UserError"));
        for (let tick = 0; tick < ticks; tick++) await new Promise(setImmediate);
      }
      await session.send({ type: "wait" });
      await watch();
      await session.close();

      for (const [index, { snapshot, seq, events, ended }] of watches.entries()) {
        await ended;
        expect(events.map((event) => event.seq)).toEqual(events.map((_, offset) => seq + 1 + offset));
        for (const later of watches.slice(index)) {
          const folded = events.slice(0, later.seq - seq).reduce((state, { event }) => reduce(state, event), snapshot);
          expect(asJson(folded)).toEqual(later.snapshot);
        }
      }
    }),
    { numRuns: 40 },
  );
});
