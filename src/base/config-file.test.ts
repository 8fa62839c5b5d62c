import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../test/support/folders.ts";
import { readConfigFile, updateConfigFile } from "./config-file.ts";

const schema = {
  type: "object",
  properties: {
    defaultModel: { type: "string" },
    mode: { type: "string", enum: ["read-only", "off"] },
    retry: { type: "object", properties: { maxRetries: { type: "integer" }, enabled: { type: "boolean" } } },
  },
};
const saved = (content) => path.join(scratchFolder({ "c.json": content }), "c.json");
const clean = { defaultModel: "é", mode: "read-only", retry: { maxRetries: 2, enabled: false } };

describe("reading", () => {
  test("only the first of very many unknown keys are named", () => {
    const keys = Object.fromEntries(Array.from({ length: 50_000 }, (_, at) => [`key${at}`, 1]));
    const { warnings } = readConfigFile(saved(JSON.stringify(keys, null, 1)), schema);
    expect(warnings).toHaveLength(21);
    expect(warnings.at(-1)).toContain("50000 unknown keys");
  });

  test.each([
    ["a byte-order mark and CRLF", `\ufeff${JSON.stringify(clean, null, 2).replaceAll("\n", "\r\n")}`],
    ["UTF-16", Buffer.from(`\ufeff${JSON.stringify(clean)}`, "utf16le")],
    ["comments and a trailing comma", `// mine\n${JSON.stringify(clean).replace(/}$/, ", /* end */ }")}`],
    ["other letter case", '{"DefaultModel":"é","MODE":"Read-Only","retry":{"max_retries":2,"enabled":false}}'],
    [
      "numbers and booleans as text",
      '{"defaultModel":"é","mode":"read-only","retry":{"maxRetries":"2","enabled":"False"}}',
    ],
  ])("a file with %s reads like a clean one", (_name, content) => {
    expect(readConfigFile(saved(content), schema)).toEqual({ value: clean, warnings: [] });
  });

  test.each([
    ['{\n"mode": "off"\n"retry": {}}', /c\.json:3: not valid JSON: a comma/],
    ['{\n"mode": "off",\n"mode": "read-only"}', /c\.json:3: "mode" is set twice/],
    ['{\n\n"retry": {\n"maxRetries": "many"}}', /c\.json:4: retry\.maxRetries must be integer/],
    ['{"mode": "on"}', /mode must be one of read-only, off/],
    ["[]", /the file must be object/],
    ["[".repeat(100_000), /nested too deeply/],
  ])("%#: what is broken or ambiguous is refused with its place", (content, message) => {
    expect(() => readConfigFile(saved(content), schema)).toThrow(message);
  });

  test("a misspelt key is kept, and gets a suggestion", () => {
    const { value, warnings } = readConfigFile(saved('{\n"defualtModel": "x"}'), schema);
    expect(value).toEqual({ defualtModel: "x" });
    expect(warnings).toEqual([expect.stringMatching(/c\.json:2: .*Did you mean "defaultModel"/)]);
  });

  test("a missing, empty or comment-only file is an empty object", () => {
    for (const file of [`${saved("")}.absent`, saved(""), saved("// later\n")])
      expect(readConfigFile(file, schema).value).toEqual({});
  });
});

describe("updating", () => {
  test("comments and other keys survive a change, an addition and a removal", async () => {
    const file = saved('{\n  // why\n  "Mode": "off", // here\n  "gone": 1,\n  // last\n  "mine": true\n}\n');
    await updateConfigFile(
      file,
      () => [
        [["mode"], "read-only"],
        [["gone"], undefined],
        [["retry", "enabled"], true],
      ],
      { anyCase: true },
    );
    expect(fs.readFileSync(file, "utf8").match(/\/\/ \w+/g)).toEqual(["// why", "// here", "// last"]);
    expect(readConfigFile(file, schema).value).toEqual({ mode: "read-only", mine: true, retry: { enabled: true } });
  });

  test("a broken file is left as it is", async () => {
    const file = saved("{ oops");
    await expect(updateConfigFile(file, () => [[["a"], 1]])).rejects.toThrow(/c\.json:1/);
    expect([fs.readFileSync(file, "utf8"), fs.readdirSync(path.dirname(file))]).toEqual(["{ oops", ["c.json"]]);
  });
});
