import fc from "fast-check";
import { expect, test } from "vitest";
import { stripTerminalSequences } from "../ansi.ts";
import { setTheme, theme } from "../theme/current.ts";
import { builtInTheme } from "../theme/theme.ts";
import { visibleWidth } from "../width.ts";
import { Markdown } from "./markdown.ts";
import { MarkdownStream } from "./stream.ts";
import { getMarkdownTheme } from "./theme.ts";

setTheme(builtInTheme("dark", "truecolor"));

const styled = (text, width = 40) => new Markdown(text, 0, 0, getMarkdownTheme()).render(width);
const drawn = (text, width = 40) => styled(text, width).map((line) => stripTerminalSequences(line).trimEnd());

const LINES = [
  "",
  "",
  "# Title",
  "plain words that wrap around",
  "**bold",
  "still** `code`",
  "- item",
  "  - inner",
  "1. one",
  "   more",
  "> quote",
  "> - both",
  "```ts",
  "  ```",
  "```",
  "/* open",
  "shut */ let a = 1;",
  "| a | 漢字 |",
  "|--|--:|",
  "---",
  "    indented",
  "\x1b]2;x\x07[a](http://b.c)\r",
  "-",
];
const document = fc.array(fc.constantFrom(...LINES), { maxLength: 60, size: "max" }).map((lines) => lines.join("\n"));

test("however the text is split, the streamed lines are those of a whole render, and they fit", () => {
  fc.assert(
    fc.property(document, fc.integer({ min: 1, max: 30 }), fc.integer({ min: 4, max: 50 }), (text, size, width) => {
      const stream = new MarkdownStream(getMarkdownTheme());
      const lines = [];
      for (let at = 0; at < text.length; at += size) {
        stream.append(text.slice(at, at + size));
        if (at % 3 > 0) lines.push(...stream.take(width));
        stream.render(width);
      }
      stream.end();
      lines.push(...stream.take(width));
      expect(lines).toEqual(styled(text, width));
      expect(lines.filter((line) => visibleWidth(line) > width)).toEqual([]);
      expect(stream.render(width)).toEqual([]);
    }),
  );
});

test.each([
  ["code block", "```ts\n", "const a = 1;\n"],
  ["list", "", "- item\n"],
  ["quote", "", "> words\n"],
  ["code block in a list", "- item\n  ```\n", "  code\n"],
])("a long %s is handed over while it grows", (_, start, line) => {
  const stream = new MarkdownStream(getMarkdownTheme());
  stream.append(start + line.repeat(500));
  expect(stream.take(40).length).toBeGreaterThan(480);
  expect(stream.render(40).length).toBeLessThan(20);
});

test("a comment keeps its colour however long it is", () => {
  const lines = styled(`\`\`\`js\n/*\n${"return words\n".repeat(40)}*/\n\`\`\``);
  expect(lines.at(-2)).toBe(`  ${theme.fg("syntaxComment", "return words")}`);
});

test("blocks are laid out with hanging indents and single gaps", () => {
  const text =
    "# Plan\nIntro\n\n\n1. first step that wraps around\n  - inner\n2. run\n   ```sh\n   npm test\n   ```\n> one\n>\n> two\n\nSetext\n===\n";
  expect(drawn(text, 24)).toEqual([
    "Plan",
    "",
    "Intro",
    "",
    "1. first step that wraps",
    "   around",
    "   • inner",
    "2. run",
    "     sh",
    "     npm test",
    "",
    "│ one",
    "│",
    "│ two",
    "",
    "Setext",
  ]);
});

test("inline markup is styled, and what only looks like it stays", () => {
  expect(drawn("**a** `x<y &amp;` snake_case_name \\* ~5 to ~6 <T> &lt; [site](https://a.b) https://c.d", 99)).toEqual([
    "a x<y &amp; snake_case_name * ~5 to ~6 <T> < site (https://a.b) https://c.d",
  ]);
});

test("control codes are dropped, also when spelled as references", () => {
  expect(styled("\x1b[31mred &#27;[8m\x1b]8;;http://a.b\x07").join()).not.toContain("\x1b");
});

test("a table wraps its widest column, and turns into records when even that is too wide", () => {
  const table = "| Name | Size | Note |\n|--|--:|--|\n| a.ts | 12 | rather a long note |\n| `a\\|b` | 3 | short |";
  expect(drawn(table, 24)).toEqual([
    "Name  Size  Note",
    "────  ────  ────────────",
    "a.ts    12  rather a",
    "            long note",
    "",
    "a|b      3  short",
  ]);
  expect(drawn(table, 14).slice(0, 4)).toEqual(["Name: a.ts", "Size: 12", "Note: rather a", "long note"]);
});

test("absurd nesting and markup are drawn as text", () => {
  expect(drawn(`${"> ".repeat(5000)}end`).join("")).toContain("end");
  expect(drawn(`${"*a [".repeat(20_000)} end`).join("")).toContain("end");
});
