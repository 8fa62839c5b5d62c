import { expect, test } from "vitest";
import { bash } from "../support/model-server.ts";
import { newUser } from "../support/user.ts";

const SCHEMA = { type: "object", properties: { count: { type: "integer" } }, required: ["count"] };

async function answer(replies, schema = SCHEMA, flags = []) {
  const user = await newUser({ replies, files: { "schema.json": schema } });
  return { user, ...(await user.run(["-p", "--output-schema", "schema.json", ...flags, "count them"])) };
}

test.each([
  ['{\n  "count": 3,\n  "note": "a  \\" b"\n}', '{"count":3,"note":"a  \\" b"}'],
  ['Here it is:\n```json\n{"count": 3}\n```\nAnything else?', '{"count":3}'],
  ['{"count": 12345678901234567891}', '{"count":12345678901234567891}'],
])("prints exactly the value of %j", async (reply, json) => {
  const { user, ...run } = await answer([reply]);
  expect(run).toMatchObject({ status: 0, stdout: `${json}\n` });
  expect(user.sent("system")[0]).toContain(JSON.stringify(SCHEMA));
});

test("says what is wrong, and takes a corrected answer", async () => {
  const { user, stdout } = await answer(["There are three.", '{"count":"3"}', '{"count":3}']);
  expect(stdout).toBe('{"count":3}\n');
  expect(user.sent("user").slice(1)).toEqual([
    expect.stringContaining("not one JSON value"),
    expect.stringContaining("count must be integer"),
  ]);
});

test("fails after three misses, with nothing on stdout", async () => {
  const { user, ...run } = await answer(['{"count":1} {"count":2}']);
  expect(run).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("None of 3 answers") });
  expect(user.model.requests).toHaveLength(3);
});

test("a limit that comes before a fitting answer prints nothing", async () => {
  expect(await answer(["three"], SCHEMA, ["--max-turns", "1"])).toMatchObject({ status: 3, stdout: "" });
});

test("a value that is too deep to check does not pass", async () => {
  const reply = { text: `${"[".repeat(50_000)}1${"]".repeat(50_000)}`, pieceLength: 50_000 };
  expect(await answer([reply], { type: "array", items: { $ref: "#" } })).toMatchObject({ status: 1, stdout: "" });
});

test("works with --until, whose rounds cost no chances", async () => {
  const replies = ["a", "b", "c", bash("touch fixed"), '{"count":0}'];
  expect(await answer(replies, SCHEMA, ["--until", "test -f fixed"])).toMatchObject({
    status: 0,
    stdout: '{"count":0}\n',
  });
});

test("reads the schema as people save it, whatever its root", async () => {
  const text =
    '\ufeff{\r\n  // A verdict\r\n  "$ref": "#/$defs/verdict",\r\n  "$defs": {"verdict": {"enum": [false, null],},},\r\n}';
  for (const schema of [text, Buffer.from(text, "utf16le")]) {
    expect(await answer(["true", "null"], schema)).toMatchObject({ status: 0, stdout: "null\n" });
  }
});

test.each([
  ["", 'no "type"'],
  [{ count: 3 }, 'no "type"'],
  ['{"type": "object"', "schema.json:1"],
  [{ properties: { a: { type: "strnig" } } }, "properties.a.type must be one of"],
  [{ type: "string", pattern: "(" }, "pattern"],
  [{ items: { $ref: "#/$defs/gone" } }, "leads to nothing"],
  [{ $ref: "other.json" }, "leads to nothing"],
])("refuses the schema %j before any request", async (schema, message) => {
  const { user, ...run } = await answer(["{}"], schema);
  expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  expect(user.model.requests).toEqual([]);
});

test("refuses a schema file that is not there", async () => {
  const run = await (await newUser()).run(["-p", "--output-schema", "gone.json", "go"]);
  expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining("there is no file") });
});
