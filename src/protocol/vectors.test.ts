import fs from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { concatBytes } from "../base/bytes.ts";
import { problemsOf } from "../base/schema.ts";
import { encodeFrame, FrameReader } from "./frames.ts";
import { reduce } from "./reducer.ts";
import { protocolSchema } from "./schema.ts";
import { ProtocolError } from "./wire.ts";

const vectors = (name) => JSON.parse(fs.readFileSync(`test/vectors/${name}.json`, "utf8"));
const bytesOf = (hex) => Buffer.from(hex, "hex");
const { $defs } = protocolSchema();
const problemsAs = (definition, value) => problemsOf({ $defs, $ref: `#/$defs/${definition}` }, value);

function readAll(chunks) {
  const reader = new FrameReader();
  return chunks.flatMap((chunk) => [...reader.read(chunk)]);
}

function cutAt(bytes, places) {
  const cuts = [0, ...places.map((place) => place % (bytes.length + 1)).sort((a, b) => a - b)];
  return cuts.map((start, index) => bytes.subarray(start, cuts[index + 1]));
}

describe.each(["json", "cbor"])("frames in %s", (encoding) => {
  test.each(vectors("frames").cases)("$name", ({ message, [encoding]: hex }) => {
    expect(readAll([...bytesOf(hex)].map((byte) => Uint8Array.of(byte)))).toEqual([{ encoding, message }]);
    expect(Buffer.from(encodeFrame(message, encoding)).toString("hex")).toBe(hex);
    expect(problemsOf(protocolSchema(), message)).toEqual([]);
  });

  test("any messages come back, however the stream is cut", () => {
    const messages = fc.array(fc.dictionary(fc.string(), fc.jsonValue()), { maxLength: 4 });
    const property = fc.property(messages, fc.array(fc.nat()), (sent, places) => {
      const stream = concatBytes(sent.map((message) => encodeFrame(message, encoding)));
      const read = readAll(cutAt(stream, places)).map(({ message }) => message);
      expect(read).toEqual(JSON.parse(JSON.stringify(sent)));
    });
    fc.assert(property, { seed: 9, numRuns: 500 });
  });

  test("a damaged frame is read or refused, and nothing else", () => {
    const frames = fc.constantFrom(...vectors("frames").cases.map((each) => each[encoding]));
    const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 5 });
    const property = fc.property(frames, damage, fc.uint8Array(), (hex, changes, noise) => {
      const bytes = bytesOf(hex);
      for (const [place, byte] of changes) bytes[place % bytes.length] = byte;
      try {
        for (const { message } of readAll([bytes, noise])) expect(JSON.stringify(message)).toMatch(/^\{/);
      } catch (error) {
        expect(error).toBeInstanceOf(ProtocolError);
      }
    });
    fc.assert(property, { seed: 9, numRuns: 5000 });
  });
});

test.each(vectors("bad-frames").cases)("refuses $name", ({ bytes, error }) => {
  expect(() => readAll([bytesOf(bytes)])).toThrow(expect.objectContaining({ code: error }));
});

test("a key named __proto__ stays a key", () => {
  const message = JSON.parse('{"__proto__":{"type":"bye"}}');
  for (const encoding of ["json", "cbor"])
    expect(readAll([encodeFrame(message, encoding)])[0].message.type).toBe(undefined);
});

test.each(vectors("reducer").cases)("reducer: $name", ({ events, changed }) => {
  const { initial } = vectors("reducer");
  const state = JSON.parse(JSON.stringify(events.reduce(reduce, initial)));
  expect(state).toEqual({ ...initial, ...changed });
  expect([...events.flatMap((event) => problemsAs("Event", event)), ...problemsAs("State", state)]).toEqual([]);
});

test("the schema refuses a field that it does not name", () => {
  const request = (command) => ({ type: "command", id: 1, lease: "a", command });
  expect(problemsAs("ClientMessage", request({ type: "prompt", message: "hi" }))).toEqual([]);
  expect(problemsAs("ClientMessage", request({ type: "prompt", message: "hi", colour: "red" }))).not.toEqual([]);
  expect(problemsAs("Event", { type: "facts_changed", facts: { phase: "napping" } })).not.toEqual([]);
});
