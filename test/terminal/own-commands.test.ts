// What the user types after "!", wherever the session is.
import { execSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { canSkipSsh, startSshd } from "../builtin/sshd.ts";
import { clientOf, hostingUser, isRunning, serve } from "../remote/command.ts";
import { GIT } from "../support/checkpoints.ts";
import { KEY, openScreen } from "./screen.ts";

const EDITOR = String.raw`printf '\033[?1049hEDITING'; read line; printf '\033[?1049l'; sed -i.old "s/^pick/$line/" "$1"`;
const WAITING = "!echo $$ >pid; echo begun-$((1+1)); read line; echo got $line";
/** Matches once the command has given the terminal back. */
const ended = (pattern) => new RegExp(`${pattern}[\\s\\S]*›`);

function prepare(folder) {
  const commit = (name) => `echo >${name} && git add ${name} && ${GIT} commit -qm ${name}`;
  execSync(`git init -q && git config core.editor ./ed && ${commit("a")} && ${commit("b")}`, { cwd: folder });
  fs.writeFileSync(path.join(folder, "ed"), `#!/bin/sh\n${EDITOR}\n`, { mode: 0o755 });
}

async function served(user) {
  const session = await (await clientOf((await serve(user)).link)).create();
  return { session, attach: ["attach", session.state.sessionId] };
}

async function overSsh(user) {
  const sshd = await startSshd();
  user.env.PATH = sshd.PATH;
  return { args: ["--ssh", "box:work"], folder: sshd.at("home/work") };
}

const PLACES = {
  "in this process": async () => ({}),
  "in a shell of the user's choice": async (user) => {
    fs.writeFileSync(path.join(user.agentDir, "settings.json"), JSON.stringify({ shellPath: "/bin/sh" }));
    return {};
  },
  "in a host": async (user) => ({ args: ["attach", (await user.belay("--detach")).stdout.trim()] }),
  "in a server": async (user) => ({ args: (await served(user)).attach }),
  ...(!canSkipSsh && { "over SSH": overSsh }),
};

describe.each(Object.keys(PLACES))("a ! command %s", (place) => {
  async function open() {
    const user = await hostingUser();
    const { args, folder = user.cwd } = await PLACES[place](user);
    const pid = () => fs.readFileSync(path.join(folder, "pid"), "utf8").trim();
    return { user, folder, pid, screen: await openScreen(user, args) };
  }

  test("opens git's editor, whose screen the model does not see", async () => {
    const { user, folder, screen } = await open();
    prepare(folder);
    screen.submit(`!${GIT} rebase -i HEAD~1 && echo "left: $(git log --format=%s) é $TERM"`);
    await screen.sees("EDITING");
    screen.press("drop\r");
    await screen.sees(ended("left: a é xterm-256color"));
    await screen.ask("go", "done");
    expect(user.sent("user")[0]).toContain("left: a é");
    expect(user.sent("user")[0]).not.toContain("EDITING");
  });

  test("follows the window's size, and stops at Ctrl+C", async () => {
    const { screen } = await open();
    screen.submit("!while sleep 0.1; do stty size; done");
    await screen.sees("30 80");
    screen.child.resize(70, 30);
    await screen.sees("30 70");
    screen.press(KEY.ctrl("c"));
    await screen.sees(ended("✗ exit"));
  });

  test.each(["sleep 0.5 && touch made &", "sh -c '(sleep 0.5; touch made) &'"])("leaves running: %s", async (line) => {
    const { folder, screen } = await open();
    screen.submit(`!${line}`);
    await expect.poll(() => fs.readdirSync(folder)).toContain("made");
  });

  test("goes on after Ctrl+Z, and runs no more of itself after Ctrl+C", async () => {
    const { folder, screen } = await open();
    screen.submit("!sh -c 'echo begun-$((1+1)); read line; echo got $line; sleep 60'; touch made");
    await screen.sees("begun-2");
    screen.press(`${KEY.ctrl("z")}this\r`);
    await screen.sees("got this");
    screen.press(KEY.ctrl("c"));
    await screen.sees(ended("✗ exit"));
    expect(fs.readdirSync(folder)).not.toContain("made");
  });

  test("shows long output to its end, and outlives closing its streams", async () => {
    const { folder, screen } = await open();
    screen.submit("!seq 50000");
    await screen.sees(ended("49999\n50000\n"));
    screen.submit("!exec sh -c 'sleep 0.2; touch made' </dev/null >/dev/null 2>&1");
    await expect.poll(() => fs.readdirSync(folder)).toContain("made");
  });

  test.each(["SIGHUP", "SIGKILL"])("ends when its terminal goes with %s", async (signal) => {
    const { pid, screen } = await open();
    screen.submit(WAITING);
    await screen.sees("begun-2");
    screen.child.kill(signal);
    await expect.poll(() => isRunning(pid())).toBe(false);
  });
});

test("a second client keeps its own keys and commands, and then sees the first one's result", async () => {
  const user = await hostingUser({ replies: [{ text: "working on it\n\n", hang: true }] });
  const { attach } = await served(user);
  const [first, second] = [await openScreen(user, attach), await openScreen(user, attach)];
  first.submit(WAITING);
  await first.sees("begun-2");
  second.submit("!echo other-$((1+1))");
  await second.sees(ended("other-2"));
  second.submit("go");
  await second.sees("working on it");
  second.press(KEY.escape);
  await second.sees("Stopped.");
  first.press("mine\r");
  await first.sees(ended("got mine[\\s\\S]*other-2"));
  await second.sees(/✓ you .*\n[\s\S]*got mine/);
});

test("a switch of screens that arrives in two pieces still counts", async () => {
  const user = await hostingUser();
  const screen = await openScreen(user);
  screen.submit(
    String.raw`!stty -echo; printf 'A%s\033[?10' 1; read x; printf '49hB%s\033' 2; read x; printf '[?1049lC%s' 3`,
  );
  for (const shown of ["A1", "B2"]) {
    await screen.sees(shown);
    screen.press("\r");
  }
  await screen.sees(ended("C3"));
  await screen.ask("go", "done");
  expect(user.sent("user")[0]).toMatch(/\nA1C3$/);
});

test("an editor that is killed does not keep the terminal on its own screen", async () => {
  const screen = await openScreen(await hostingUser());
  screen.submit(String.raw`!printf '\033[?1049hA%s' 1; read x; kill -9 $$`);
  await screen.sees("A1");
  screen.press("\r");
  await screen.sees(ended("exit 137"));
  expect(screen.terminal.emulator.buffer.active.type).toBe("normal");
});

test.skipIf(process.platform !== "linux")(
  "unread keys hold up nobody, and no other process gets the terminal",
  async () => {
    const { session } = await served(await hostingUser());
    const terminal = { columns: 80, rows: 24 };
    const output = async (id) => (await session.send({ type: "read_terminal", id })).output;
    const running = session.send({ type: "bash", id: 1, terminal, command: "stty raw -echo; echo ready; sleep 600" });
    await expect.poll(() => output(1)).toContain("ready");
    await session.send({ type: "write_terminal", id: 1, keys: "x".repeat(2 ** 20) });
    const listing = session.send({ type: "bash", id: 2, terminal, command: "ls -l /proc/$$/fd/" });
    await expect.poll(() => output(2)).toBe(undefined);
    expect((await listing).output).toMatch(/^(?!.*ptmx).*\/dev\/pts\//s);
    await session.send({ type: "abort_bash", id: 1 });
    expect(await running).toMatchObject({ cancelled: true });
  },
);

test.each(canSkipSsh ? ["here"] : ["here", "over SSH"])(
  "without a terminal, an editor fails %s and says why",
  async (place) => {
    const user = await hostingUser();
    const { args, folder = user.cwd } = place === "here" ? {} : await overSsh(user);
    prepare(folder);
    const rpc = user.rpc(args);
    for (const command of [`${GIT} rebase -i HEAD~1`, "$EDITOR a"]) {
      const { data } = await rpc.send({ type: "bash", command });
      expect(data.exitCode).toBeGreaterThan(0);
      expect(data.output).toMatch(/has no terminal|without-a-terminal/);
    }
  },
);
