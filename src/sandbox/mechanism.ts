import fs from "node:fs";
import path from "node:path";
import { ancestorsOf, destinationOf } from "../base/paths.ts";
import { entryAt, smallText } from "../base/peek.ts";
import { SYSTEM_PATH } from "../base/process.ts";
import { distrustedFolders, programsNamed } from "../base/programs.ts";
import { makePrivateFolder } from "../base/write-file.ts";
import type { Owner } from "../processes/owner.ts";
import type { Launch } from "../workspace/confinement.ts";
import { type Env, npmSettings } from "./places.ts";
import { isHidden, type Policy, type Rule, ruleFor } from "./policy.ts";

export type MechanismName = "bubblewrap" | "landlock" | "seatbelt";

export type Wrapper = (launch: Launch) => Promise<Launch>;

/** A way to have the kernel uphold rules. */
export interface Mechanism {
  name: MechanismName;
  /** What it cannot do on this machine. */
  limits: string[];
  /** The result is `Remembered`, so this sees files only as that allows. */
  wrapperFor(rules: Rule[]): Wrapper;
  close(): void;
}

export const TRIAL: Launch = { argv: ["/bin/sh", "-c", ":"], cwd: "/", env: {} };
/** Root's tar would try to give files to users that do not exist in a user namespace. */
export const namespaceEnv = (): Env => (process.getuid?.() === 0 ? { TAR_OPTIONS: "--no-same-owner" } : {});
const TRIAL_TIMEOUT_MS = 20_000;

/** Finds a program that will run unconfined, so never one that a command could have put there. */
export function trustedProgram(name: string, searchPath: string | undefined, policy: Policy): string | undefined {
  const isFixed = (file: string): boolean =>
    policy.ruleOver("workspace", destinationOf(file), false).access !== "write";
  // A session in another project may have written the folder too.
  const isShared = (PATH: string): boolean =>
    !SYSTEM_PATH.split(":").includes(PATH) && distrustedFolders({ PATH }).length > 0;
  const found = programsNamed(name, searchPath).filter((file) => !isShared(path.dirname(file)));
  // With / as the workspace, nothing is out of a command's reach.
  return found.find((file) => policy.cwd === "/" || (isFixed(path.dirname(file)) && isFixed(file)));
}

/** Runs a launch to its end, as a confined command would be, and returns its output. Throws its complaint if it fails. */
export async function run(owner: Owner, launch: Launch): Promise<string> {
  const text = { output: "", complaint: "" };
  const { ended, stop } = await owner.start({ ...launch, scrutiny: { rules: [] } }, (chunk, isError) => {
    text[isError ? "complaint" : "output"] += Buffer.from(chunk).toString();
  });
  const timer = setTimeout(stop, TRIAL_TIMEOUT_MS);
  const { exitCode } = await ended.finally(() => clearTimeout(timer));
  if (exitCode !== 0) throw new Error(text.complaint.trim() || `${launch.argv[0]} failed`);
  return text.output;
}

/** Proves that a mechanism works here, which its presence does not: containers and security modules may forbid it. */
export async function proven(owner: Owner, mechanism: Mechanism, rules: Rule[]): Promise<Mechanism> {
  try {
    await run(owner, await mechanism.wrapperFor(rules)(TRIAL));
    return mechanism;
  } catch (error) {
    mechanism.close();
    throw error;
  }
}

/** A file with a rule's stand-in text, where no command can change it. */
export function standInFile({ path: original, standIn = "" }: Rule, policy: Policy): string {
  const file = path.join(policy.stateDir, "stand-ins", original);
  if (smallText(file) !== standIn) {
    makePrivateFolder(path.dirname(file));
    fs.writeFileSync(file, standIn, { mode: 0o600 });
  }
  return file;
}

/** In a user namespace root cannot enter another user's private folder, so that is hidden in place of what it holds. */
function withinRootsReach(rules: Rule[], look: typeof entryAt): Rule[] {
  const isClosed = (folder: string): boolean => {
    const { uid = 0, gid = 0, mode = 0 } = look(folder) ?? {};
    return uid !== 0 && (mode & (gid === process.getgid?.() ? 0o010 : 0o001)) === 0;
  };
  const reachable = rules.map((rule): Rule => {
    const closed = isHidden(rule) && ancestorsOf(rule.path).slice(1).findLast(isClosed);
    return closed ? { path: closed, access: rule.access } : rule;
  });
  return [...new Map(reachable.map((rule) => [rule.path, rule])).values()].sort(
    (a, b) => a.path.length - b.path.length,
  );
}

/** Where nothing can be mounted over a file, these point npm, pip and uv at the copies that have no login. */
export function standInVariables(rules: Rule[], policy: Policy): Record<string, string> {
  const { home, env } = policy;
  const files = [
    ["npm_config_userconfig", npmSettings(home, env)],
    ["PIP_CONFIG_FILE", `${home}/.pip/pip.conf`],
    ["PIP_CONFIG_FILE", `${home}/.config/pip/pip.conf`],
    ["UV_CONFIG_FILE", `${home}/.config/uv/uv.toml`],
  ] as const;
  const hidden = files.map(([name, file]) => ({ name, rule: ruleFor(rules, destinationOf(file)) }));
  return Object.fromEntries(
    hidden.flatMap(({ name, rule }) => (rule.standIn === undefined ? [] : [[name, standInFile(rule, policy)]])),
  );
}

/**
 * The rules that can be mounted, from the root down. Folders above a protected path are among them, since a mount
 * point cannot be renamed, which would carry the path out from under its rule.
 */
export function mountPoints(wanted: Rule[]): (Rule & { entry: fs.Stats })[] {
  const entries = new Map<string, fs.Stats | undefined>();
  const look = (one: string): fs.Stats | undefined =>
    (entries.has(one) ? entries : entries.set(one, entryAt(one))).get(one);
  const rules = process.getuid?.() === 0 ? withinRootsReach(wanted, look) : wanted;
  // Git moves files between its folder and the work tree, which fails across mounts. The guard notices a moved `.git`.
  const parents = rules
    .filter((rule) => rule.access !== "write" && !(rule.isVetoed && rule.path.includes("/.git/")))
    .flatMap((rule) => (look(rule.path) ? ancestorsOf(rule.path).slice(1) : []));
  const above = [...new Set(parents)].flatMap((folder): Rule[] => {
    const outer = ruleFor(rules, folder);
    return outer.access === "write" && outer.path !== folder ? [{ path: folder, access: "write" }] : [];
  });
  return [...rules, ...above]
    .sort((a, b) => a.path.length - b.path.length)
    .flatMap((rule) => {
      const entry = (rule.path !== "/" || isHidden(rule)) && look(rule.path);
      return entry ? { ...rule, entry } : [];
    });
}
