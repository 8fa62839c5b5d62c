import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { bash } from "../support/model-server.ts";
import { KEY, newScreen, openScreen, received } from "./screen.ts";

const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const hang = { text: "working on it\n\n", hang: true };
const lines = Array.from({ length: 40 }, (_, n) => `line ${n} @a.txt`).join("\n");

function installProgram(user, name, script) {
  fs.writeFileSync(path.join(user.home, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return { PATH: `${user.home}:${user.env.PATH}` };
}

test("a long paste is sent whole, attaches nothing, and stays folded in the transcript", async () => {
  const { user, screen } = await newScreen({ files: { "a.txt": "PRIVATE" } });
  screen.press("see ");
  screen.paste(lines);
  await screen.ask("", "done");
  expect(user.sent("user")).toEqual([`see ${lines}`]);
  expect(await screen.text()).toContain("› see [paste: 40 lines]");
  screen.press(KEY.ctrl("o"));
  await screen.sees("line 39");
});

test("a mention completes, and attaches the file or its lines; other words stay text", async () => {
  const files = { "src/tide-table.ts": "one\ntwo\nthree\n", "my notes.md": "NOTES" };
  const { user, screen } = await newScreen({ files });
  screen.press("@tidetab");
  await screen.sees("→ tide-table.ts");
  screen.press(KEY.tab);
  await screen.sees("@src/tide-table.ts");
  await screen.ask('\x7f:2-2, (@"my notes.md") and @nobody.', "done");
  const [sent] = user.sent("user");
  expect(sent).toMatch(/two[\s\S]*NOTES/);
  expect(sent).not.toMatch(/one|three/);
});

test("queued messages can be edited, are given back by Escape, and can be sent at once", async () => {
  const { user, screen } = await newScreen({ replies: [hang, hang, "at last"] });
  screen.submit("start");
  await screen.sees("working on it");
  screen.submit("steer");
  screen.press("later", KEY.altEnter);
  await screen.sees(/queued: "steer"\n afterwards: "later" +enter send now · alt\+up edit/);
  screen.press(KEY.altUp);
  await screen.sees(/› steer\n\n +later\n─/);
  screen.submit("!");
  await screen.sees('queued: "steer later!"');
  screen.press(KEY.escape);
  await screen.sees(/Stopped\.[\s\S]*› steer\n\n +later!\n─/);

  screen.press(KEY.enter);
  await received(user, "later!");
  screen.submit("urgent");
  await screen.sees('queued: "urgent"');
  await screen.ask("", "at last");
  await received(user, "urgent");
});

test("! shows a command once and tells the model; !! tells it nothing; Ctrl+C stops one", async () => {
  const { user, screen } = await newScreen();
  await screen.ask("!echo told-$((1+1))", /told-2[\s\S]*›/);
  await screen.ask("!!echo hidden-$((1+1))", /hidden-2[\s\S]*›/);
  screen.submit("!!echo begun-$((1+1)); sleep 100");
  await screen.sees("begun-2");
  screen.press(KEY.ctrl("c"));
  await screen.sees(/exit 130[\s\S]*›/);
  await screen.ask("go", "done");
  expect((await screen.text()).match(/told-2/g)).toHaveLength(1);
  expect(user.sent("user").join()).toContain("told-2");
  expect(user.sent("user").join()).not.toContain("hidden");
});

test("a long line of output wraps while there is room for it", async () => {
  const { screen } = await newScreen({ replies: [bash("seq -s ' ' 100 120; false"), "done"] }, [], { columns: 40 });
  await screen.ask("go", / 100 101 .*\n.*\n.* 120\n/);
});

test("an unknown command gets a suggestion, stays in the editor and is not sent; a path is a prompt", async () => {
  const { user, screen } = await newScreen();
  screen.submit("/modle x");
  await screen.sees(/no command \/modle\. Did you mean \/model\?[\s\S]*› \/modle x/);
  expect(user.model.requests).toEqual([]);
  await screen.ask(`${KEY.ctrl("u")}/usr/bin/x is broken`, "done");
  expect(user.sent("user")).toEqual(["/usr/bin/x is broken"]);
});

test("closing the terminal ends the session, and keeps the draft and the history in private files", async () => {
  const { user, screen } = await newScreen({ replies: ["done", bash("echo $$ > pid; sleep 100")] });
  await screen.ask("an old prompt", "done");
  screen.submit("run");
  await expect.poll(() => user.has("pid")).toBe(true);
  screen.press("half a thought ");
  screen.paste(lines);
  await screen.sees("[paste");
  screen.child.kill("SIGHUP");
  expect(await screen.exited).toBe(129);

  const again = await openScreen(user, ["-c"]);
  await again.sees("› half a thought [paste: 40 lines]");
  const beside = await openScreen(user);
  beside.press(KEY.ctrl("r"), "old", KEY.enter);
  await beside.sees(/─\n › an old prompt\n─/);
  expect(await beside.text()).not.toContain("half a thought");
  expect(fs.statSync(path.join(user.agentDir, "belay/prompts.jsonl")).mode & 0o777).toBe(0o600);
});

test("a session that is not stored leaves no prompt on disk", async () => {
  const { user, screen } = await newScreen({}, ["--no-session"]);
  await screen.ask("private", "done");
  screen.press("draft");
  await screen.sees("› draft");
  screen.child.kill("SIGTERM");
  expect(await screen.exited).toBe(143);
  expect(["prompts.jsonl", "drafts"].filter((name) => user.has(path.join(user.agentDir, "belay", name)))).toEqual([]);
});

test("Ctrl+C clears the draft, which Up brings back, and quits when pressed twice", async () => {
  const { screen } = await newScreen();
  screen.press("oops", KEY.ctrl("c"));
  await screen.sees("ctrl+c again to quit");
  screen.press(KEY.up);
  await screen.sees("› oops");
  screen.press(KEY.ctrl("c"), KEY.ctrl("c"));
  expect(await screen.exited).toBe(0);
});

test("the draft goes through $EDITOR, and an image comes from the clipboard", async () => {
  const { user } = await newScreen();
  installProgram(user, "append", 'printf " $1\\r\\n" >> "$2"');
  const env = { ...installProgram(user, "wl-paste", `echo ${png} | base64 -d`), EDITOR: "append edited" };
  const screen = await openScreen(user, [], { env });
  screen.press("typed", KEY.ctrl("g"));
  await screen.sees(/› typed edited\n─/);
  if (process.platform !== "linux") return;
  screen.press(KEY.ctrl("v"));
  await screen.sees("[image ");
  await screen.ask("", "done");
  expect(JSON.stringify(user.model.requests[0])).toContain("data:image/png;base64,");
});

test("a sandboxed job cannot change the draft while it is in $EDITOR", async () => {
  const job = 'until [ -s where ]; do sleep 0.05; done; echo " planted" >> "$(cat where)"; touch tried';
  const { user } = await newScreen({ replies: [bash(job, { background: true }), "It runs."] });
  const editor = 'echo "$1" > where; until [ -e tried ]; do sleep 0.05; done; printf " edited" >> "$1"';
  const screen = await openScreen(user, [], { env: { ...installProgram(user, "slow", editor), EDITOR: "slow" } });
  await screen.ask("start", "It runs.");
  screen.press("typed", KEY.ctrl("g"));
  await screen.sees("edited");
  expect(await screen.text()).toMatch(/› typed edited\n─/);
  expect(fs.readdirSync(path.join(user.agentDir, "belay/editing"))).toEqual([]);
});

test("an image that is dropped on the terminal is attached", async () => {
  const { user, screen } = await newScreen();
  fs.writeFileSync(path.join(user.tmp, "a shot.png"), Buffer.from(png, "base64"));
  screen.paste(`${user.tmp}/a\\ shot.png `);
  await screen.ask("what is it?", "done");
  expect(JSON.stringify(user.model.requests[0])).toContain("data:image/png;base64,");
});

test("keybindings.json rebinds a key, and its mistakes are named", async () => {
  const config = { "keybindings.json": '\ufeff{ "app.model.select": "ctrl+n", // mine\r\n "app.exitt": "f2", }' };
  const { screen } = await newScreen({ config });
  await screen.sees(/Did\s+you\s+mean\s+"app.exit"/);
  screen.press(KEY.ctrl("n"));
  await screen.sees("── Model");
});

test("a terminal with Kitty's keyboard protocol is asked for it, understood, and given its own keys back", async () => {
  const { user } = await newScreen();
  const screen = await openScreen(user, [], { answers: { "\x1b[?u": "\x1b[?0u" } });
  await expect.poll(() => screen.terminal.written).toContain("\x1b[>5u");
  screen.press("one", "\x1b[13;2u", "two words", "\x1b[119;5u", "\x1b[57414u");
  await received(user, /^one\ntwo ?$/);
  await screen.lacks("esc stop");
  screen.press("\x1b[100;5u");
  expect(await screen.exited).toBe(0);
  expect(screen.terminal.written.split("\x1b[>5u").at(-1)).toContain("\x1b[<u");
});

test("a paste without markers is one draft, and no line of it is run", async () => {
  const { user, screen } = await newScreen();
  // The terminal's answers to the queries at start-up must not arrive in one read with the paste.
  screen.press("x");
  await screen.sees(/› +x/);
  screen.press(KEY.ctrl("u"));
  await screen.lacks(/› +x/);
  screen.press("!touch first\r!touch second\r");
  await screen.sees("[paste: 2 lines]");
  await screen.ask("", "done");
  expect(user.sent("user")).toEqual(["!touch first\n!touch second\n"]);
  expect([user.has("first"), user.has("second")]).toEqual([false, false]);
});

test("a sentence that starts like a command is kept, and then sent", async () => {
  const { user, screen } = await newScreen();
  screen.submit("/quit returns a 404");
  await screen.sees(/takes no words[\s\S]*› +\/quit returns a 404/);
  await screen.ask("", "done");
  await received(user, "/quit returns a 404");
});

test("quitting with a job running asks first", async () => {
  const { screen } = await newScreen({ replies: [bash("sleep 100", { background: true }), "It runs."] });
  await screen.ask("serve", "It runs.");
  screen.press(KEY.ctrl("d"));
  await screen.sees(/1 job still running.*\n sleep 100[\s\S]*→ Stay/);
  screen.press(KEY.enter);
  await screen.lacks("still running");
  await screen.ask("/exit", "still running");
  screen.press(KEY.ctrl("d"));
  expect(await screen.exited).toBe(0);
});

test("/status, /cost and /clear do what they do elsewhere", async () => {
  const { screen } = await newScreen();
  await screen.ask("/status", /sandbox +workspace/);
  await screen.ask("hello", "done");
  await screen.ask("/cost", /1 prompt[\s\S]*cost/);
  await screen.ask("/clear", "new session");
});
