import fc from "fast-check";
import { expect, test } from "vitest";
import { expandPromptTemplate, splitArguments, substituteArguments } from "./templates.ts";

const expand = (content, typed) => expandPromptTemplate(typed, [{ name: "t", content }]);

test.each([
  ["[$1] [$2] [$3]", "a 'b c'", "[a] [b c] []"],
  ["$@|$ARGUMENTS", "a  b\nc", "a b c|a b c"],
  [`\${@:2}|\${@:2:1}|\${@:0:1}|\${@:9}|\${@:1:0}`, "a b c", "b c|b|a||"],
  [`\${1:-x} \${2:-$1} \${1}0`, "a", "a $1 a0"],
  [`\${@:-all} \${ARGUMENTS:-all}`, "", "all all"],
  ["$1 $2", "$2 $&", "$2 $&"],
  ["$10", "a b c d e f g h i j", "j"],
  ["$HOME and $ stay, $1", "a", "$HOME and $ stay, a"],
  ["Review it.", 'the "new" part', 'Review it.\n\nthe "new" part'],
])("%s with %j", (content, args, expanded) => {
  expect(expand(content, `/t ${args}`)).toBe(expanded);
});

test.each([
  [`doesn't isn't`, ["doesn't", "isn't"]],
  [`"never closed`, ['"never', "closed"]],
  [`"the \\"fast\\" C:\\path"`, ['the "fast" C:\\path']],
  [`"" "a b", c`, ["", "a b,", "c"]],
])("the arguments in %s", (text, args) => {
  expect(splitArguments(text)).toEqual(args);
});

test("other text is not a template's", () => {
  for (const text of ["t", "/tt", "/t/file", " /t", "/"]) expect(expand("x", text)).toBeUndefined();
});

const pieces = ["$", "$1", "$@", "$ARGUMENTS", "${", "@:", ":-", "}", "2", "'", '"', "\\", " ", "\n", "$&", "é", "a"];
const awkward = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 20 });
const options = { seed: 7, numRuns: 1000 };

test("quoted arguments come back whole", () => {
  const quoted = (text) => `"${text.replaceAll('"', '\\"')}"`;
  fc.assert(
    fc.property(fc.array(awkward.filter((text) => !text.endsWith("\\"))), (args) => {
      expect(splitArguments(args.map(quoted).join(" "))).toEqual(args);
    }),
    options,
  );
});

test("splitting loses nothing but spaces, quotes and escapes", () => {
  const substance = (text) => text.replace(/[\s'"\\]/g, "");
  fc.assert(
    fc.property(awkward, (text) => substance(splitArguments(text).join("")) === substance(text)),
    options,
  );
});

test("whatever an argument holds, it is only ever copied", () => {
  fc.assert(
    fc.property(awkward, awkward.filter(Boolean), (content, argument) => {
      const parts = substituteArguments(content, ["\0"]).split("\0");
      expect(substituteArguments(content, [argument])).toBe(parts.join(argument));
    }),
    options,
  );
});

test("an expansion past the limit is refused", () => {
  expect(() => expand("$@".repeat(100_000), `/t ${"x".repeat(100_000)}`)).toThrow("over 16 MB");
});
