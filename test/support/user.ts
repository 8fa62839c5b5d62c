import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished } from "vitest";
import { scratchFolder, writeFiles } from "./folders.ts";
import { modelServer } from "./model-server.ts";

export const CLI = path.resolve(import.meta.dirname, "../../dist/cli.js");
export const PROVIDER_KEY = "test-key-7d1c9e5b3a2f48601b";

export const parseLines = (text) =>
  text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
const textOf = (content) => (typeof content === "string" ? content : content.map((part) => part.text ?? "").join(""));

/**
 * Someone with a new home folder, a project and a scripted model ("test/first"), who runs the built command.
 * `files` go in the project and `config` in the agent folder; `model` adds fields to the model.
 */
export async function newUser({
  replies = ["done"],
  summary,
  files = {},
  config = {},
  settings = {},
  model: fields = {},
} = {}) {
  const root = scratchFolder();
  const [home, cwd, tmp] = ["home", "project", "tmp"].map((name) => path.join(root, name));
  const agentDir = path.join(home, ".pi/agent");
  for (const folder of [cwd, tmp]) fs.mkdirSync(folder);
  const model = await modelServer(replies, { summary });
  const models = [{ id: "first", contextWindow: 200_000, input: ["text", "image"], ...fields }, { id: "second" }];
  writeFiles(cwd, files);
  writeFiles(agentDir, {
    "models.json": {
      providers: { test: { baseUrl: model.url, api: "openai-completions", apiKey: "$TEST_KEY", models } },
    },
    "settings.json": { defaultProvider: "test", defaultModel: "first", retry: { baseDelayMs: 5 }, ...settings },
    ...config,
  });
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    TMPDIR: tmp,
    LANG: "C.UTF-8",
    PI_OFFLINE: "1",
    TEST_KEY: PROVIDER_KEY,
  };

  function start(args, options = {}) {
    const child = spawn(process.execPath, [CLI, ...args], { cwd: options.cwd ?? cwd, env: { ...env, ...options.env } });
    const run = { child, stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (text) => {
        run[name] += text;
      });
    }
    child.stdin.on("error", () => {});
    run.ended = once(child, "close").then(([status]) => Object.assign(run, { status }));
    onTestFinished(() => void child.kill("SIGKILL"));
    return run;
  }

  const user = {
    root,
    home,
    cwd,
    tmp,
    agentDir,
    env,
    model,
    start,
    /** Resolves to `{ status, stdout, stderr }`. */
    run(args, options = {}) {
      const run = start(args, options);
      run.child.stdin.end(options.stdin);
      return run.ended;
    },
    /** The same, and it must succeed. */
    async belay(...args) {
      const run = await user.run(args);
      expect(run.status, run.stderr).toBe(0);
      return run;
    },
    rpc(args = [], options = {}) {
      const run = start(["--mode", "rpc", ...args], options);
      let sent = 0;
      run.records = () => parseLines(run.stdout);
      run.write = (record) => run.child.stdin.write(`${JSON.stringify(record)}\n`);
      run.next = async (matches) => {
        await expect.poll(() => run.records().some(matches), { message: run.stderr }).toBe(true);
        return run.records().find(matches);
      };
      run.send = (command) => {
        const id = `command-${++sent}`;
        run.write({ id, ...command });
        return run.next((record) => record.type === "response" && record.id === id);
      };
      /** Resolves to the run's outcome. */
      run.prompt = async (message) => {
        expect(await run.send({ type: "prompt", message })).toMatchObject({ success: true });
        return (await run.send({ type: "wait" })).data.outcome;
      };
      return run;
    },
    read: (name) => fs.readFileSync(path.resolve(cwd, name), "utf8"),
    has: (name) => fs.existsSync(path.resolve(cwd, name)),
    /** The texts of the last request's messages with this role: "system", "user", "assistant" or "tool". */
    sent: (role) =>
      model.requests
        .at(-1)
        .messages.filter((message) => message.role === role)
        .map(({ content }) => textOf(content ?? "")),
    toolNames: () => model.requests.at(-1).tools.map((tool) => tool.function.name),
    sessionFiles() {
      const folder = path.join(agentDir, "sessions");
      const names = fs.existsSync(folder) ? fs.readdirSync(folder, { recursive: true }) : [];
      return names
        .filter((name) => name.endsWith(".jsonl"))
        .sort()
        .map((name) => path.join(folder, name));
    },
  };
  return user;
}
