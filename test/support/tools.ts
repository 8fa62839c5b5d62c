import fs from "node:fs";
import path from "node:path";
import { onTestFinished } from "vitest";
import { BUILTIN_TOOLS } from "../../src/tools/declarations.ts";
import { createToolEnvironment } from "../../src/tools/environment.ts";
import { createLocalWorkspace } from "../../src/workspace/local.ts";
import { scratchFolder } from "./folders.ts";

/** The built-in tools in a scratch folder. `call` turns a thrown error into an error result, as the loop does. */
export function toolBench(files = {}, { workspace: workspaceOptions = {}, ...parts } = {}) {
  const cwd = scratchFolder(files);
  const workspace = createLocalWorkspace({ cwd, ...workspaceOptions });
  const env = createToolEnvironment({ workspace, ...parts });
  onTestFinished(async () => {
    await workspace.close();
    env.jobs.close();
  });
  async function call(name, args, signal = undefined, onUpdate = undefined) {
    const tool = BUILTIN_TOOLS[name](env);
    try {
      const result = await tool.execute("id", tool.prepareArguments(args), signal, onUpdate);
      return { ...result, text: result.content[0].text };
    } catch (error) {
      return { isError: true, text: error.message };
    }
  }
  const at = (name) => path.join(cwd, name);
  return { cwd, env, workspace, call, at, text: (name) => fs.readFileSync(at(name), "utf8") };
}

/** A zombie that nothing has collected yet counts as gone. */
export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return !fs.existsSync("/proc/self") || !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export const FAKE_KEY = `-----BEGIN TEST KEY-----\n${"c2VjcmV0Ym9keQ\n".repeat(6)}-----END TEST KEY-----`;

/** Hides `hush-` tokens, and keys only when it is given both of their ends. */
export const maskFakes = (text) =>
  text.replace(/hush-\w{12}/g, "[token]").replace(/-----BEGIN TEST KEY-----[^-]*-----END TEST KEY-----/g, "[key]");
