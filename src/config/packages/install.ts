import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { isOffline } from "../../ai/registry.ts";
import { readConfigFile } from "../../base/config-file.ts";
import { codeOf, ExitStatus, UserError } from "../../base/errors.ts";
import { withFileLock } from "../../base/lock.ts";
import { plainText } from "../../base/plain-text.ts";
import { ancestorsOf } from "../folders.ts";
import { type GitSource, type NpmSource, type PackageSource, REF_FILE, withoutPasswords } from "./source.ts";

export interface InstallOptions {
  npmCommand?: string[];
  /** Whether git and ssh may ask for a password on the terminal. */
  mayPrompt?: boolean;
}

const COMMAND_TIMEOUT_MS = 10 * 60_000;
const KEPT_OUTPUT_LENGTH = 1500;
/** Belay supplies pi's modules itself, so the peer dependencies on them must not be installed. */
const MANAGER_FLAGS: Record<string, string[]> = {
  npm: ["--legacy-peer-deps", "--no-audit", "--no-fund"],
  pnpm: ["--config.auto-install-peers=false", "--ignore-workspace"],
  bun: ["--omit=peer"],
};
/** Set inside git's hooks, these would point our commands at the user's repository. */
const REPOSITORY_VARIABLES = { GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };

/** Installs the newest that the source allows. If that fails, what was installed before stays as it was. */
export async function installPackage(source: PackageSource, options: InstallOptions): Promise<void> {
  if (source.type === "local") {
    if (fs.existsSync(source.root)) return;
    throw new UserError(`${source.root} does not exist. Check the path, or start a source with npm: or git:.`);
  }
  if (isOffline(process.env)) {
    throw new UserError(
      `${source.label} cannot be fetched offline. Run without --offline and PI_OFFLINE.`,
      ExitStatus.failed,
    );
  }
  await inStore(source, () =>
    source.type === "npm" ? installFromNpm(source, options) : installFromGit(source, options),
  );
}

/** Deletes what `installPackage` fetched. A local package is the user's own, and stays. */
export async function uninstallPackage(source: PackageSource, options: InstallOptions): Promise<void> {
  if (source.type === "local" || !fs.existsSync(source.root)) return;
  await inStore(source, async () => {
    if (source.type === "npm") return npm("remove", [source.name], source.store, options);
    await refuseIfEdited(source);
    fs.rmSync(source.root, { recursive: true });
    for (const folder of ancestorsOf(path.dirname(source.root))) {
      if (fs.readdirSync(folder).length > 0) break;
      fs.rmdirSync(folder);
    }
  });
}

function inStore({ store }: NpmSource | GitSource, work: () => Promise<void>): Promise<void> {
  return withFileLock(path.join(store, "install"), () => {
    createIfMissing(path.join(store, ".gitignore"), "*\n");
    return work();
  });
}

function createIfMissing(file: string, content: string): void {
  if (!fs.existsSync(file)) fs.writeFileSync(file, content);
}

/** npm moves the old version aside and puts it back on failure. */
function installFromNpm({ name, version = "latest", store }: NpmSource, options: InstallOptions): Promise<void> {
  createIfMissing(path.join(store, "package.json"), '{ "private": true }\n');
  return npm("install", ["--save-exact", `${name}@${version}`], store, options);
}

/** Builds a fresh checkout beside the old one and swaps them, so a rewritten history is like any other. */
async function installFromGit(source: GitSource, options: InstallOptions): Promise<void> {
  const { url, ref, root, store } = source;
  const staging = path.join(store, ".staging");
  const fresh = path.join(staging, "new");
  const isCommit = /^[\da-f]{7,40}$/.test(ref ?? "");
  fs.rmSync(staging, { recursive: true, force: true });
  try {
    const extent = isCommit ? [] : ["--depth=1", ...(ref ? [`--branch=${ref}`] : [])];
    await run(["git", "clone", "--quiet", ...extent, "--", url, fresh], store, options);
    if (ref && isCommit) await run(["git", "checkout", "--quiet", ref, "--"], fresh, options);
    if ((await commitOf(fresh)) !== (await commitOf(root))) {
      await refuseIfEdited(source);
      await installDependencies(fresh, options);
      fs.mkdirSync(path.dirname(root), { recursive: true });
      if (fs.existsSync(root)) fs.renameSync(root, path.join(staging, "old"));
      fs.renameSync(fresh, root);
    }
    fs.writeFileSync(path.join(root, REF_FILE), ref ?? "");
  } finally {
    fs.rmSync(staging, { recursive: true, force: true });
  }
}

async function installDependencies(folder: string, options: InstallOptions): Promise<void> {
  const { dependencies = {} } = readConfigFile<{ dependencies?: object }>(path.join(folder, "package.json"), {}).value;
  if (Object.keys(dependencies).length > 0) await npm("install", ["--production"], folder, options);
}

/** The commit that is checked out in `folder`, if that is a checkout. */
export async function commitOf(folder: string): Promise<string | undefined> {
  return fs.existsSync(path.join(folder, ".git")) ? run(["git", "rev-parse", "HEAD"], folder) : undefined;
}

async function refuseIfEdited({ root }: GitSource): Promise<void> {
  if (!fs.existsSync(root)) return;
  if (!fs.existsSync(path.join(root, ".git")))
    throw new UserError(`${root} is not a checkout. Move it away first.`, ExitStatus.failed);
  const installed = [":!node_modules", ":!*lock.json", ":!*lock.yaml", ":!bun.lock*"];
  const changes = await run(["git", "status", "--porcelain", "--", ".", ...installed], root);
  if (changes) {
    throw new UserError(
      `${root} has changes that would be lost. Keep a copy and undo them first:\n${changes}`,
      ExitStatus.failed,
    );
  }
}

async function npm(verb: "install" | "remove", args: string[], cwd: string, options: InstallOptions): Promise<void> {
  const command = options.npmCommand?.length ? options.npmCommand : ["npm"];
  const manager = command.map((word) => path.parse(word).name).findLast((name) => Object.hasOwn(MANAGER_FLAGS, name));
  const flags = MANAGER_FLAGS[manager ?? ""] ?? [];
  const place = manager === "npm" ? ["--prefix", cwd] : [];
  await run([...command, verb, ...args, ...flags, ...place], cwd, options);
}

/** Resolves to the end of the program's output. Nothing reaches the terminal, which a front end may be drawing on. */
function run([program = "", ...args]: string[], cwd: string, { mayPrompt }: InstallOptions = {}): Promise<string> {
  const env = { ...process.env, ...REPOSITORY_VARIABLES, ...(mayPrompt ? {} : { GIT_TERMINAL_PROMPT: "0" }) };
  // Detached, it has no terminal on which ssh could ask.
  const child = spawn(program, args, {
    cwd,
    env,
    stdio: ["ignore", "pipe", "pipe"],
    detached: !mayPrompt,
    timeout: COMMAND_TIMEOUT_MS,
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text: string) => {
      output[name] = (output[name] + text).slice(-KEPT_OUTPUT_LENGTH);
    });
  }
  return new Promise((resolve, reject) => {
    const fail = (message: string): void => reject(new UserError(message, ExitStatus.failed));
    child.on("error", (error) => fail(`Cannot run ${program} (${codeOf(error)}). Install it, and put it on the PATH.`));
    child.on("close", (status) => {
      if (status === 0) resolve(plainText(output.stdout).trimEnd());
      else fail(`${program} ${args[0]} failed:\n${withoutPasswords(plainText(output.stderr || output.stdout)).trim()}`);
    });
  });
}
