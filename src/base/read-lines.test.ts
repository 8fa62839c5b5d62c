import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readLines, TOO_LONG } from "./read-lines.ts";

test("lines are the same however the bytes are cut, and one over the limit costs only itself", async () => {
  const line = fc.string({ unit: fc.constantFrom("a", "é", "\u2028", "🎉"), minLength: 1, maxLength: 8 });
  await fc.assert(
    fc.asyncProperty(fc.array(line), fc.integer({ min: 1, max: 9 }), async (lines, size) => {
      const bytes = Buffer.from(lines.join("\n"));
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
        bytes.subarray(n * size, (n + 1) * size),
      );
      const read = await Readable.from(readLines(Readable.from(chunks), 12)).toArray();
      expect(read).toEqual(lines.map((text) => (Buffer.byteLength(text) > 12 ? TOO_LONG : text)));
    }),
  );
});
