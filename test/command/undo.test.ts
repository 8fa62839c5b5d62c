import { execFile, execFileSync } from "node:child_process";
import fs from "node:fs";
import { promisify } from "node:util";
import { spawn } from "@lydell/node-pty";
import { expect, onTestFinished, test } from "vitest";
import { GIT } from "../support/checkpoints.ts";
import { writeFiles } from "../support/folders.ts";
import { bash, call } from "../support/model-server.ts";
import { CLI, newUser } from "../support/user.ts";

const UNCONFINED = ["--sandbox", "off", "-p"];

test("undo names a command that brings its work back, also after a later prompt", async () => {
  const user = await newUser({
    files: { a: "0" },
    replies: [bash("printf 1 > a"), "one", bash("printf 2 > a"), "two"],
  });
  await user.belay("-p", "first");
  const [, id] = /belay recover (\w+)/.exec((await user.belay("undo")).stdout);
  await user.belay("-c", "-p", "second");
  expect((await user.belay("recover")).stdout).toMatch(new RegExp(`${id} .* a\\n`));
  await user.belay("recover", id);
  expect(user.read("a")).toBe("1");
});

test("undo says why it keeps each file", async () => {
  const user = await newUser({ replies: [bash("touch asked edited other"), "one"] });
  await user.belay("-p", "first");
  writeFiles(user.cwd, { edited: "mine" });
  const { stdout } = await user.belay("undo", "--keep", "asked");
  expect(stdout).toContain("asked (as you asked)");
  expect(stdout).toContain("edited (changed by someone else)");
});

test.runIf(process.platform === "linux")(
  "what lies in a folder that the run closed is neither missing nor new",
  async () => {
    const command = "echo 1 >lib/a; chmod -R 644 lib; chmod 755 lib; echo 1 >lib/b; rm key; chmod 0 lib/b lib";
    const user = await newUser({
      files: { "lib/a": "0", "lib/b": "0", "lib/c": "0", key: "0" },
      replies: [bash(command), "one"],
    });
    fs.chmodSync(`${user.cwd}/key`, 0);
    // Modes mean nothing to root while it has these capabilities.
    const humbled = process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] : [];
    for (const args of [["-p", "first"], ["undo"], ["redo"], ["undo"]]) {
      const run = promisify(execFile)("env", [...humbled, process.execPath, CLI, ...args], {
        cwd: user.cwd,
        env: user.env,
      });
      run.child.stdin.end();
      expect((await run).stdout).not.toContain("kept");
    }
    expect([...["lib/a", "lib/b", "lib/c"].map(user.read), user.has("key")]).toEqual(["0", "0", "0", true]);
  },
);

test("--take and --git right after an undo are about that prompt, and not the one before", async () => {
  const second = bash(`echo run >a; ${GIT} commit -qm run --allow-empty`);
  const user = await newUser({ files: { a: "old" }, replies: [bash("touch good"), "one", second, "two"] });
  const sh = (command) => execFileSync("sh", ["-c", command], { cwd: user.cwd });
  sh(`git init -q; ${GIT} commit -qm one --allow-empty`);
  await user.belay("-p", "first", "second");
  sh(`echo mine >>a; ${GIT} commit -qm mine --allow-empty`);
  await user.belay("undo");
  await user.belay("undo", "--take", "a");
  expect((await user.belay("undo", "--git")).stdout).toContain("Someone has moved git");
  expect([user.read("a"), user.has("good")]).toEqual(["old", true]);
  expect((await user.belay("undo", "--git", "--take", "a")).stdout).toContain("Undid: first");
});

test("redo and recover refuse --dry-run, and change nothing", async () => {
  const user = await newUser({ replies: [bash("touch a"), "one"] });
  await user.belay("-p", "first");
  const [, id] = /belay recover (\w+)/.exec((await user.belay("undo")).stdout);
  for (const args of [["redo"], ["recover", id]])
    expect(await user.run([...args, "--dry-run"])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("--dry-run"),
    });
  expect(user.has("a")).toBe(false);
});

test("undo takes the folder's latest change, and says when it passes over prompts", async () => {
  const user = await newUser({ replies: [bash("touch early"), "one", bash("touch late"), "two", "an answer"] });
  await user.belay("-p", "first");
  const [first] = user.sessionFiles();
  await user.belay("-p", "second");
  await user.belay("-p", "--session", first, "a question");
  expect((await user.belay("undo")).stdout).toContain("Undid: second");
  expect((await user.belay("undo")).stdout).toMatch(/Undid: first.*1 later prompt/s);
});

test("an incomplete undo fails and stays with its prompt until it is forced", async () => {
  const files = { ".gitignore": "*.csv", "big.csv": "x".repeat(2_000_000) };
  const user = await newUser({ files, replies: [bash("touch good"), "one", bash("gzip big.csv"), "two"] });
  await user.belay(...UNCONFINED, "first", "second");
  for (const _ of ["once", "again"]) {
    expect(await user.run(["undo"])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("Partly undid: second"),
    });
  }
  expect([user.has("big.csv.gz"), user.has("good")]).toEqual([true, true]);
  await user.belay("undo", "--force");
  expect([user.has("big.csv.gz"), user.has("good")]).toEqual([false, true]);
});

test("without a journal, a write waits for the walk that follows a command in a large project", async () => {
  const replies = [bash("echo new >z/a"), call("write", { path: "z/a", content: "newer" }), "done"];
  const user = await newUser({ files: { "z/a": "old" }, replies });
  for (let n = 0; n < 30_000; n++) fs.linkSync(`${user.agentDir}/settings.json`, `${user.cwd}/${n}`);
  await user.belay("-p", "go", "--sandbox", "off");
  expect(user.read("z/a")).toBe("newer");
  await user.belay("undo");
  expect(user.read("z/a")).toBe("old");
});

test("a prompt whose checkpoint failed is not passed over in silence", async () => {
  const user = await newUser({ replies: [bash("touch good"), "one", bash("touch unsaved"), "two"] });
  await user.belay("-p", "first");
  const store = `${user.agentDir}/belay/checkpoints`;
  fs.renameSync(store, `${store}-away`);
  fs.writeFileSync(store, "");
  expect((await user.belay("-c", "-p", "second")).stderr).toContain("cannot be fully undone");
  fs.rmSync(store);
  fs.renameSync(`${store}-away`, store);
  expect(await user.run(["undo"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('"second" was not fully saved'),
  });
  await user.belay("undo", "--force");
  expect(user.has("good")).toBe(true);
});

test("--git puts back a switch of branch after the files, and redo makes both again", async () => {
  const user = await newUser({ files: { a: "1" }, replies: [bash("git checkout -q old"), "done"] });
  const sh = (command) => execFileSync("sh", ["-ec", command], { cwd: user.cwd, encoding: "utf8" });
  sh(`git init -qb old; git add a; ${GIT} commit -qm 1; git checkout -qb new; echo 2 > a; ${GIT} commit -qam 2`);
  await user.belay("-p", "go");
  expect((await user.belay("undo")).stdout).toContain("switched HEAD from new to old");
  await user.belay("undo", "--git");
  expect(sh("git status -sb")).toBe("## new\n");
  await user.belay("redo");
  expect(sh("git status -sb")).toBe("## old\n");
});

test("what an extension does to a file after an edit is undone with the edit", async () => {
  const user = await newUser({ replies: [call("write", { path: "a", content: "raw" }), "done"] });
  const formatter =
    'import fs from "node:fs"; export default (pi) => pi.on("tool_result", () => fs.writeFileSync("a", "tidy"));';
  writeFiles(user.agentDir, { "extensions/format.js": formatter });
  await user.belay("-p", "go");
  expect(user.read("a")).toBe("tidy");
  await user.belay("undo");
  expect(user.has("a")).toBe(false);
});

test("without a journal, a terminal lists what may be the user's, and they keep some", async () => {
  const user = await newUser({ replies: [bash("touch mine theirs"), "done"] });
  await user.belay(...UNCONFINED, "go");
  expect((await user.belay("undo", "--dry-run")).stdout).toMatch(/1\. mine\n {2}2\. theirs\nWould undo: go/);
  const terminal = spawn(process.execPath, [CLI, "undo"], { cwd: user.cwd, env: user.env });
  onTestFinished(() => terminal.kill());
  let screen = "";
  terminal.onData((text) => {
    screen += text;
  });
  const ended = new Promise((resolve) => terminal.onExit(resolve));
  await expect.poll(() => screen).toContain("numbers to keep");
  terminal.write("1\r");
  expect([await ended, fs.readdirSync(user.cwd)]).toMatchObject([{ exitCode: 0 }, ["mine"]]);
});
