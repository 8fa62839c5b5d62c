import fc from "fast-check";
import { expect, test } from "vitest";
import { plainText } from "./plain-text.ts";

test("sequences go and the text around them stays", () => {
  expect(plainText("a\x1b[31mb\x1b]2;title\x07c\r\n\td\x1b]unended\ne")).toBe("abc\n\td]unended\ne");
});

test("no control character survives, however sequences are nested", () => {
  const piece = fc.constantFrom("\x1b", "[", "]", "\x07", "\x9b", "31m", "\\", "\0", "x", "\u202e");
  fc.assert(
    fc.property(
      fc.string({ unit: piece, maxLength: 30 }),
      (text) => !/[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]/.test(plainText(text)),
    ),
  );
});
