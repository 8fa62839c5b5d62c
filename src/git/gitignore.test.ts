import { execFileSync, spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scratchFolder, writeFiles } from "../../test/support/folders.ts";
import { Gitignore } from "./gitignore.ts";

const PATTERNS = ["a", "a/", "/a", "a/a", "a/*", "*", "*/", "**/a", "a/**", "f", "/f", "a/f", "a/ ", "#a", "\\#f", ""];
PATTERNS.push("*f", "#*", "?f", "[a-f]", "[#]f", "\\[b*", "*\\ \\*", "a*/*f");
const FOLDERS = ["a", "a/a", "a/a/a", "[b] *", "[b] */a", "[b] */a/a"];
const FILES = FOLDERS.flatMap((folder) => [`${folder}/f`, `${folder}/#f`]);
const line = fc.tuple(fc.constantFrom("", "!"), fc.constantFrom(...PATTERNS)).map((parts) => parts.join(""));
const text = fc
  .tuple(fc.array(line, { maxLength: 3 }), fc.constantFrom("\n", "\r\n"))
  .map(([all, end]) => all.join(end));

test("nested ignore files give the verdicts of git itself", () => {
  const top = scratchFolder(Object.fromEntries(FILES.map((file) => [file, ""])));
  const git = { cwd: top, env: { PATH: process.env.PATH }, encoding: "utf8" };
  execFileSync("git", ["init", "-q"], { ...git, stdio: "ignore" });
  const names = [...FOLDERS, ...FILES];
  const property = fc.property(text, text, text, (outer, inA, inB) => {
    writeFiles(top, { ".gitignore": outer, "a/.gitignore": inA, "[b] */.gitignore": inB });
    const { stdout } = spawnSync("git", ["check-ignore", "--stdin"], { ...git, input: names.join("\n") });
    const rules = new Gitignore(top).with(top, outer).with(`${top}/a`, inA).with(`${top}/[b] *`, inB);
    const ignored = names.filter((name) => rules.ignores(`${top}/${name}`, FOLDERS.includes(name)));
    expect(ignored).toEqual(stdout.split("\n").slice(0, -1));
  });
  fc.assert(property, { numRuns: 300 });
});
