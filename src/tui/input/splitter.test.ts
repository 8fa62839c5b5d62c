import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { MAX_PASTE_LENGTH, PASTE_END, PASTE_START, PASTE_TOO_LARGE } from "./paste.ts";
import { InputSplitter } from "./splitter.ts";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function split(chunks) {
  const sequences = [];
  const splitter = new InputSplitter((data) => sequences.push(data));
  for (const chunk of chunks) splitter.push(chunk);
  return sequences;
}

function cut(text, size) {
  return Array.from({ length: Math.ceil(text.length / size) }, (_, n) => text.slice(n * size, (n + 1) * size));
}

const SEQUENCES = [
  ...[
    "a",
    "世",
    "😀",
    "\r",
    "\x03",
    "\x1bb",
    "\x1b\r",
    "\x1b😀",
    "\x1b[A",
    "\x1b\x1b[A",
    "\x1bOP",
    "\x1b[[A",
    "\x1b[3$",
  ],
  ...["\x1b[97:65;2u", "\x1b[?2026;2$y", "\x1b]11;rgb:00/00/00\x07", "\x1bP>|tmux\x1b\\", "\x1b_Gi=1;OK\x1b\\"],
  `${PASTE_START}one\r\x1b[Atwo\x1b[20${PASTE_END}`,
  PASTE_START + PASTE_END,
];

test("sequences come out whole however the reads cut them", () => {
  const property = fc.property(
    fc.array(fc.constantFrom(...SEQUENCES)),
    fc.integer({ min: 1, max: 9 }),
    (sent, size) => {
      expect(split(cut(sent.join(""), size))).toEqual(sent);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("any input comes out again, with nothing lost or added", () => {
  const noise = fc.string({
    unit: fc.constantFrom(..."\x1b\x1b[]O_P\\;01~$u\x07\ra", "\ud83d", "\ude00"),
    maxLength: 40,
  });
  const property = fc.property(fc.array(noise), (chunks) => {
    const sequences = split(chunks);
    vi.runAllTimers();
    expect(sequences.join("")).toBe(chunks.join(""));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test.each([
  ["\x1b", ["\x1b"]],
  ["\x1b\x1b", ["\x1b", "\x1b"]],
  ["\x1b]", ["\x1b]"]],
])("%j is a key after a short silence", (input, expected) => {
  const sequences = split([input]);
  expect(sequences).toEqual([]);
  vi.advanceTimersByTime(30);
  expect(sequences).toEqual(expected);
});

test("a paste of 10 MB is one sequence", () => {
  const paste = PASTE_START + "123456789\r".repeat(1_000_000) + PASTE_END;
  const sequences = split(cut(paste, 1024));
  expect(sequences.length === 1 && sequences[0] === paste).toBe(true);
});

test("a paste over the limit is refused, and none of it is taken for keys", () => {
  expect(split([PASTE_START, "\r".repeat(MAX_PASTE_LENGTH + 1), `${PASTE_END}x`])).toEqual([PASTE_TOO_LARGE, "x"]);
});

test("a paste that never ends is delivered in the end", () => {
  const sequences = split([`${PASTE_START}half of it`]);
  vi.runAllTimers();
  expect(sequences).toEqual([`${PASTE_START}half of it${PASTE_END}`]);
});
