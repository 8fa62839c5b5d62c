import fs from "node:fs";
import path from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { listenOnSocket, SessionServer } from "../../src/remote/index.ts";
import { openEditor } from "../acp/editor.ts";
import { configOf, scripted } from "../builtin/mcp-servers.ts";
import { bash, call } from "../support/model-server.ts";
import { ask, clientOf, held, hostingUser, hostPidsOf, isRunning, serve, socketsOf } from "./command.ts";
import { hasTmux, terminalOf } from "./tmux.ts";

const statuses = (user) => async () => (await user.ps()).map(({ status }) => status);
const onlySession = async (user) => (await clientOf(socketsOf(user)[0])).acquireSession((await user.ps())[0].id);

/** Prints and counts for as long as it lives, also in a file, since a sandbox has process ids of its own. */
const TICKER = "for n in $(seq 100000); do echo tick $n; echo $n > ticks; sleep 0.05; done";

async function isTicking(user) {
  const before = user.read("ticks");
  await new Promise((resume) => setTimeout(resume, 500));
  return user.read("ticks") !== before;
}

/** A PATH with every program but one. */
function pathWithout(program, { home }) {
  const folder = path.join(home, "bin");
  fs.mkdirSync(folder);
  const entries = process.env.PATH.split(":")
    .filter(fs.existsSync)
    .flatMap((from) => fs.readdirSync(from).map((name) => [name, path.resolve(from, name)]));
  for (const [name, file] of new Map(entries.reverse())) {
    if (name !== program) fs.symlinkSync(file, path.join(folder, name));
  }
  return folder;
}

describe("--detach", () => {
  test("runs on in a host, which ps lists and stop ends", async () => {
    const reply = held("finished");
    const user = await hostingUser({ replies: [reply], model: { cost: { input: 1000, output: 0 } } });
    const id = (await user.belay("--detach", "the \x1b[31mtask")).stdout.trim();
    expect((await user.belay("ps")).stdout).toMatch(/^ID +STATE.*\n\S+ +working +- +\S+project +the task\n$/);
    expect(fs.statSync(socketsOf(user)[0]).mode & 0o777).toBe(0o600);
    reply.release();
    await expect.poll(user.ps).toMatchObject([{ id, status: "idle", cost: 0.1 }]);

    const [pid] = hostPidsOf(user);
    expect((await user.belay("stop", id.slice(0, 8))).stdout).toBe(`Stopped ${id}.\n`);
    await expect.poll(() => isRunning(pid)).toBe(false);
    expect(socketsOf(user)).toEqual([]);
    expect(await user.run(["stop", id])).toMatchObject({ status: 2, stderr: expect.stringContaining("No hosted") });
    await user.belay("-c", "-p", "again");
    expect(user.sent("assistant")).toEqual(["finished"]);
  });

  test("gives each session its own terminal's environment and flags", async () => {
    const reply = ({ messages }) => (messages.at(-1).role === "user" ? bash("echo $COLOUR") : "done");
    const user = await hostingUser({ replies: [reply] });
    for (const [COLOUR, model] of Object.entries({ red: "first", blue: "second" })) {
      expect(await user.run(["--detach", "--model", model, "go"], { env: { COLOUR } })).toMatchObject({ status: 0 });
      await expect.poll(statuses(user)).not.toContain("working");
      expect([user.model.requests.at(-1).model, ...user.sent("tool")]).toEqual([model, `${COLOUR}\n`]);
    }
  });

  test("resuming a hosted session attaches to it, and refuses flags that it would ignore", async () => {
    const user = await hostingUser({ replies: ["one", "two"] });
    await user.belay("--detach", "first");
    await expect.poll(statuses(user)).toEqual(["idle"]);
    expect((await user.belay("-c", "-p", "second")).stdout).toBe("two\n");
    expect((await onlySession(user)).state.messages).toHaveLength(4);
    for (const flags of [["--sandbox", "read-only"], ["--plan"], ["--until", "npm test"]]) {
      const { status, stderr } = await user.run(["-c", "-p", ...flags, "third"]);
      expect([status, stderr]).toEqual([2, expect.stringContaining("keeps the flags")]);
    }
    expect(user.model.requests).toHaveLength(2);
    expect((await user.belay("--fork", user.sessionFiles()[0], "-p", "in a copy")).stdout).toBe("two\n");
  });

  test("belay undo, belay redo and an editor reach a hosted session", async () => {
    const user = await hostingUser({ replies: [bash("touch made"), "one", "two"] });
    const id = (await user.belay("--detach", "first")).stdout.trim();
    await expect.poll(statuses(user)).toEqual(["idle"]);
    await user.belay("undo");
    expect(user.has("made")).toBe(false);
    await user.belay("redo");
    expect(user.has("made")).toBe(true);
    const editor = await openEditor(user);
    expect(await (await editor.load(id)).prompt("second")).toBe("end_turn");
    expect([editor.text(), await editor.hangUp(), await statuses(user)()]).toEqual(["onetwo", 0, ["idle"]]);
  });

  test("-p on a hosted session says that it waits for an answer", async () => {
    const guard = `export default (pi) => pi.on("tool_call", async (_, { ui }) => void (await ui.confirm("May I?", "")))`;
    const user = await hostingUser({ replies: ["one", bash("true")], config: { "extensions/guard.ts": guard } });
    await user.belay("--detach", "first");
    await expect.poll(statuses(user)).toEqual(["idle"]);
    const run = user.start(["-c", "-p", "second"]);
    run.child.stdin.end();
    await expect.poll(() => run.stderr).toContain('Waiting for an answer to "May I?"');
  });

  test("whoever comes later hears why the run ended", async () => {
    const user = await hostingUser({ replies: [bash("true")] });
    await user.belay("--detach", "--max-turns", "2", "go");
    await expect.poll(statuses(user)).toEqual(["limit"]);
    user.model.replies = ["done"];
    expect((await user.belay("-c", "-p", "go on")).stderr).toContain("Stopped after 2 turns");
    expect((await user.belay("-c", "-p", "again")).stderr).toBe("");
  });

  test("ps shows a failed run until the next one", async () => {
    const user = await hostingUser({ replies: [{ status: 401, error: "bad key" }, "done"] });
    await user.belay("--detach", "go");
    await expect.poll(async () => (await user.belay("ps")).stdout).toMatch(/\n\S+ +failed /);
    await user.belay("-c", "-p", "again");
    expect(await statuses(user)()).toEqual(["idle"]);
  });

  test("the host exits when idle, but not while a job runs", async () => {
    const user = await hostingUser({
      replies: [bash("until [ -e end ]; do sleep 0.05; done", { background: true }), "ok"],
    });
    await user.run(["--detach", "go"], { env: { BELAY_IDLE_SECONDS: "0.5" } });
    await new Promise((resume) => setTimeout(resume, 2000));
    expect(await statuses(user)()).toEqual(["idle"]);
    const [pid] = hostPidsOf(user);
    fs.writeFileSync(path.join(user.cwd, "end"), "");
    await expect.poll(() => isRunning(pid)).toBe(false);
    expect(socketsOf(user)).toEqual([]);
  });

  test("a mistake is reported in the terminal, and leaves no host", async () => {
    const user = await hostingUser();
    for (const [args, message] of [
      [["--model", "no-such-model", "go"], "no-such-model"],
      [["--colour", "go"], "Unknown flag"],
      [["@missing.txt", "go"], "missing.txt"],
      [["-p", "go"], "cannot be used with"],
    ]) {
      const { status, stderr } = await user.run(["--detach", ...args]);
      expect([status > 0, stderr]).toEqual([true, expect.stringContaining(message)]);
    }
    await expect.poll(() => socketsOf(user)).toEqual([]);
  });

  test("works from an agent folder too deep for a socket's name, and clears a killed host away", async () => {
    const user = await hostingUser();
    const deep = path.join(user.home, "long-name-".repeat(15));
    fs.renameSync(user.agentDir, deep);
    user.agentDir = deep;
    user.env.PI_CODING_AGENT_DIR = deep;
    await user.belay("--detach", "go");
    await expect.poll(statuses(user)).toEqual(["idle"]);
    process.kill(hostPidsOf(user)[0], "SIGKILL");
    await expect.poll(user.ps).toEqual([]);
    expect(socketsOf(user)).toEqual([]);
  });

  test("the socket of a host on another machine is left alone", async () => {
    const user = await hostingUser();
    await user.belay("--detach", "go");
    const [[socket], [pid]] = [socketsOf(user), hostPidsOf(user)];
    process.kill(pid, "SIGKILL");
    await expect.poll(() => isRunning(pid)).toBe(false);
    const foreign = socket.replace(/(@\w+)?\.sock$/, "@00000000.sock");
    fs.renameSync(socket, foreign);
    expect([await user.ps(), socketsOf(user)]).toEqual([[], [foreign]]);
  });

  test("a host of another build is named", async () => {
    const user = await hostingUser();
    const session = { id: "old", name: null, cwd: "/", firstMessage: "", status: "idle", cost: 0, modified: 0 };
    const server = new SessionServer({ list: async () => [session] }, { build: "0.0.1+abc" });
    const listener = await listenOnSocket(server, path.join(user.agentDir, "belay/hosts/other.sock"));
    onTestFinished(() => listener.close());
    expect((await user.belay("ps")).stderr).toMatch(/old is hosted by Belay 0\.0\.1\+abc, and this is \S+\+\w{8}/);
  });

  test("belay serve reaches it, and passes an exclusive lease on", async () => {
    const user = await hostingUser({ replies: ["one", "two"] });
    const id = (await user.belay("--detach", "first")).stdout.trim();
    const [socket] = socketsOf(user);
    const client = await clientOf((await serve(user)).link);
    await expect.poll(() => client.list()).toMatchObject([{ id, status: "idle" }]);
    const session = await client.acquireSession(id, { mode: "exclusive" });
    expect(await ask(session, "second")).toEqual({ status: "done", answer: "two" });
    await expect((await clientOf(socket)).acquireSession(id)).rejects.toMatchObject({ code: "locked" });
    await client.stop(id);
    await expect.poll(() => client.list()).toMatchObject([{ id, status: "stored" }]);
  });
});

describe.skipIf(!hasTmux)("in a terminal", () => {
  test.each(["workspace", "off"])("/detach hands over the run, the queue and the jobs, sandbox %s", async (sandbox) => {
    const midTurn = held(bash("echo second turn"));
    const start = { calls: [TICKER, "echo short"].map((command) => ["bash", { command, background: true }]) };
    const user = await hostingUser({ replies: [start, midTurn, "went on"] });
    const terminal = terminalOf(user, ["--sandbox", sandbox, "go"]);
    await expect.poll(() => user.model.requests.length).toBe(2);
    await terminal.enter("and be brief");
    await terminal.shows("queued");
    await terminal.enter("/detach");
    await terminal.shows("Detaching when this turn ends");
    midTurn.release();
    await terminal.shows("exit status 0");
    expect(terminal.text()).toMatch(/Job 1 went with it\.$/m);
    terminal.kill();

    const session = await onlySession(user);
    expect((await session.send({ type: "wait" })).outcome).toEqual({ status: "done", answer: "went on" });
    expect(user.sent("tool").at(-1)).toBe("second turn\n");
    expect(user.sent("user")).toContain("and be brief");
    expect(session.state.jobs).toMatchObject([
      { id: "1", status: "running" },
      { id: "2", status: "exited", exitCode: 0 },
    ]);
    const next = Number(user.read("ticks")) + 10;
    const everyTick = Array.from({ length: next }, (_, n) => `tick ${n + 1}\n`).join("");
    await expect
      .poll(async () => (await session.send({ type: "get_job_log", jobId: "1" })).output)
      .toContain(everyTick);
    const [, logPath] = /Log: (\S+)/.exec(user.sent("tool")[0]);
    await expect.poll(() => fs.readFileSync(logPath, "utf8")).toContain(everyTick);

    await session.send({ type: "stop_job", jobId: "1" });
    expect([session.state.jobs[0].status, await isTicking(user)]).toEqual(["stopped", false]);
  });

  test.each(["bubblewrap", "Landlock"])("under %s, new commands reach what ran before /detach", async (mechanism) => {
    const listen = `require("http").createServer((_, response) => response.end("served")).listen(0, "127.0.0.1",
      function () { require("fs").writeFileSync("port", String(this.address().port)) })`;
    const get = `fetch("http://127.0.0.1:" + process.argv[1]).then((response) => response.text()).then(console.log)`;
    const start = `node -e '${listen}' & (${TICKER}) & echo $! > pid; until [ -s port ]; do sleep 0.05; done`;
    const reach = `node -e '${get}' $(cat port); kill $(cat pid) && echo killed; touch ~/outside`;
    const user = await hostingUser({ replies: [bash(start), "started", bash(reach), "done"] });
    const terminal =
      mechanism === "Landlock"
        ? terminalOf(user, ["go"], { PATH: pathWithout("bwrap", user) })
        : terminalOf(user, ["--no-network", "go"]);
    await terminal.shows("started");
    await terminal.enter("/detach");
    await terminal.shows("exit status 0");
    expect(await isTicking(user)).toBe(true);
    await ask(await onlySession(user), "reach them");
    expect(user.sent("tool").at(-1)).toMatch(/^served\nkilled\n/);
    expect([await isTicking(user), user.has(path.join(user.home, "outside"))]).toEqual([false, false]);
  });

  test("a message that was queued behind the last reply is run after /detach", async () => {
    const lastReply = held("one");
    const user = await hostingUser({ replies: [lastReply, "two"] });
    const terminal = terminalOf(user, ["go"]);
    await expect.poll(() => user.model.requests.length).toBe(1);
    await terminal.enter("and then this");
    await terminal.shows("queued");
    await terminal.enter("/detach");
    await terminal.shows("Detaching when");
    lastReply.release();
    await terminal.shows("exit status 0");
    const session = await onlySession(user);
    expect((await session.send({ type: "wait" })).outcome).toEqual({ status: "done", answer: "two" });
    expect(session.state.notices).toEqual([]);
  });

  test.each([
    ["--max-turns", "3"],
    ["--max-cost", "0.35"],
  ])("%s counts on across /detach", async (flag, limit) => {
    const reply = { ...bash("true"), promptTokens: 1e5 };
    const midTurn = held(reply);
    const user = await hostingUser({ replies: [reply, midTurn], model: { cost: { input: 1, output: 0 } } });
    const terminal = terminalOf(user, [flag, limit, "go"]);
    await expect.poll(() => user.model.requests.length).toBe(2);
    await terminal.enter("/detach");
    await terminal.shows("Detaching when");
    midTurn.release();
    await terminal.shows("exit status 0");
    const { outcome } = await (await onlySession(user)).send({ type: "wait" });
    expect([outcome.reason, user.model.requests.length]).toEqual([expect.stringContaining(flag), 3]);
  });

  test("after /detach, an MCP server starts again and --until still holds", async () => {
    const server = scripted();
    const midTurn = held(bash("true"));
    const replies = [midTurn, call("mcp__s__echo", {}), "too early", bash("touch ok"), "done"];
    const user = await hostingUser({ replies, config: configOf({ s: server.entry }) });
    const terminal = terminalOf(user, ["--until", "test -e ok", "go"]);
    await expect.poll(() => user.model.requests.length).toBe(1);
    await terminal.enter("/detach");
    await terminal.shows("Detaching when");
    midTurn.release();
    await terminal.shows("exit status 0");
    const session = await onlySession(user);
    expect((await session.send({ type: "wait" })).outcome).toEqual({ status: "done", answer: "done" });
    expect(session.state.messages.find(({ toolName }) => toolName === "mcp__s__echo").isError).toBe(false);
    expect(server.pids().map(isRunning)).toEqual([false, true]);
  });

  test("closing the terminal on a question that holds up /detach refuses it, and the run goes on", async () => {
    const guard = `export default (pi) => pi.on("tool_call", async (_, { ui }) =>
      (await ui.confirm("May I?", "")) ? undefined : { block: true, reason: "refused" })`;
    const midTurn = held(bash("touch made"));
    const user = await hostingUser({ replies: [midTurn, "went on"], config: { "extensions/guard.ts": guard } });
    const terminal = terminalOf(user, ["go"]);
    await expect.poll(() => user.model.requests.length).toBe(1);
    await terminal.enter("/detach");
    await terminal.shows("Detaching when");
    midTurn.release();
    await terminal.shows("May I?");
    terminal.kill();
    await expect.poll(statuses(user)).toEqual(["idle"]);
    expect([user.has("made"), user.sent("tool")]).toEqual([false, [expect.stringContaining("refused")]]);
  });

  test("an attached terminal works in the session's folder, and leaving it after /new spares the jobs", async () => {
    const user = await hostingUser({ replies: [bash(TICKER, { background: true }), "started"] });
    await user.belay("--detach", "go");
    const terminal = terminalOf({ ...user, cwd: user.home }, ["attach"]);
    await terminal.shows("started");
    await terminal.enter("!touch typed; echo $((6 * 7))th");
    await expect.poll(terminal.text).toMatch(/42th[\s\S]*›/);
    await terminal.enter("/new");
    await terminal.shows("new session");
    await terminal.enter("/quit");
    await terminal.shows("The session runs on");
    expect([user.has("typed"), await isTicking(user)]).toEqual([true, true]);
  });

  test("picking a hosted session does not drop the command line's restrictions", async () => {
    const user = await hostingUser();
    await user.belay("--detach", "the task");
    await expect.poll(statuses(user)).toEqual(["idle"]);
    const terminal = terminalOf(user, ["-r", "--sandbox", "read-only"]);
    await terminal.shows("the task");
    terminal.press("Enter");
    await terminal.shows("keeps the flags");
  });

  test("the list of sessions says how to rename or delete one that is hosted", async () => {
    const user = await hostingUser();
    const id = (await user.belay("--detach", "the task")).stdout.trim();
    await expect.poll(statuses(user)).toEqual(["idle"]);
    const terminal = terminalOf(user, ["-r"]);
    await terminal.shows("the task");
    terminal.press("C-d");
    await terminal.shows("Keep it");
    for (const key of ["Down", "Enter"]) terminal.press(key);
    await terminal.shows(`That session is hosted. End it first: belay stop ${id}`);
    terminal.press("C-r");
    await terminal.shows("Name the session");
    await terminal.enter("another name");
    await terminal.shows("That session is hosted. Open it, and use /name.");
  });

  test.each(["SIGKILL", "SIGTERM"])("what was handed over dies with the host, on %s", async (signal) => {
    const user = await hostingUser({ replies: [bash(`setsid bash -c '${TICKER}' &`), "started"] });
    const terminal = terminalOf(user, ["--sandbox", signal === "SIGKILL" ? "off" : "workspace", "go"]);
    await terminal.shows("started");
    await terminal.enter("/detach");
    await terminal.shows("exit status 0");
    expect(await isTicking(user)).toBe(true);
    process.kill(hostPidsOf(user)[0], signal);
    await expect.poll(() => isTicking(user)).toBe(false);
  });

  test("the model hears of an inherited job's end", async () => {
    const build = "until [ -e end ]; do sleep 0.05; done; echo built $((6 * 7)); exit 3";
    const replies = [bash(build, { background: true }), "started", call("bash", { job: 1 }), bash("true"), "done"];
    const user = await hostingUser({ replies });
    const terminal = terminalOf(user, ["go"]);
    await terminal.shows("started");
    await terminal.enter("/detach");
    await terminal.shows("exit status 0");
    fs.writeFileSync(path.join(user.cwd, "end"), "");
    await ask(await onlySession(user), "wait for it");
    expect(user.sent("tool")[1]).toContain("Job 1 exited with code 3.");
    expect([...user.sent("tool"), ...user.sent("user")].join()).toContain("built 42");
  });

  test("after /detach, the run can be undone, extensions still shape it, and commands inherit no descriptor", async () => {
    const extension = `export default (pi) => {
      pi.registerFlag("colour", { type: "string" });
      pi.on("before_agent_start", (event) => ({ systemPrompt: event.systemPrompt + " colour=" + pi.getFlag("colour") }));
    }`;
    const midTurn = held(bash("echo before > a.txt"));
    const replies = [bash(TICKER.replace("> ticks", "> $TMPDIR/ticks"), { background: true }), midTurn];
    replies.push(bash("echo after > b.txt; ls /proc/self/fd"), "done");
    const user = await hostingUser({ replies, files: { "colour.ts": extension } });
    const terminal = terminalOf(user, ["-e", "./colour.ts", "--colour", "red", "go"]);
    await expect.poll(() => user.model.requests.length).toBe(2);
    await terminal.enter("/detach");
    await terminal.shows("Detaching when");
    midTurn.release();
    await terminal.shows("exit status 0");

    const session = await onlySession(user);
    await session.send({ type: "wait" });
    expect(user.sent("tool").at(-1)).toBe("0\n1\n2\n3\n");
    expect([user.has("a.txt"), user.has("b.txt")]).toEqual([true, true]);
    await session.send({ type: "undo" });
    expect([user.has("a.txt"), user.has("b.txt")]).toEqual([false, false]);
    const prompts = user.model.requests.map(({ messages }) => messages[0].content);
    expect([...new Set(prompts)]).toEqual([expect.stringContaining("colour=red")]);
  });

  test("plan mode and a change of model hold across /detach, even before the first prompt", async () => {
    const user = await hostingUser({ replies: [bash("touch made"), "a plan"] });
    const terminal = terminalOf(user, ["--model", "first"]);
    await terminal.shows("first");
    await terminal.enter("/model second");
    await expect.poll(terminal.text).toMatch(/· second ·/);
    await terminal.enter("/plan");
    await terminal.shows("read-only");
    await terminal.enter("/detach");
    await terminal.shows("exit status 0");
    expect((await onlySession(user)).state).toMatchObject({
      sandbox: "read-only",
      model: { id: "second" },
      notices: [],
    });
  });

  test("after /detach, a tool that was switched on stays on, and changed settings are taken up", async () => {
    const user = await hostingUser({ replies: ["first answer", "two"] });
    const terminal = terminalOf(user, ["go"]);
    await terminal.shows("first answer");
    await terminal.enter("/todos");
    await terminal.shows("list is empty");
    await terminal.enter("/detach");
    await terminal.shows("exit status 0");
    const file = path.join(user.agentDir, "settings.json");
    fs.writeFileSync(file, JSON.stringify({ ...JSON.parse(fs.readFileSync(file, "utf8")), defaultTools: ["+grep"] }));
    const session = await onlySession(user);
    await session.send({ type: "reload" });
    await ask(session, "more");
    const offered = user.model.requests[1].tools.map((tool) => tool.function.name);
    expect(offered).toEqual(expect.arrayContaining(["todo", "grep"]));
  });

  test("closing the terminal after /detach completes the detach", async () => {
    const midTurn = held(bash("true"));
    const user = await hostingUser({ replies: [midTurn, "went on"] });
    const terminal = terminalOf(user, ["go"]);
    await expect.poll(() => user.model.requests.length).toBe(1);
    await terminal.enter("/detach");
    await terminal.shows("Detaching when");
    terminal.kill();
    await new Promise((resume) => setTimeout(resume, 300));
    midTurn.release();
    await expect.poll(statuses(user)).toEqual(["idle"]);
    expect(await (await onlySession(user)).send({ type: "get_last_assistant_text" })).toEqual({ text: "went on" });
  });

  test("a run that the user stops while /detach waits stays stopped", async () => {
    const user = await hostingUser({ replies: [{ text: "going", hang: true }] });
    const terminal = terminalOf(user, ["go"]);
    await terminal.shows("going");
    await terminal.enter("/detach");
    await terminal.shows("Detaching when");
    terminal.press("Escape");
    await terminal.shows("exit status 0");
    expect([await statuses(user)(), user.model.requests.length]).toEqual([["idle"], 1]);
  });

  test("a hosted session asks its terminal about trust", async () => {
    const user = await hostingUser({
      settings: { hosted: true },
      files: { ".pi/settings.json": { defaultModel: "second" } },
    });
    const terminal = terminalOf(user, ["go"]);
    await expect.poll(terminal.text).toMatch(/trust/i);
    expect([await statuses(user)(), user.model.requests]).toEqual([["waiting"], []]);
    await terminal.shows("down select");
    for (const key of ["Down", "Enter"]) terminal.press(key);
    await terminal.shows("done");
  });

  test("closing the terminal stops an ordinary session cleanly", async () => {
    const user = await hostingUser({ replies: [bash(TICKER), "resumed"] });
    const terminal = terminalOf(user, ["go"]);
    await expect.poll(() => user.has("ticks")).toBe(true);
    terminal.kill();
    await expect.poll(() => isTicking(user)).toBe(false);
    expect(await user.ps()).toEqual([]);
    await expect.poll(async () => (await user.run(["-c", "-p", "again"])).stdout).toBe("resumed\n");
    expect(user.sent("tool")[0]).toContain("tick 1");
  });

  test("with the setting hosted, it runs on, and each way of resuming attaches", async () => {
    const reply = held("all done");
    const user = await hostingUser({ replies: [reply], settings: { hosted: true } });
    const first = terminalOf(user, ["the task"]);
    await expect.poll(() => user.model.requests.length).toBe(1);
    first.kill();
    reply.release();
    for (const args of [["attach"], ["-c"], ["-r"]]) {
      const terminal = terminalOf(user, args);
      if (args[0] === "-r") await terminal.shows("the task").then(() => terminal.press("Enter"));
      await expect.poll(terminal.text).toMatch(/› the task[\s\S]*all done/);
      await terminal.enter("/quit");
      await terminal.shows("The session runs on");
    }
    const unused = terminalOf(user);
    await unused.shows("first");
    await unused.enter("/quit");
    await unused.shows("exit status 0");
    expect(await statuses(user)()).toEqual(["idle"]);
  });

  test("an attached terminal says when its host is lost, and attach then starts a new one", async () => {
    const user = await hostingUser({ replies: ["all done"] });
    const id = (await user.belay("--detach", "go")).stdout.trim();
    const terminal = terminalOf(user, ["attach", id]);
    await terminal.shows("all done");
    process.kill(hostPidsOf(user)[0], "SIGKILL");
    await terminal.shows("exit status 1");
    expect(terminal.text()).toContain("host was lost");
    await terminalOf(user, ["attach", id]).shows("all done");
    expect(await user.ps()).toMatchObject([{ id }]);
  });
});
