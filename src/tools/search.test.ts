import fs from "node:fs";
import { expect, test, vi } from "vitest";
import { FAKE_KEY, maskFakes, toolBench } from "../../test/support/tools.ts";

const project = {
  ".gitignore": "built/\nsecret.ts\n",
  ".git/config": "needle",
  ".hidden": "needle\n",
  "built/a.ts": "needle\n",
  "secret.ts": "needle\n",
  "src/a.ts": "before\r\nNeedle(\r\nafter\r\n",
  "src/B.md": "needle\n--flag\n",
};
const run = async (name, args, files = project, parts = {}) => (await toolBench(files, parts).call(name, args)).text;

test.each([
  [{ pattern: "needle" }, ".hidden:1: needle\nsrc/B.md:1: needle"],
  [{ pattern: "needle", ignoreCase: true, glob: "*.ts" }, "src/a.ts:2: Needle("],
  [{ pattern: "e(", literal: true, context: 1, path: "src/a.ts" }, "a.ts-1- before\na.ts:2: Needle(\na.ts-3- after"],
  [{ pattern: "after$", path: "src" }, "a.ts:3: after"],
  [{ pattern: "--flag" }, "src/B.md:2: --flag"],
  [{ pattern: "absent" }, "No matches."],
  [{ pattern: "(" }, expect.stringMatching(/search failed.*unclosed/s)],
  [{ pattern: ".", limit: 1 }, expect.stringMatching(/^.*\n\n\[There are more than these 1\./)],
])("grep %j", async (args, text) => expect(await run("grep", args)).toEqual(text));

test("grep masks a line before it cuts it", async () => {
  const f = `${"x".repeat(490)}hush-abcdefghijkl${"y".repeat(100_000)}\n`;
  expect(await run("grep", { pattern: "x" }, { f }, { mask: maskFakes })).toMatch(/^f:1: x+\[token\]y+\.\.\./);
});

test("grep masks a short line too", async () => {
  expect(await run("grep", { pattern: "x" }, { f: "x hush-abcdefghijkl\n" }, { mask: maskFakes })).toBe(
    "f:1: x [token]",
  );
});

test("grep shows no line from the middle of a key", async () => {
  const text = await run("grep", { pattern: "c2Vj|port" }, { f: `${FAKE_KEY}\nport\n` }, { mask: maskFakes });
  expect(text).not.toMatch(/c2Vj/);
  expect(text).toMatch(/f:9: port/);
});

test.each([
  [{ pattern: "*.ts" }, "src/a.ts"],
  [{ pattern: "src/**/*.{md,ts}" }, "src/a.ts\nsrc/B.md"],
  [{ pattern: "*", path: "src" }, "a.ts\nB.md"],
  [{ pattern: "src" }, "src/"],
  [{ pattern: "config" }, "No files match."],
  [{ pattern: "*", limit: 2 }, expect.stringMatching(/more than these 2/)],
  [{ pattern: "*", path: "secret.ts" }, "secret.ts is not a folder."],
])("find %j", async (args, text) => expect(await run("find", args)).toEqual(text));

test("find looks at no more links than it lists", async () => {
  const { call, at, workspace } = toolBench({ ".git/HEAD": "" });
  for (let index = 0; index < 200; index++) fs.symlinkSync("nowhere", at(`link${index}`));
  const stat = vi.spyOn(workspace, "stat");
  expect((await call("find", { pattern: "link*", limit: 2 })).details).toMatchObject({ resultLimitReached: 2 });
  expect(stat.mock.calls.length).toBeLessThan(20);
});

test("find lists links that are not ignored, and follows none", async () => {
  const { cwd, call } = toolBench({ ...project, "src/.gitignore": "local.md", "real/a.md": "" });
  fs.mkdirSync(`${cwd}/only`);
  const links = { "CLAUDE.md": "src/B.md", "only/gone.md": "nowhere", linked: "real", "built/b.md": "a.ts" };
  for (const [name, target] of Object.entries({ ...links, "src/local.md": "B.md" })) {
    fs.symlinkSync(target, `${cwd}/${name}`);
  }
  expect((await call("find", { pattern: "*.md" })).text).toBe("CLAUDE.md\nonly/gone.md\nreal/a.md\nsrc/B.md");
  expect((await call("find", { pattern: "linked" })).text).toBe("linked");
  expect((await call("find", { pattern: "*.md", path: "built" })).text).toBe("b.md");
});

test("ls sorts, and marks folders", async () => {
  expect(await run("ls", {}, { b: "", "A/f": "", ".c": "" })).toBe(".c\nA/\nb");
  expect(await run("ls", { limit: 1 })).toMatch(/more than these 1/);
});

test("ls obeys every .gitignore above it, unless asked for all or for an ignored folder", async () => {
  const files = { ...project, "src/.gitignore": "*.md\n!secret.ts\n", "src/secret.ts": "", "src/built/x": "" };
  expect(await run("ls", { path: "src" }, files)).toMatch(/^\.gitignore\na\.ts\nsecret\.ts\n\n\[2 more /);
  expect(await run("ls", { path: "src", all: true }, files)).toBe(".gitignore\na.ts\nB.md\nbuilt/\nsecret.ts");
  expect(await run("ls", { path: "built" }, files)).toBe("a.ts");
});

test("rules from above a repository do not reach into it, and hold outside one", async () => {
  const files = { ".gitignore": "*.ts", "repo/.git/HEAD": "", "repo/a.ts": "needle", "plain/b.ts": "needle" };
  expect(await run("grep", { pattern: "needle", path: "repo" }, files)).toBe("a.ts:1: needle");
  expect(await run("find", { pattern: "*.ts", path: "plain" }, files)).toBe("No files match.");
});

test("a search of an ignored folder sees all of it", async () => {
  const files = { ".git/HEAD": "", ".gitignore": "vendor/\ndist/", "vendor/m/dist/a": "needle" };
  expect(await run("grep", { pattern: "needle", path: "vendor/m" }, files)).toBe("dist/a:1: needle");
});

test("grep finds lines in a named file that holds a NUL", async () => {
  expect(await run("grep", { pattern: "needle", path: "log" }, { log: "\0\nneedle\n" })).toBe("log:2: needle");
});

test("a .gitignore past the limit is refused by a search, and passed over by ls", async () => {
  const files = { ".git/HEAD": "", ".gitignore": "a\n".repeat(2 ** 20), a: "needle" };
  expect(await run("grep", { pattern: "needle" }, files)).toMatch(/\.gitignore is over 1.*--no-ignore/);
  expect(await run("ls", {}, files)).toMatch(/^a$/m);
});
