import path from "node:path";
import { destinationOf, isWithin } from "../base/paths.ts";
import { entryAt } from "../base/peek.ts";
import { SYSTEM_PATH } from "../base/process.ts";
import type { Owner } from "../processes/owner.ts";
import { findLauncher, gateLimits, SCOPES_SINCE } from "./landlock-launcher.ts";
import {
  type Mechanism,
  mountPoints,
  namespaceEnv,
  proven,
  standInFile,
  trustedProgram,
  type Wrapper,
} from "./mechanism.ts";
import { type Env, graphicsDevices } from "./places.ts";
import { isHidden, type Policy, type Rule, ruleFor } from "./policy.ts";

/** Bubblewrap's arguments for the rules, and a key that changes when a mounted path is replaced, which unmounts it. */
function mountsFor(rules: Rule[], policy: Policy, devices: string[]): { mounts: string[]; key: string } {
  const isRootOpen = ruleFor(rules, "/").access === "write";
  const mounts = [isRootOpen ? "--bind" : "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
  mounts.push(...devices.flatMap((device) => ["--dev-bind-try", device, device]));
  const points = mountPoints(rules);
  // A hidden folder is locked last, since what is allowed inside it needs a mount point there.
  const sealed: string[] = [];
  for (const rule of points) {
    // The temporary folder around another program's socket may be gone by the time that it is mounted.
    if (!isHidden(rule)) mounts.push(rule.access === "write" ? "--bind-try" : "--ro-bind", rule.path, rule.path);
    else if (rule.entry.isDirectory()) {
      mounts.push("--tmpfs", rule.path);
      sealed.push("--remount-ro", rule.path);
    } else mounts.push("--ro-bind", rule.standIn === undefined ? "/dev/null" : standInFile(rule, policy), rule.path);
  }
  mounts.push(...sealed, ...copyInPlace(rules, policy));
  const identities = points.map(({ entry }) => `${entry.dev}:${entry.ino}:${entry.birthtimeMs}`);
  return { mounts, key: [...mounts, ...identities].join("\0") };
}

/** Shows a copy at its original's path too, so that what points there, such as an editable install, finds the copy. */
function copyInPlace(rules: Rule[], { copy }: Policy): string[] {
  if (!copy || !entryAt(copy.original)) return [];
  const isNeeded = rules.some((rule) => rule.access === "write" && isWithin(rule.path, copy.original));
  return isNeeded ? [] : ["--ro-bind", copy.folder, copy.original];
}

function environmentFor(env: Env, rules: Rule[]): Env {
  // Version managers such as fnm put a link on the PATH that lies among the session's sockets.
  const reachable = (folder: string): string => (isHidden(ruleFor(rules, folder)) ? destinationOf(folder) : folder);
  const PATH = env.PATH?.split(path.delimiter).map(reachable).join(path.delimiter);
  return { ...namespaceEnv(), ...env, PATH };
}

export async function openBubblewrap(policy: Policy, rules: Rule[], owner: Owner): Promise<Mechanism> {
  const bwrap = trustedProgram("bwrap", policy.env.PATH, policy);
  if (!bwrap) throw new Error("bwrap is not on the PATH");
  if (process.getuid?.() === 0 && entryAt(policy.cwd)?.uid !== 0) {
    throw new Error("inside it, root could not write to a workspace that another user owns");
  }
  const devices = graphicsDevices();
  // Abstract sockets belong to the network namespace, so with the network on only Landlock can cut them off.
  const needsScope = policy.network && policy.hasAbstractSockets;
  const launcher = needsScope || policy.isGated ? await findLauncher(policy, owner).catch(() => undefined) : undefined;
  const isScoped = needsScope && (launcher?.version ?? 0) >= SCOPES_SINCE;
  const landlock = isScoped || launcher?.backsGate ? launcher : undefined;
  const limits = needsScope && !isScoped ? ["Abstract sockets, such as X11's, stay reachable."] : [];
  limits.push(...gateLimits(policy, launcher));

  const mechanism = (
    prefixFor: (mounts: string[], key: string, cwd: string) => Promise<string[]>,
    isTimeless = false,
  ): Mechanism => ({
    name: "bubblewrap",
    limits,
    close(): void {},
    wrapperFor(current: Rule[]): Wrapper {
      const { mounts, key } = mountsFor(current, policy, devices);
      return async (launch) => {
        const { argv, cwd, env } = landlock?.wrap(launch, { sparesAbstractSockets: !isScoped }) ?? launch;
        const prefix = await prefixFor(mounts, key, cwd);
        return { argv: [...prefix, ...argv], cwd, env: environmentFor(env, current), isTimeless };
      };
    },
  });

  const [nsenter, unshare] = ["nsenter", "unshare"].map((name) => trustedProgram(name, SYSTEM_PATH, policy));
  if (nsenter && unshare) {
    const view = { tools: { bwrap, nsenter, unshare }, hasNetwork: policy.network };
    // The words name a mount namespace, so they change whenever the mounts do.
    const shared = mechanism((mounts, key, cwd) => owner.enter({ ...view, mounts, key }, cwd), true);
    try {
      return await proven(owner, shared, rules);
    } catch {
      // Some systems let only bubblewrap itself make user namespaces.
    }
  }
  limits.push("Each command gets a sandbox of its own, so it cannot signal an earlier command's processes.");
  const fresh = ["user", "pid", "ipc", ...(policy.network ? [] : ["net"])].map((name) => `--unshare-${name}`);
  const alone = mechanism(async (mounts, _key, cwd) => [
    bwrap,
    ...fresh,
    "--cap-drop",
    "ALL",
    ...mounts,
    "--chdir",
    cwd,
    "--",
  ]);
  return proven(owner, alone, rules);
}
