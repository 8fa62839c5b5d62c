import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { transformSync } from "rolldown/utils";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/folders.ts";

const PACKAGE = path.resolve(import.meta.dirname, "../..");
const EXAMPLES = path.join(PACKAGE, "examples/sdk");

const OUTPUT = {
  "agent.ts": "A first draft.\nA shorter one.\n",
  "ai.ts": "Hello. (11 tokens)\n",
  "history.ts": "3 entries; in context: Plan a trip. By boat.\n",
  "protocol.ts": "idle, 2 messages\n",
  "remote.ts": /Hello from the server/,
  "session.ts": /weather .*Bergen.*Take a coat/s,
  "tools.ts": "Hello, tools\n",
  "tui.ts": /Shopping.*林檎/s,
};

test.each(fs.readdirSync(EXAMPLES))("%s runs on the built libraries", async (name) => {
  const { code } = transformSync(name, fs.readFileSync(path.join(EXAMPLES, name), "utf8"));
  const cwd = scratchFolder({ "example.mjs": code, "node_modules/.keep": "" });
  fs.symlinkSync(PACKAGE, path.join(cwd, "node_modules/belay-agent"));
  const env = { PATH: process.env.PATH, HOME: scratchFolder(), PI_OFFLINE: "1" };
  const { stdout } = await promisify(execFile)(process.execPath, ["example.mjs"], { cwd, env });
  expect(stdout).toMatch(OUTPUT[name]);
});
