import fs from "node:fs";
import path from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { FAKE_KEY, isRunning, maskFakes, toolBench } from "../../test/support/tools.ts";
import { Jobs } from "../processes/jobs.ts";
import { Output } from "../processes/output.ts";
import { runUserCommand } from "./user-command.ts";

const UNTIL_GO = "until [ -e go ]; do sleep 0.02; done";
const eventually = (check) => vi.waitFor(check, { timeout: 10_000 });

describe("a command", () => {
  test.each([
    ["keeps both streams in order", "echo 1; echo 2 >&2; echo 3", "1\n2\n3\n"],
    ["can open its streams by name", "echo 1 >/dev/stderr; echo 2 | tee /dev/stdout", "1\n2\n2\n"],
    ["gets end-of-file as input", "cat; echo after", "after\n"],
    ["has no terminal", "(: </dev/tty) 2>/dev/null || echo none", "none\n"],
    ["may print nothing", "true", "(no output)"],
    ["may split a character across writes", String.raw`printf '\303'; sleep 0.15; printf '\251'`, "é"],
    ["may be longer than an argument", `wc -c <<'E' | tr -d ' '\n${"x".repeat(300_000)}\nE`, "300001\n"],
    ["is not held open by a child", "sleep 30 & echo started", "started\n"],
  ])("%s", async (_, command, text) => {
    expect(await toolBench().call("bash", { command })).toMatchObject({ text, isError: false });
  });

  test("reports how it failed", async () => {
    const { call } = toolBench();
    expect(await call("bash", { command: "echo out; exit 7" })).toMatchObject({
      text: "out\n\nThe command exited with code 7.",
      isError: true,
      details: { exitCode: 7 },
    });
    expect(await call("bash", { command: "kill -KILL $$" })).toMatchObject({
      isError: true,
      details: { signal: "SIGKILL" },
    });
    expect((await call("bash", {})).text).toMatch(/Give a command/);
  });

  test("does not get the output of an earlier command's child", async () => {
    const { call } = toolBench();
    await call("bash", { command: "while :; do echo tick; sleep 0.01; done &" });
    expect((await call("bash", { command: "sleep 0.1; echo mine" })).text).toBe("mine\n");
  });

  test("ends with all that it started at its timeout, even if they ignore the request", async () => {
    const { call, text } = toolBench();
    const result = await call("bash", { command: "trap '' TERM; sleep 60 & echo $! >pid; wait", timeout: 0.5 });
    expect(result.text).toMatch(/timed out/);
    await eventually(() => expect(isRunning(Number(text("pid")))).toBe(false));
  });

  test("streams its output, and keeps it when aborted", async () => {
    const controller = new AbortController();
    const updates = [];
    const result = await toolBench().call("bash", { command: "echo early; sleep 60" }, controller.signal, (update) => {
      updates.push(update.content[0].text);
      controller.abort();
    });
    expect(updates).toEqual(["early\n"]);
    expect(result).toMatchObject({ text: "early\n\nThe command was stopped.", isError: true });
  });
});

describe("long output", () => {
  test("keeps its start and end within the limits, and all of it in a private file", async () => {
    const { text, details } = await toolBench().call("bash", { command: "seq 200000" });
    expect(text).toMatch(/^1\n2\n.*\n\[\.\.\. \d+ lines, .* left out \.\.\.\]\n.*\n200000\n\n\[Full output: /s);
    expect(text.split("\n").length).toBeLessThanOrEqual(2000);
    expect(Number(text.match(/(\d+) lines/)[1]) + text.match(/^\d+$/gm).length).toBe(200_000);
    expect(fs.readFileSync(details.fullOutputPath, "utf8").split("\n")).toHaveLength(200_001);
    expect(fs.statSync(details.fullOutputPath).mode & 0o777).toBe(0o600);
    expect(fs.statSync(path.dirname(details.fullOutputPath)).mode & 0o777).toBe(0o700);
  });

  test("on one line past the size of a log keeps its start and end", async () => {
    const command = "printf START; head -c 60000000 /dev/zero | tr '\\0' x; printf END";
    const { text, details } = await toolBench().call("bash", { command });
    expect(text).toMatch(/^STARTx+\n.*\nx+END\n\n.*only the first 32.0MB/);
    expect(text.length).toBeLessThanOrEqual(51_200);
    expect(details.truncation.totalBytes).toBe(60_000_008);
    expect(fs.statSync(details.fullOutputPath).size).toBeLessThan(34 * 1024 ** 2);
  });

  test("that redraws one line for megabytes leaves a few states of it", async () => {
    const command = String.raw`yes $'\r\e[Kat 12%' | head -n 100000 | tr -d '\n'`;
    expect((await toolBench().call("bash", { command })).text).toMatch(/^(at 12%\n){0,5}at 12%$/);
  });

  test("is masked wherever it is cut, in the log too", async () => {
    const secrets = `${FAKE_KEY}\nhush-\x1b[1mabcdefghijkl\n`.repeat(8000);
    const { call } = toolBench({ secrets }, { mask: maskFakes });
    const { text, details } = await call("bash", { command: "cat secrets" });
    expect(text).not.toMatch(/c2Vj|hush/);
    expect(fs.readFileSync(details.fullOutputPath, "utf8") === "[key]\n[token]\n".repeat(8000)).toBe(true);
  });

  test("past the size of a log has its end added to it, masked", () => {
    const { logs } = toolBench().env.jobs;
    const output = new Output(logs, { limits: { maxLines: 20, maxBytes: 2000 }, mask: maskFakes });
    output.write(Buffer.alloc(32 * 1024 ** 2, `${"x".repeat(1023)}\n`));
    const [start, rest] = [FAKE_KEY.slice(0, 40), `${FAKE_KEY.slice(40)}\n`];
    output.write(Buffer.from(start));
    for (let piece = 0; piece < 8000; piece++) output.write(Buffer.from(rest + start));
    output.write(Buffer.from(rest));
    output.end();
    const [, afterGap] = fs.readFileSync(output.keepLog(), "utf8").split("left out ...]\n");
    expect(new Set(afterGap.trimEnd().split("\n"))).toEqual(new Set(["[key]"]));
  });

  test("leaves a bounded number of files, and none after close", async () => {
    const { call, env } = toolBench({}, { limits: () => ({ maxLines: 20, maxBytes: 2000 }) });
    let folder;
    for (let run = 0; run < 55; run++)
      folder = path.dirname((await call("bash", { command: "seq 30" })).details.fullOutputPath);
    expect(fs.readdirSync(folder)).toHaveLength(50);
    env.jobs.close();
    expect(fs.existsSync(folder)).toBe(false);
  });
});

describe("a job", () => {
  test("writes a log, and a wait returns only new output", async () => {
    const { call, env, at } = toolBench();
    const { details } = await call("bash", {
      command: `${UNTIL_GO}; rm go; echo one; ${UNTIL_GO}; echo two; exit 3`,
      background: true,
    });
    fs.writeFileSync(at("go"), "");
    await eventually(() => expect(fs.readFileSync(details.fullOutputPath, "utf8")).toBe("one\n"));
    expect((await call("bash", { job: 1, timeout: 0 })).text).toMatch(/^one\n\nJob 1 is still running/);
    expect(env.jobs.promoted()).toEqual([]);
    const waiting = call("bash", { job: 1 });
    const notices = [];
    env.jobs.onEnd(() => notices.push(...env.jobs.takeNotices()));
    fs.writeFileSync(at("go"), "");
    expect(await waiting).toMatchObject({ text: "two\n\nJob 1 exited with code 3.", isError: true });
    expect([...notices, ...env.jobs.takeNotices()]).toEqual([]);
    expect(env.jobs.readLog(1)).toBe("one\ntwo\n");
  });

  test("starts with its first output, or with its failure", async () => {
    const { call, env } = toolBench();
    // The wait for that output then lasts for as long as the machine needs.
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    const failed = await call("bash", { command: "echo port in use; exit 3", background: true });
    expect(failed).toMatchObject({ text: "port in use\n\nStarted job 1. It exited with code 3.", isError: true });
    expect(env.jobs.takeNotices()).toEqual([]);
    const starting = call("bash", { command: "echo listening; sleep 60", background: true });
    while (env.jobs.list().length < 2 || !env.jobs.readLog(2).endsWith("\n")) await new Promise(setImmediate);
    vi.runOnlyPendingTimers();
    vi.useRealTimers();
    expect((await starting).text).toMatch(/^listening\n\nStarted job 2. Wait with/);
  });

  test("is what a slow command becomes, and its end is told once", async () => {
    const { call, env, at } = toolBench({}, { jobs: new Jobs({ promoteAfterMs: 50 }) });
    const states = [];
    env.jobs.onChange((jobs) => states.push(jobs[0].state));
    expect((await call("bash", { command: `${UNTIL_GO}; echo built` })).text).toMatch(/goes on as job 1/);
    expect(env.jobs.promoted()).toHaveLength(1);
    fs.writeFileSync(at("go"), "");
    await env.jobs.waitForPromoted();
    expect(env.jobs.takeNotices().map(({ text }) => text)).toEqual([expect.stringMatching(/code 0\.\nbuilt$/)]);
    expect(env.jobs.takeNotices()).toEqual([]);
    expect(states).toEqual(["running", "ended"]);
  });

  test("is what the user can make of a command, and the model can stop it", async () => {
    const { call, env } = toolBench();
    expect(env.jobs.backgroundCurrent()).toBe(false);
    let listedAtOnce;
    const result = await call("bash", { command: "echo up; sleep 60" }, undefined, () => {
      env.jobs.backgroundCurrent();
      listedAtOnce = env.jobs.list();
    });
    expect(listedAtOnce).toMatchObject([{ id: 1, origin: "user" }]);
    expect(result.text).toMatch(/^up\n\nThe user moved it/);
    expect(await call("bash", { job: 1, stop: true })).toMatchObject({ text: "Job 1 was stopped.", isError: false });
    expect((await call("bash", { job: 9 })).text).toBe("There is no job 9. The jobs are 1.");
  });

  test("survives an aborted wait, and its end is still told", async () => {
    const { call, env } = toolBench();
    await call("bash", { command: "sleep 60", background: true });
    expect((await call("bash", { job: 1 }, AbortSignal.timeout(200))).text).toMatch(/still running/);
    await env.jobs.stop(1);
    expect(env.jobs.takeNotices()).toHaveLength(1);
  });
});

test("a user's command streams whole lines, and can be cancelled", async () => {
  const { env } = toolBench({}, { mask: maskFakes });
  const deltas = [];
  const command = "echo a; printf hush-abc; sleep 0.25; printf defghijkl; exit 2";
  const result = await runUserCommand(env, command, { onDelta: (text) => deltas.push(text) });
  expect(result).toEqual({ output: "a\n[token]", exitCode: 2, cancelled: false, truncated: false });
  expect(deltas.join("")).toBe("a\n[token]");
  expect(await runUserCommand(env, "sleep 60", { signal: AbortSignal.timeout(50) })).toMatchObject({ cancelled: true });
});

test("what is said to the model, and how a command ended, are also given as data", async () => {
  const { call } = toolBench();
  const failed = await call("bash", { command: "echo out; exit 3" });
  expect(failed.text).toBe(`out\n\n${failed.details.footer}`);
  expect((await call("bash", { command: "kill -9 $$" })).details.warning).toMatch(/killed by SIGKILL/);
  const stop = new AbortController();
  const stopped = await call("bash", { command: "echo ready; sleep 60" }, stop.signal, () => stop.abort());
  expect(stopped.details.ending).toBe("stopped");
});

test("nothing can be typed into a command that was let out of the sandbox", async () => {
  const { call } = toolBench({}, { isOutside: true });
  expect((await call("bash", { command: "cat", input: "x" })).text).toMatch(/takes no input/);
  await call("bash", { command: "sleep 60", background: true });
  expect((await call("bash", { job: 1, input: "x" })).text).toMatch(/takes no input/);
});
