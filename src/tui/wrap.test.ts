import fc from "fast-check";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { hyperlink, stripTerminalSequences } from "./ansi.ts";
import { graphemes, visibleWidth } from "./width.ts";
import { sliceByColumn, truncateToWidth, wrapByColumn, wrapTextWithAnsi } from "./wrap.ts";

const PIECES = [
  "a",
  "word",
  " ",
  "  ",
  "漢",
  "。",
  "한",
  "e\u0301",
  "👩‍👩‍👧",
  "🇯🇵",
  "👍🏽",
  "❤️",
  "1️⃣",
  "✓",
  "─",
  "⚡",
  "ж",
  "\x1b[1m",
  "\x1b[0m",
  "\x1b[38;2;1;2;3m",
];
const text = fc.array(fc.constantFrom(...PIECES), { maxLength: 200, size: "max" }).map((pieces) => pieces.join(""));
const width = fc.integer({ min: 2, max: 30 });

test("widths agree with string-width", () => {
  fc.assert(fc.property(text, (line) => visibleWidth(line) === stringWidth(line)));
});

test("graphemes agree with one pass of the segmenter, however long the text", () => {
  fc.assert(
    fc.property(text.map(stripTerminalSequences), (line) => {
      expect(graphemes(line)).toEqual(Array.from(new Intl.Segmenter().segment(line), ({ segment }) => segment));
    }),
  );
});

test("wrapped lines fit, and only spaces at the breaks are lost", () => {
  fc.assert(
    fc.property(text, width, (line, columns) => {
      const [byWord, byColumn] = [wrapTextWithAnsi(line, columns), wrapByColumn(line, columns)];
      const plain = stripTerminalSequences(line);
      expect(Math.max(...[...byWord, ...byColumn].map(visibleWidth))).toBeLessThanOrEqual(columns);
      expect(stripTerminalSequences(byWord.join("")).replaceAll(" ", "")).toBe(plain.replaceAll(" ", ""));
      expect(stripTerminalSequences(byColumn.join(""))).toBe(plain);
      expect(visibleWidth(truncateToWidth(line, columns, "…", true))).toBe(columns);
    }),
  );
});

test("text breaks between words, keeps its indent, and splits a word only if it must", () => {
  expect(wrapTextWithAnsi("  one two three\n\nabcdefghijkl", 9)).toEqual([
    "  one two",
    "three",
    "",
    "abcdefghi",
    "jkl",
  ]);
  expect(wrapTextWithAnsi("漢字漢。字", 6)).toEqual(["漢字", "漢。字"]);
});

test("styles and links are closed at a break and opened again after it", () => {
  expect(wrapTextWithAnsi("\x1b[31mone two\x1b[39m", 3)).toEqual(["\x1b[31mone\x1b[39m", "\x1b[31mtwo\x1b[39m"]);
  const url = "https://example.com/";
  expect(wrapTextWithAnsi(hyperlink("one two", url), 3)).toEqual([hyperlink("one", url), hyperlink("two", url)]);
});

test("slices never split a wide character", () => {
  expect(sliceByColumn("a漢字b", 1, 3, true)).toBe("漢");
  expect(sliceByColumn("a漢字b", 2, 4)).toBe("字b");
  expect(truncateToWidth("漢字漢字", 6)).toBe("漢...");
});
