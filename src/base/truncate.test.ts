import fc from "fast-check";
import { expect, test } from "vitest";
import { formatSize, truncateHead, truncateLine, truncateTail } from "./truncate.ts";

test("whole lines are kept from either end", () => {
  expect(truncateHead("a\nb\nc\n", { maxLines: 2 })).toMatchObject({
    content: "a\nb",
    truncatedBy: "lines",
    totalLines: 3,
  });
  expect(truncateTail("a\nb\nc\n", { maxBytes: 4 })).toMatchObject({ content: "b\nc", truncatedBy: "bytes" });
  expect(truncateHead("a\nb\n", { maxLines: 2 })).toMatchObject({ content: "a\nb\n", truncated: false });
});

test("a line over the limit is reported, and never split inside a character", () => {
  expect(truncateHead("ééé", { maxBytes: 5 })).toMatchObject({ content: "", firstLineExceedsLimit: true });
  expect(truncateTail("ééé", { maxBytes: 5 })).toMatchObject({ content: "éé", lastLinePartial: true });
  expect(truncateLine("a😀", 2)).toEqual({ text: "a... [truncated]", wasTruncated: true });
});

test("sizes", () => expect([512, 51_200, 3 * 1024 ** 2].map(formatSize)).toEqual(["512B", "50.0KB", "3.0MB"]));

test("any result is within the limits and is one end of the text", () => {
  const texts = fc.string({ unit: fc.constantFrom("a", "é", "😀", "\n"), maxLength: 40 });
  const limits = fc.record({ maxLines: fc.integer({ min: 1, max: 5 }), maxBytes: fc.integer({ min: 1, max: 30 }) });
  fc.assert(
    fc.property(texts, limits, (text, options) => {
      const [head, tail] = [truncateHead(text, options), truncateTail(text, options)];
      expect(text.startsWith(head.content)).toBe(true);
      expect(text.endsWith(tail.content) || text.endsWith(`${tail.content}\n`)).toBe(true);
      for (const { content, outputLines } of [head, tail]) {
        expect(Buffer.byteLength(content)).toBeLessThanOrEqual(options.maxBytes);
        expect(outputLines).toBeLessThanOrEqual(options.maxLines);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});
