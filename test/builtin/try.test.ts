import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { spawn } from "@lydell/node-pty";
import { expect, onTestFinished, test } from "vitest";
import { writeFiles } from "../support/folders.ts";
import { bash } from "../support/model-server.ts";
import { CLI, newUser } from "../support/user.ts";

const TRY = ["try", "--until", "grep -q fixed code.txt", "--until-rounds", "1"];
/** Attempt N runs the Nth command, which may be a function, and stops. */
async function attempting(...commands) {
  const reply = (request) => {
    if (request.messages.at(-1).role === "tool") return "my answer";
    const cases = commands.map((command, at) => `${at + 1}) ${typeof command === "function" ? command() : command};;`);
    return bash(`case $BELAY_ATTEMPT in ${cases.join(" ")} esac`);
  };
  const user = await newUser({ replies: [reply], files: { "code.txt": "broken\n" } });
  // With /var/tmp as the temporary folder, the copies are made in the agent folder.
  user.keepCopiesAtHome = { env: { TMPDIR: "/var/tmp" } };
  user.hasCopies = () => fs.readdirSync(user.agentDir).some((name) => name.startsWith("belay-try-"));
  return user;
}

test("undo takes back what an attempt changed in a folder that the repository around it ignores", async () => {
  const user = await attempting("echo fixed | tee code.txt dist/a; rm -r dist/deep", "true");
  writeFiles(user.root, { ".git/HEAD": "", ".gitignore": "dist/", "project/dist/a": "1", "project/dist/deep/b": "1" });
  await user.belay(...TRY, "-n", "2", "fix it");
  expect(user.read("dist/a")).toBe("fixed\n");
  await user.belay("undo");
  expect(["code.txt", "dist/a", "dist/deep/b"].map(user.read)).toEqual(["broken\n", "1", "1"]);
});

test("applies the smallest passing diff, as one step that can be undone", async () => {
  const user = await attempting(
    "echo fixed >code.txt; seq 9 >extra",
    "cat draft >code.txt; rm old; git commit -qam done",
    "touch near",
  );
  const git = (...args) => execFileSync("git", args, { cwd: user.cwd, env: user.env, encoding: "utf8" });
  writeFiles(user.root, {
    "AGENTS.md": "Rules from above.",
    "home/.gitconfig": "[user]\nname=t\nemail=t@t",
    "project/old": "x\n",
  });
  for (const args of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "start"],
  ])
    git(...args);
  writeFiles(user.cwd, { draft: "fixed, and never committed\n" });

  const { stdout } = await user.belay(...TRY, "-n", "3", "--models", "first,second", "fix it");
  expect(stdout).toMatch(/^1 +test\/first +passed +2 +\+10 -1 +- +[\d.]+s$/m);
  expect(stdout).toMatch(/^2 +test\/second +passed +2 +\+1 -2 /m);
  expect(stdout).toMatch(/^3 +test\/first +failed /m);
  expect(git("status", "--short")).toBe(" M code.txt\n D old\n?? draft\n");
  expect(user.read("code.txt")).toBe("fixed, and never committed\n");
  expect(user.sent("system")[0]).toContain("Rules from above.");

  expect((await user.belay("undo")).stdout).toContain("Undid: fix it");
  expect(git("status", "--short")).toBe("?? draft\n");
});

test("a link that an attempt turned is undone too, and git's variables do not lead to the original", async () => {
  const user = await attempting('echo "fixed ${GIT_DIR-alone}" >code.txt; ln -sf code.txt link');
  fs.symlinkSync("nowhere", path.join(user.cwd, "link"));
  await user.run([...TRY, "-n", "1", "fix it"], { env: { GIT_DIR: path.join(user.cwd, ".git") } });
  expect(user.read("link")).toBe("fixed alone\n");
  await user.belay("undo");
  expect(fs.readlinkSync(path.join(user.cwd, "link"))).toBe("nowhere");
});

test("applies nothing if no attempt passes; none writes to the original or sees another", async () => {
  const user = await attempting(
    () => `echo fixed | tee ${user.cwd}/other.txt; touch ${user.tmp}/written`,
    () => `until [ -e ${user.tmp}/written ]; do sleep 0.05; done; cp other.txt code.txt`,
  );
  const run = await user.run([...TRY, "-n", "2", "fix it"]);
  expect(run).toMatchObject({ status: 1, stdout: expect.stringContaining("No attempt passed") });
  expect([user.read("code.txt"), user.has("other.txt")]).toEqual(["broken\n", false]);
  expect(user.sessionFiles()).toEqual([]);
  expect(user.has(path.join(user.agentDir, "belay/checkpoints"))).toBe(false);
});

test("if the user changed a file meanwhile, nothing is applied and the attempt is kept, with its binary files", async () => {
  const user = await attempting(() => {
    writeFiles(user.cwd, { "code.txt": "my own edit\n" });
    return String.raw`echo fixed >code.txt; echo new >added; mkdir art; printf '\0\377' >art/logo.png`;
  });
  const run = await user.run([...TRY, "-n", "1", "fix it"]);
  expect(run).toMatchObject({ status: 1, stderr: expect.stringContaining("code.txt changed while") });
  expect([user.read("code.txt"), user.has("added")]).toEqual(["my own edit\n", false]);
  expect(user.sessionFiles()).toEqual([]);
  expect(user.read(/\S+\.patch/.exec(run.stderr)[0])).toContain("+fixed");
  const [, folder] = /its files are in (\S+)/.exec(run.stderr);
  expect([...fs.readFileSync(path.join(folder, "art/logo.png"))]).toEqual([0, 255]);
});

test.each(["SIGINT", "SIGKILL"])("after %s no copy or command is left", async (signal) => {
  const user = await attempting(() => `echo fixed >code.txt; while sleep 0.05; do echo >>${user.tmp}/ticks; done`);
  const run = user.start([...TRY, "-n", "1", "fix it"], user.keepCopiesAtHome);
  run.child.stdin.end();
  await expect.poll(() => user.has("../tmp/ticks")).toBe(true);
  expect(user.hasCopies()).toBe(true);
  run.child.kill(signal);
  expect((await run.ended).status).toBe(signal === "SIGINT" ? 130 : null);
  await expect.poll(user.hasCopies).toBe(false);
  const ticks = user.read("../tmp/ticks");
  await new Promise((resume) => setTimeout(resume, 300));
  expect([user.read("../tmp/ticks"), user.read("code.txt")]).toEqual([ticks, "broken\n"]);
});

test.runIf(process.platform === "linux")("a path to the project leads an attempt to its own copy", async () => {
  const user = await attempting("echo fixed >code.txt");
  const run = await user.belay("try", "-n", "1", "--until", `grep -q fixed ${user.cwd}/code.txt`, "fix it");
  expect([user.read("code.txt"), run.stderr]).toEqual(["fixed\n", expect.stringContaining("[1] bash case")]);
});

test.runIf(process.platform === "linux").each([
  ["stays if it passes", "grep -q fixed code.txt", 0, "fixed\n", "check again"],
  ["goes if it fails", "grep -q broken PROJECT/code.txt", 1, "broken\n", "Nothing was applied"],
  [
    "is said to stay if the check changed it",
    "echo more >>code.txt; [ $BELAY_ATTEMPT ]",
    1,
    "fixed\nmore\nmore\n",
    "stays",
  ],
])(
  "where a copy must lie elsewhere, the result is checked in the project and %s",
  async (_, check, status, text, said) => {
    const user = await attempting("echo fixed >code.txt");
    // An ordinary user may not lay an overlay on a folder that has a mount point inside it.
    fs.mkdirSync(path.join(user.cwd, "mounted"));
    const confined = [
      "--dev-bind",
      "/",
      "/",
      "--unshare-user",
      "--uid",
      "1000",
      "--tmpfs",
      path.join(user.cwd, "mounted"),
    ];
    const args = ["try", "-n", "1", "--until", check.replace("PROJECT", user.cwd), "fix it"];
    const child = execFile("bwrap", [...confined, process.execPath, CLI, ...args], { cwd: user.cwd, env: user.env });
    child.stdin.end();
    const [errors, [code]] = await Promise.all([child.stderr.toArray(), once(child, "close")]);
    expect([errors.join(""), code, user.read("code.txt")]).toEqual([expect.stringContaining(said), status, text]);
  },
);

test("in a terminal, the user sees a diff and chooses", async () => {
  const user = await attempting("echo fixed >code.txt", "printf 'fixed\\nwith care\\n' >code.txt");
  const terminal = spawn(process.execPath, [CLI, ...TRY, "-n", "2", "fix it"], { cwd: user.cwd, env: user.env });
  onTestFinished(() => terminal.kill());
  let screen = "";
  terminal.onData((text) => {
    screen += text;
  });
  const ended = new Promise((resolve) => terminal.onExit(resolve));
  await expect.poll(() => screen).toContain("[1]:");
  terminal.write("d 2\r");
  await expect.poll(() => screen).toContain("+with care");
  terminal.write("2\r");
  expect(await ended).toMatchObject({ exitCode: 0 });
  expect(user.read("code.txt")).toBe("fixed\nwith care\n");
});

test.each([
  [["try", "fix it"], "needs a check"],
  [TRY, "no task"],
  [[...TRY, "-n", "99", "fix it"], "from 1 to 8"],
  [[...TRY, "-c", "fix it"], "--continue cannot be used"],
  [[...TRY, "--worktree", "side", "fix it"], "--worktree cannot be used"],
  [[...TRY, "--ssh", "box:work", "fix it"], "--ssh cannot be used"],
])("refuses %j", async (args, message) => {
  expect(await (await newUser()).run(args)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

test("says why an attempt could not start", async () => {
  const run = await (await newUser()).run([...TRY, "--models", "nonesuch", "fix it"]);
  expect(run).toMatchObject({ status: 1, stderr: expect.stringMatching(/Attempt 1: .*nonesuch/) });
});
