import { execSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { GIT } from "../support/checkpoints.ts";
import { bash, call } from "../support/model-server.ts";
import { newUser } from "../support/user.ts";
import { KEY, openScreen } from "../terminal/screen.ts";

const FLAGS = ["--tools", "+subagent"];
const LINES = "one\ntwo\nthree\nfour\nfive\n";
const textOf = ({ content }) => (typeof content === "string" ? content : (content?.[0].text ?? ""));

/** Each task is a command that its agent runs. It reports once `release(task)` is called, or at once if not `held`. */
async function team(tasks, { held = false, args = {}, ...more } = {}) {
  const gates = new Map(tasks.map((task) => [task, {}]));
  for (const gate of gates.values()) gate.opened = new Promise((open) => Object.assign(gate, { open }));
  const start = call("subagent", { tasks: tasks.map((task) => ({ task })), background: true, ...args });
  async function reply({ messages }) {
    const prompt = textOf(messages[1]);
    const isFirst = messages.every(({ role }) => role !== "assistant");
    if (prompt === "delegate") return isFirst ? start : "noted";
    const task = tasks.find((one) => prompt.includes("You work in a copy") && prompt.startsWith(one)) ?? tasks[0];
    if (isFirst) return bash(prompt.split("\n")[0]);
    gates.get(task).isReached = true;
    if (held) await gates.get(task).opened;
    return `I saw: ${textOf(messages.at(-1))}`;
  }
  const user = await newUser({ replies: [reply], files: { "a.txt": LINES }, ...more });
  const heard = () => user.model.requests.findLast(({ messages }) => textOf(messages[1]) === "delegate").messages;
  return Object.assign(user, {
    release: (task) => gates.get(task).open(),
    untilHeld: () => expect.poll(() => [...gates.values()].every(({ isReached }) => isReached)).toBe(true),
    heard: () => heard().map(textOf).join("\n"),
    copies: () => fs.readdirSync(path.join(user.agentDir, "belay-copies")),
  });
}

async function atWork(tasks, more) {
  const user = await team(tasks, { held: true, ...more });
  const rpc = user.rpc(FLAGS);
  expect(await rpc.prompt("delegate")).toMatchObject({ status: "done" });
  await user.untilHeld();
  const finish = async (task) => {
    user.release(task);
    await expect.poll(user.heard).toContain(`Sub-agent ${tasks.indexOf(task) + 1}. agent: done`);
    await rpc.send({ type: "wait" });
  };
  return { user, rpc, finish };
}

const said = (rpc, text) => rpc.next((record) => JSON.stringify(record).includes(text));

test("agents work apart, wake the parent, and are merged and undone one by one", async () => {
  const tasks = ["sed -i.bak s/one/1/ a.txt; rm a.txt.bak", "sed s/five/5/ a.txt >b.txt; cp b.txt a.txt"];
  const { user, rpc, finish } = await atWork(tasks);
  await rpc.send({ type: "abort" });
  expect([user.read("a.txt"), user.has("b.txt")]).toEqual([LINES, false]);
  await finish(tasks[0]);
  await finish(tasks[1]);
  expect(user.read("a.txt")).toBe("1\ntwo\nthree\nfour\n5\n");
  expect(user.heard()).toContain("`b.txt` added +5 -0");
  await expect.poll(user.copies).toEqual([]);
  expect((await rpc.send({ type: "undo" })).data.editorText).toBeUndefined();
  expect([user.read("a.txt"), user.has("b.txt")]).toEqual([LINES.replace("one", "1"), false]);
  await rpc.send({ type: "undo" });
  expect(user.read("a.txt")).toBe(LINES);
});

test("an agent's commands see its copy at the project's own path too, and cannot write there", async () => {
  const task = "echo changed >a.txt; cd ~/../project; wc -c a.txt; touch stray";
  const { user, finish } = await atWork([task]);
  await finish(task);
  expect([user.heard(), user.has("stray")]).toEqual([expect.stringContaining("I saw: 8 a.txt"), false]);
});

test("a conflict is named, and keeps both the user's version and the agent's", async () => {
  const task = "echo theirs >a.txt; echo new >b.txt";
  const { user, rpc, finish } = await atWork([task]);
  fs.writeFileSync(path.join(user.cwd, "a.txt"), "mine\n");
  await finish(task);
  expect([user.read("a.txt"), user.read("b.txt")]).toEqual(["mine\n", "new\n"]);
  expect(user.heard()).toMatch(/`a.txt`: a conflict.*-five\n\+theirs/s);
  fs.writeFileSync(path.join(user.cwd, "a.txt"), LINES);
  await rpc.prompt("/agents 1 apply");
  expect(user.read("a.txt")).toBe("theirs\n");
});

test("the user looks into an agent, steers it, and stops another, whose work waits", async () => {
  const tasks = ["echo first >b.txt", "echo second >c.txt"];
  const { user, rpc, finish } = await atWork(tasks);
  await rpc.prompt("/agents 1");
  await said(rpc, "> bash echo first");
  await rpc.prompt("/agents 1 steer be brief");
  await rpc.prompt("/agents stop 2");
  await said(rpc, "Its work is kept");
  await finish(tasks[0]);
  expect(user.heard()).toContain("I saw: be brief");
  expect(user.has("c.txt")).toBe(false);
  await rpc.prompt("/agents 2 diff");
  await said(rpc, "+second");
});

test.each(["SIGTERM", "SIGKILL"])("work outlives a session that ends by %s", async (signal) => {
  const { user, rpc } = await atWork(["echo made >b.txt"]);
  rpc.child.kill(signal);
  await rpc.ended;
  expect(user.has("b.txt")).toBe(false);
  expect((await user.belay("-p", "/agents")).stderr).toMatch(/echo made.*not applied/);
  await user.belay("-p", "/agents 1 apply");
  expect(user.read("b.txt")).toBe("made\n");
  await expect.poll(user.copies).toEqual([]);
});

test("a headless run waits for its agents, and is undone with them", async () => {
  const user = await team(["echo 1 >b.txt", "echo 2 >c.txt"]);
  await user.belay("-p", ...FLAGS, "delegate");
  expect([user.read("b.txt"), user.read("c.txt")]).toEqual(["1\n", "2\n"]);
  await user.belay("undo");
  expect([user.has("b.txt"), user.has("c.txt")]).toEqual([false, false]);
});

test("a copy lacks what the sandbox hides, and its agent cannot write the original", async () => {
  const files = { "a.txt": LINES, "private/notes": "hidden words" };
  const user = await team(['cat private/notes; echo x >"$HOME/../project/a.txt"'], {
    files,
    settings: { sandbox: { denyRead: ["private"] } },
  });
  await user.run(["-p", "--allow-write", user.root, ...FLAGS, "delegate"]);
  expect(user.heard()).toMatch(/No such file.*It changed no file/s);
  expect([user.read("a.txt"), user.read("private/notes")]).toEqual(Object.values(files));
});

test("in plan mode an agent gets no copy, and cannot write", async () => {
  const user = await team(["touch b.txt"]);
  await user.belay("-p", "--plan", ...FLAGS, "delegate");
  expect(user.heard()).toContain("agent: done");
  expect([user.has("b.txt"), fs.existsSync(path.join(user.agentDir, "belay-copies"))]).toEqual([false, false]);
});

test("a secret stays masked in a copy, and is applied as itself", async () => {
  const secret = "q8Zr2LmX7vB4nK9sT1wY6cH3";
  const user = await team(["cat .env; cp .env .env.local"], { files: { ".env": `API_TOKEN=${secret}\n` } });
  await user.belay("-p", ...FLAGS, "delegate");
  expect(user.heard()).toContain("API_TOKEN=MASKED_SECRET_");
  expect(JSON.stringify(user.model.requests)).not.toContain(secret);
  expect(user.read(".env.local")).toContain(secret);
});

test("the terminal shows who is at work, and asks before it quits", async () => {
  const user = await team(["echo made >b.txt"], { held: true });
  const screen = await openScreen(user, FLAGS);
  await screen.ask("delegate", "noted");
  await screen.sees(/1\. agent: working.*echo made/);
  await user.untilHeld();
  await screen.sees(/1 turn/);
  await screen.sees(/✓ subagent/);
  screen.press(KEY.ctrl("d"));
  await screen.sees("1 sub-agent still running");
});

test("a copy stays for the commits that its agent made", async () => {
  const user = await team([`git checkout -qb side; touch b.txt; git add .; ${GIT} commit -qm b; git checkout -q main`]);
  execSync(`git init -qb main && git add . && ${GIT} commit -qm a`, { cwd: user.cwd, env: user.env });
  await user.belay("-p", ...FLAGS, "delegate");
  const [, copy] = /Its commits stay.* kept in (\S+)\. /.exec(user.heard());
  expect(user.has(`${copy}/.git/refs/heads/side`)).toBe(true);
});
