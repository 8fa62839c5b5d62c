import { expect, test } from "vitest";
import { renderDiff } from "./diff.ts";
import { builtInTheme } from "./theme/theme.ts";

const draw = (patch, width = 60) =>
  renderDiff(patch, builtInTheme("dark", "none"), width).map((line) =>
    line.replaceAll("\x1b[7m", "[").replaceAll("\x1b[27m", "]"),
  );

test("lines are numbered on their own side, and changed words stand out", () => {
  const patch =
    "--- a/x\n+++ b/x\n@@ -1,2 +1,3 @@\n keep\n-function total(items) {\n+function subtotal(items) {\n+new\n@@ -10 +11 @@\n--- comment\n+other\n\\ No newline at end of file\n";
  expect(draw(patch)).toEqual([
    " 1   keep",
    " 2 - function [total](items) {",
    " 2 + function [subtotal](items) {",
    " 3 + new",
    " ⋮",
    "10 - -- comment",
    "11 + other",
  ]);
});

test("long lines wrap under their text, and control codes are dropped", () => {
  expect(draw("@@ -0,0 +1,5 @@\n+abcdefgh\x1b[2Jij\r", 10)).toEqual(["1 + abcdef", "    ghij"]);
});
