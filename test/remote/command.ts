import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished } from "vitest";
import { connect } from "../../src/remote/connect.ts";

/** Starts `belay serve` as `user`, and resolves once it listens. */
export async function serve(user, args = ["--port", "0"], options = {}) {
  const run = user.start(["serve", ...args], options);
  await expect.poll(() => run.stdout + run.stderr).toContain("The token is in");
  const [link, url, token] = /(http\S+)\/#token=(\S+)/.exec(run.stdout);
  return { run, link, url, token, port: new URL(url).port };
}

export async function clientOf(address, options) {
  const client = await connect(address, options);
  onTestFinished(() => client.close());
  return client;
}

export function socketsOf({ agentDir }) {
  const folder = path.join(agentDir, "belay/hosts");
  const names = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
  return names.filter((name) => name.endsWith(".sock")).map((name) => path.join(folder, name));
}

export async function ask(session, message) {
  await session.send({ type: "prompt", message });
  return (await session.send({ type: "wait" })).outcome;
}
