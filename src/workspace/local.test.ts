import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../../test/support/folders.ts";
import { isRunning, toolBench } from "../../test/support/tools.ts";

import { attributesOf, setAttributes } from "../platform/attributes.ts";
import { createLocalWorkspace } from "./local.ts";

const eventually = (check) => vi.waitFor(check, { timeout: 15_000 });
const isLinux = process.platform === "linux";

test.runIf(isLinux)("a write keeps the file's extended attributes", async ({ skip }) => {
  const cwd = scratchFolder({ a: "old" });
  setAttributes(`${cwd}/a`, { "user.tag": btoa("red") });
  skip(!attributesOf(`${cwd}/a`)["user.tag"], "this file system has none");
  await createLocalWorkspace({ cwd }).write(`${cwd}/a`, Buffer.from("new"));
  expect(attributesOf(`${cwd}/a`)).toMatchObject({ "user.tag": btoa("red") });
});

/** Runs `command` in a workspace of another process, which then waits to be killed. */
function host(cwd, command, keepJobs) {
  const script = `
    const jiti = require("jiti").createJiti(${JSON.stringify(import.meta.url)});
    jiti.import("./local.ts").then(async ({ createLocalWorkspace }) => {
      const workspace = createLocalWorkspace(${JSON.stringify({ cwd, keepJobs })});
      await workspace.start(${JSON.stringify(command)}, { onOutput() {} });
      process.on("SIGUSR2", () => workspace.close());
    });`;
  const child = spawn(process.execPath, ["-e", script], { stdio: "inherit" });
  onTestFinished(() => child.kill("SIGKILL"));
  return child;
}

async function pidsIn(cwd, count) {
  const read = () => fs.readFileSync(path.join(cwd, "pids"), "utf8").trim().split("\n").map(Number);
  await eventually(() => expect(read()).toHaveLength(count));
  return read();
}

test("a child lives on after its command, until the workspace closes", async () => {
  const { call, workspace } = toolBench();
  const pid = Number((await call("bash", { command: "env -i sleep 60 & echo $!" })).text);
  await call("bash", { command: "true" });
  expect(isRunning(pid)).toBe(true);
  await workspace.close();
  expect(isRunning(pid)).toBe(false);
});

test.runIf(isLinux)("nothing outlives SIGKILL, not even a process in a session of its own", async () => {
  const cwd = scratchFolder();
  const child = host(cwd, "trap '' TERM; setsid sleep 60 & echo $! >>pids; echo $$ >>pids; sleep 60");
  const pids = await pidsIn(cwd, 2);
  child.kill("SIGKILL");
  await eventually(() => expect(pids.filter(isRunning)).toEqual([]));
});

test.each(["SIGKILL", "SIGUSR2"])("with keepJobs, a job goes on printing after %s ends its host", async (signal) => {
  const cwd = scratchFolder();
  const job = "sleep 0.1; echo $$ >pids; until [ -e go ]; do echo tick; sleep 0.02; done; seq 200000 && touch done";
  const child = host(cwd, job, true);
  await pidsIn(cwd, 1);
  child.kill(signal);
  await once(child, "exit");
  fs.writeFileSync(path.join(cwd, "go"), "");
  await eventually(() => expect(fs.existsSync(path.join(cwd, "done"))).toBe(true));
});

test("with keepJobs, output still arrives", async () => {
  const { call } = toolBench({}, { workspace: { keepJobs: true } });
  for (const word of ["one", "two"])
    expect((await call("bash", { command: `echo ${word} >&2` })).text).toBe(`${word}\n`);
});

test.runIf(isLinux)("commands leave no file descriptors behind", async () => {
  const { call } = toolBench();
  await call("bash", { command: "true" });
  const before = fs.readdirSync("/proc/self/fd").length;
  for (let run = 0; run < 30; run++) await call("bash", { command: "echo" });
  expect(fs.readdirSync("/proc/self/fd").length).toBeLessThanOrEqual(before + 2);
});

test("a command gets the given environment and prefix, and no editor", async () => {
  const env = () => ({ PATH: process.env.PATH, A: "a", EDITOR: "vi" });
  const { call } = toolBench({}, { workspace: { env, commandPrefix: "B=b" } });
  expect((await call("bash", { command: "echo $A $B $EDITOR ${HOME-unset}" })).text).toBe("a b true unset\n");
});

test("a missing shell is named, and a missing folder stops only what needs it", async () => {
  const missing = toolBench({}, { workspace: { shellPath: "/no/shell" } });
  expect((await missing.call("bash", { command: "true" })).text).toBe("Cannot start /no/shell: ENOENT.");
  const { call, cwd } = toolBench();
  fs.rmdirSync(cwd);
  const { text } = await call("bash", { command: "touch stray 2>/dev/null || echo nowhere; cd / && pwd" });
  expect(text).toMatch(/^nowhere\n\/\n.*no longer exists/s);
});

test("every tool asks the confinement, and passes on what it says", async () => {
  const programs = [];
  const confinement = {
    check(access, file) {
      if (access === "write" || file.endsWith("private")) throw new Error(`no ${access}`);
    },
    async confine(launch) {
      programs.push(path.basename(launch.argv[0]));
      return { ...launch, finish: async ({ exitCode, outputTail }) => `${exitCode} after ${outputTail.trim()}` };
    },
  };
  const { call } = toolBench({ f: "a", "private/f": "a" }, { workspace: { confinement } });
  for (const tool of ["read", "ls", "grep", "find"]) {
    expect((await call(tool, { path: "private", pattern: "a" })).text).toBe("no read");
  }
  expect((await call("write", { path: "new", content: "" })).text).toBe("no write");
  expect((await call("edit", { path: "f", oldText: "a", newText: "b" })).text).toBe("no write");
  expect((await call("bash", { command: "echo denied; false" })).text).toMatch(/\n1 after denied$/);
  await call("grep", { pattern: "a" });
  expect(programs).toEqual(["bash", "rg"]);
});

test("a file that is saved while beforeWrite runs is kept", async () => {
  const beforeWrite = async (file) => fs.writeFileSync(file, "the user's");
  const { call, text } = toolBench({}, { workspace: { beforeWrite } });
  expect((await call("write", { path: "f", content: "the model's" })).text).toMatch(/changed just now/);
  expect(text("f")).toBe("the user's");
});

test("a command inherits no descriptor and no ignored signal, and its death by a signal is told", async () => {
  const { call } = toolBench();
  const command = "yes | head -1 >/dev/stderr; (: >&3) 2>/dev/null || echo closed; sleep 30 & kill -KILL $$";
  expect((await call("bash", { command })).text).toBe("y\nclosed\n\nThe command was killed by SIGKILL.");
});

test("if the owner is killed, its processes end and the next command gets a new one", async () => {
  const { call, cwd, workspace } = toolBench();
  const { ended } = await workspace.start("echo $PPID >>pids; echo $$ >>pids; sleep 60", { onOutput() {} });
  const [owner, command] = await pidsIn(cwd, 2);
  process.kill(owner, "SIGKILL");
  expect(await ended).toEqual({ exitCode: null, signal: "SIGKILL" });
  await eventually(() => expect(isRunning(command)).toBe(false));
  expect((await call("bash", { command: "echo again" })).text).toBe("again\n");
});
