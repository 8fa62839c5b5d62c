import fs from "node:fs";
import { rgPath } from "@vscode/ripgrep";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/folders.ts";
import { bash, call } from "../support/model-server.ts";
import { newUser } from "../support/user.ts";
import { canSkipSsh, startSshd } from "./sshd.ts";

const SSH = ["--ssh", "box:work"];
/** Ticks in the foreground, and in a child that ignores SIGTERM. */
const TICKING = "tick() { while sleep 0.05; do echo >>ticks; done; }; (trap '' TERM; tick) & tick";

async function remoteUser(replies, options) {
  const sshd = await startSshd();
  const user = await newUser({ replies, ...options });
  user.env.PATH = sshd.PATH;
  const remote = (name = "") => sshd.at(`home/work/${name}`).replace(/\/$/, "");
  async function hasStoppedTicking() {
    const { size } = fs.statSync(remote("ticks"));
    await new Promise((resume) => setTimeout(resume, 500));
    return fs.statSync(remote("ticks")).size === size;
  }
  return { sshd, user, remote, hasStoppedTicking };
}

describe.skipIf(canSkipSsh)("--ssh", () => {
  test("runs every tool and the check there, with that machine's paths and instructions", async () => {
    const calls = [
      ["write", { path: "src/a.txt", content: "one\n" }],
      ["edit", { path: "src/a.txt", edits: [{ oldText: "one", newText: "two" }] }],
      ["read", { path: "~/work/src/a.txt" }],
      ["grep", { pattern: "two" }],
      ["find", { pattern: "*.txt" }],
      ["ls", {}],
      ["bash", { command: 'pwd; echo "key=$TEST_KEY."' }],
      ["bash", { command: "seq 20000" }],
    ];
    const local = {
      files: { "AGENTS.md": "Local rules." },
      config: { "AGENTS.md": "My rules.", "skills/s/SKILL.md": "---\nname: s\ndescription: A skill\n---\n" },
    };
    const { sshd, user, remote } = await remoteUser([{ calls }, "done"], local);
    writeFiles(remote(), { "AGENTS.md": "Remote rules." });
    fs.symlinkSync(rgPath, sshd.at("remote-bin/rg"));
    await user.belay("-p", ...SSH, "--tools", "+grep,+find,+ls", "--until", "grep two src/a.txt", "go");

    const expected = ["two", "src/a.txt:1: two", "src/a.txt", "src/", `${remote()}\nkey=.`];
    expect(user.sent("tool").slice(2, 7)).toEqual(expected.map((text) => expect.stringContaining(text)));
    expect(fs.readdirSync(user.cwd)).toEqual(["AGENTS.md"]);
    expect(user.sent("system")[0]).toMatch(new RegExp(`My rules.*Remote rules.*Working folder: ${remote()}`, "s"));
    const everything = JSON.stringify(user.model.requests);
    for (const text of [user.root, process.cwd(), "Local rules"]) expect(everything).not.toContain(text);
    expect(sshd.logins()).toBe(1);
  });

  test.skipIf(fs.existsSync("/usr/bin/rg"))("says so if ripgrep is not there", async () => {
    const { user } = await remoteUser([call("grep", { pattern: "x" }), "done"]);
    await user.belay("-p", ...SSH, "--tools", "+grep", "go");
    expect(user.sent("tool")[0]).toContain("rg is not installed on the remote machine");
  });

  test.each([[["--plan"]], [["--sandbox", "read-only"]]])("with %j nothing is written there", async (flags) => {
    const { user, remote } = await remoteUser([bash("touch a"), call("write", { path: "b", content: "" }), "done"]);
    await user.belay("-p", ...SSH, ...flags, "go");
    expect(fs.readdirSync(remote())).toEqual([".keep"]);
  });

  test.each(["abort", "exit", "SIGKILL"])("remote commands end on %s", async (how) => {
    const command = bash(TICKING, { background: how === "exit" });
    const { user, remote, hasStoppedTicking } = await remoteUser([command, "done"]);
    const rpc = user.rpc(SSH);
    await rpc.send({ type: "prompt", message: "go" });
    await expect.poll(() => fs.existsSync(remote("ticks"))).toBe(true);
    if (how === "abort") await rpc.send({ type: "abort" });
    else if (how === "exit") rpc.child.stdin.end();
    else rpc.child.kill(how);
    await expect.poll(hasStoppedTicking).toBe(true);
  });

  test("never falls back to this machine", async () => {
    const { sshd, user } = await remoteUser([bash("touch here")]);
    const refusal = async (...flags) => {
      const { status, stderr } = await user.run(["-p", ...flags, "go"]);
      expect(status).not.toBe(0);
      return stderr;
    };
    expect(await refusal("--ssh", "box:gone")).toContain("there is no folder gone");
    expect(await refusal("--ssh=-V:work")).toContain("--ssh cannot be");
    expect(await refusal("--ssh=")).toContain("--ssh cannot be");
    expect(await refusal(...SSH, "--no-network")).toContain("cannot enforce");
    fs.writeFileSync(sshd.at("user.pub"), "");
    expect(await refusal(...SSH)).toMatch(/Cannot work on box: .*Permission denied/);
    expect(user.model.requests).toEqual([]);
  });

  test("stays there when a new session starts while the host is out of reach", async () => {
    const { sshd, user } = await remoteUser([bash("touch here"), "done"]);
    const rpc = user.rpc(SSH);
    await rpc.send({ type: "get_state" });
    fs.writeFileSync(sshd.at("user.pub"), "");
    await rpc.send({ type: "new_session" });
    expect(JSON.stringify([await rpc.prompt("go"), user.model.requests])).toContain("Cannot work on box");
    expect(user.has("here")).toBe(false);
  });
});
