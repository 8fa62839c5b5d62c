// `npm run test:live`: the installed command against a real model, on llama-server's three routes and embedded.
import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { emptyUsage, type Message, textOf, toolCallsOf } from "../../src/ai/messages.ts";
import { fetchModel, installBelay, installServer, type LiveModel } from "./setup.ts";

const ROUTES = ["openai-completions", "openai-responses", "anthropic-messages"];
const README = "Tidewatch is a command-line tool that prints the times of high and low tide for any harbour.\n";
/** Files and answers for the worked examples. */
const EXAMPLES = {
  "NOTES.md": "Breadbox is a library that scales baking recipes.",
  "ABOUT.md": "Starlog is a web app that keeps a diary of telescope observations.",
  "INTRO.md": "Pedal is a service that plans bicycle routes.",
};
const RUN_TIMEOUT_MS = 600_000;

const home = process.env.LIVE_DIR ?? path.join(os.homedir(), ".cache/belay-live");
const threads = process.env.LIVE_THREADS ?? "1";
const agentDir = path.join(home, "agent");
const project = path.join(home, "project");
const promptFor = (file: string): string => `read ${file} and tell me what this project does in one sentence`;

async function freePort(): Promise<number> {
  const probe = net.createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as net.AddressInfo;
  await once(probe.close(), "close");
  return port;
}

function startServer(program: string, model: LiveModel, port: number): ChildProcess {
  const args = ["--model", model.file, "--port", String(port), "--threads", threads, "--parallel", "1"];
  const template = model.needsTemplate ? ["--chat-template-file", "scripts/live/template.jinja"] : [];
  const log = fs.openSync(path.join(home, "server.log"), "w");
  return spawn(program, [...args, "--ctx-size", "8192", "--temp", "0", "--jinja", ...template], {
    stdio: ["ignore", log, log],
  });
}

async function waitUntilReady(server: ChildProcess, root: string): Promise<void> {
  while (!(await fetch(`${root}/health`).catch(() => undefined))?.ok) {
    if (server.exitCode !== null || server.signalCode) throw new Error(`llama-server stopped. See ${home}/server.log.`);
    await sleep(200);
  }
}

/** A session in which the same request was answered properly for other files. */
function sessionWithExamples(): string {
  const origin = { api: "example", provider: "example", model: "example", usage: emptyUsage(), timestamp: 0 };
  const messages = Object.entries(EXAMPLES).flatMap(([file, text], index): Message[] => {
    const call = { type: "toolCall", id: `call_${index}`, name: "read", arguments: { path: file } } as const;
    const content = [{ type: "text", text } as const];
    return [
      { role: "user", content: promptFor(file), timestamp: 0 },
      { role: "assistant", content: [call], stopReason: "toolUse", ...origin },
      { role: "toolResult", toolCallId: call.id, toolName: "read", content, isError: false, timestamp: 0 },
      { role: "assistant", content, stopReason: "stop", ...origin },
    ];
  });
  const timestamp = new Date().toISOString();
  const idOf = (index: number): string | null => (index < 0 ? null : String(index).padStart(8, "0"));
  const header = { type: "session", version: 3, id: crypto.randomUUID(), timestamp, cwd: project };
  const entries = messages.map((message, n) => ({
    type: "message",
    id: idOf(n),
    parentId: idOf(n - 1),
    timestamp,
    message,
  }));
  return [header, ...entries].map((line) => `${JSON.stringify(line)}\n`).join("");
}

function describe(message: Message): string {
  const calls = message.role === "assistant" ? toolCallsOf(message) : [];
  const parts = [
    textOf(message.content),
    ...calls.map((call) => `CALL ${call.name} ${JSON.stringify(call.arguments)}`),
  ];
  const detail = message.role === "assistant" ? ` (${message.stopReason}, ${message.usage.totalTokens} tokens)` : "";
  return `  ${message.role}${detail}: ${parts.join(" ").trim().replaceAll("\n", "\n    ")}`;
}

interface Outcome {
  /** The model's words came back with their token counts, and no request failed. */
  answered: boolean;
  /** It also called `read`, got the file, and the run ended well. */
  usedTool: boolean;
}

/** Runs the prompt and prints what the session file gained. */
function ask(belay: string, modelArgs: string[], earlier: string): Outcome {
  const session = path.join(home, "session.jsonl");
  fs.rmSync(session, { force: true });
  if (earlier) fs.writeFileSync(session, earlier);
  const args = [...modelArgs, "--session", session, "--max-turns", "4", "-p", promptFor("README.md")];
  const env = { ...process.env, PI_CODING_AGENT_DIR: agentDir, PI_OFFLINE: "1", BELAY_LOCAL_THREADS: threads };
  const run = spawnSync(belay, args, { cwd: project, env, encoding: "utf8", input: "", timeout: RUN_TIMEOUT_MS });
  const lines = fs.existsSync(session) ? fs.readFileSync(session, "utf8").slice(earlier.length).split("\n") : [];
  const messages: Message[] = lines
    .flatMap((line) => (line && JSON.parse(line).message) || [])
    .filter((message) => message.role !== "system");
  const printed = { stdout: run.stdout, stderr: run.stderr, status: run.status ?? run.signal };
  console.log([...messages.map(describe), `  ${JSON.stringify(printed)}`].join("\n"));
  const replies = messages.filter((message) => message.role === "assistant");
  const answered =
    replies.length > 0 && replies.every((reply) => reply.stopReason !== "error" && reply.usage.output > 0);
  const gotFile = messages.some(
    (message) => message.role === "toolResult" && textOf(message.content).includes(README.trim()),
  );
  return { answered, usedTool: answered && gotFile && run.status === 0 && run.stdout.trim() !== "" };
}

/** A model too small to think of the tool gets a second run, after worked examples. The verdict says which it took. */
function verdictOn(name: string, belay: string, modelArgs: string[]): string {
  console.log(`\n== ${name}`);
  const unaided = ask(belay, modelArgs, "");
  if (!unaided.answered) return "FAIL: no answer";
  if (unaided.usedTool) return "pass: called read unaided";
  console.log(`\n== ${name}, after worked examples`);
  const aided = ask(belay, modelArgs, sessionWithExamples());
  return aided.usedTool ? "pass: called read only after worked examples" : "FAIL: no round trip through read";
}

fs.mkdirSync(project, { recursive: true });
fs.mkdirSync(agentDir, { recursive: true });
fs.writeFileSync(path.join(project, "README.md"), README);
const [program, model, belay] = [installServer(home), await fetchModel(home), installBelay(home)];
console.log(`model: ${model.file}`);

const port = await freePort();
const root = `http://127.0.0.1:${port}`;
const models = [{ id: "live", contextWindow: 8192, maxTokens: 512 }];
const providers = Object.fromEntries(ROUTES.map((api) => [api, { baseUrl: `${root}/v1`, api, models }]));
fs.writeFileSync(path.join(agentDir, "models.json"), JSON.stringify({ providers }));

const verdicts = new Map<string, string>();
const server = startServer(program, model, port);
try {
  await waitUntilReady(server, root);
  for (const api of ROUTES) verdicts.set(api, verdictOn(api, belay, ["--model", `${api}/live`]));
} finally {
  server.kill();
}
verdicts.set("embedded", verdictOn("embedded", belay, ["--local", model.file]));

console.log();
for (const [name, verdict] of verdicts) console.log(name.padEnd(20), verdict);
process.exitCode = [...verdicts.values()].every((verdict) => verdict.startsWith("pass")) ? 0 : 1;
