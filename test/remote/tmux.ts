import { execFileSync, spawnSync } from "node:child_process";
import path from "node:path";
import { expect, onTestFinished } from "vitest";
import { CLI } from "../support/user.ts";

export const hasTmux = spawnSync("tmux", ["-V"]).status === 0;

let count = 0;

/** Runs the built command as `user` in a terminal of its own, under a tmux server that only this test knows. */
export function terminalOf(user, args = [], env = {}) {
  const socket = path.join(user.root, `tmux-${++count}`);
  const options = { cwd: user.cwd, env: { ...user.env, ...env }, encoding: "utf8" };
  const tmux = (...words) => execFileSync("tmux", ["-f", "/dev/null", "-u", "-S", socket, ...words], options);
  const script = '"$@"; echo "exit status $?"; exec cat';
  tmux("new-session", "-d", "-x", "140", "-y", "50", "sh", "-c", script, "sh", process.execPath, CLI, ...args);
  const terminal = {
    text: () => tmux("capture-pane", "-p", "-J", "-S", "-"),
    shows: (text) => expect.poll(terminal.text).toContain(text),
    press: (key) => tmux("send-keys", key),
    async enter(text) {
      tmux("send-keys", "-l", text);
      await terminal.shows(text);
      terminal.press("Enter");
    },
    kill: () => spawnSync("tmux", ["-S", socket, "kill-server"]),
  };
  onTestFinished(() => void terminal.kill());
  return terminal;
}
