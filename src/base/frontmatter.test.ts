import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { parseFrontmatter } from "./frontmatter.ts";
import { textFields } from "./frontmatter-text.ts";

test("valid YAML keeps its types", () => {
  expect(parseFrontmatter("\ufeff---\r\nn: 1\r\ntools: [a, b]\r\nmeta:\r\n  on: true\r\n---\r\n\r\nBody\r\n")).toEqual({
    frontmatter: { n: 1, tools: ["a", "b"], meta: { on: true } },
    body: "Body",
  });
});

test("what YAML refuses is read as text", () => {
  expect(parseFrontmatter("---\nname: a\ndescription: Use when: asked\n---\nBody").frontmatter).toEqual({
    name: "a",
    description: "Use when: asked",
  });
});

test.each(["Plain\n---\ntext", "---\nnever closed", "---\nA rule, not a field.\n---\nMore"])(
  "%j is all body",
  (body) => {
    expect(parseFrontmatter(body)).toEqual({ frontmatter: {}, body });
  },
);

test.each([
  ["d: Fix issue #12 first", "Fix issue #12 first"],
  ["d: true # why", "true"],
  ['d: "a: \\"b\\"" # why', 'a: "b"'],
  ["d: 'it''s'", "it's"],
  ['d: "Quoted" and not', '"Quoted" and not'],
  ['d: "C:\\dir"', "C:\\dir"],
  ["d: [file] [line]", "[file] [line]"],
  ["d: >-\n  one\n  two: 2\ne: x", "one two: 2"],
  ["d: |\n  one\n  two\n# note", "one\ntwo"],
  ["d:\n\tone\n\ttwo", "one two"],
  ["  e: x\n  d : indented", "indented"],
  ["e:\n  d: nested\nd:top", "top"],
])("the field in %j", (header, text) => {
  expect(textFields(header).get("d")).toBe(text);
});

test("text that a YAML library wrote reads back", () => {
  const word = fc.stringMatching(/^[!-~]{1,12}$/);
  fc.assert(
    fc.property(fc.array(word, { minLength: 1, maxLength: 30, size: "max" }), (words) => {
      const d = words.join(" ");
      expect(textFields(stringify({ d, e: 1 })).get("d")).toBe(d);
    }),
    { seed: 1, numRuns: 500 },
  );
});
