import fs from "node:fs";
import path from "node:path";
import { destinationOf, isWithin } from "../base/paths.ts";
import { entriesIn, entryAt, exists } from "../base/peek.ts";
import type { Owner } from "../processes/owner.ts";
import {
  CONNECT_SINCE,
  findLauncher,
  gateLimits,
  type Restrictions,
  Right,
  TRUNCATE_SINCE,
} from "./landlock-launcher.ts";
import {
  type Mechanism,
  mountPoints,
  namespaceEnv,
  proven,
  run,
  standInVariables,
  TRIAL,
  type Wrapper,
} from "./mechanism.ts";
import { graphicsDevices, listeningSockets, SERVICE_SOCKET } from "./places.ts";
import { isHidden, type Policy, type Rule, ruleFor } from "./policy.ts";

type Covers = NonNullable<Restrictions["covers"]>;

const DEVICES = ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm"];
const CARGO_TOKENS = /\/credentials(?:\.toml)?$/;

/** Landlock can only grant, so a folder with holes in it is granted as everything in it but the holes. */
function around(folder: string, holes: string[]): string[] {
  const inside = holes.filter((hole) => isWithin(hole, folder));
  if (inside.length === 0) return [folder];
  if (inside.includes(folder)) return [];
  const prefix = folder === "/" ? folder : `${folder}/`;
  return entriesIn(folder).flatMap((entry) => (entry.isSymbolicLink() ? [] : around(prefix + entry.name, inside)));
}

function grantsFor(rules: Rule[], policy: Policy, devices: string[], services: string[]): Map<string, number> {
  const grants = new Map<string, number>([["/", Right.list]]);
  const grant = (rights: number, paths: string[]): void => {
    for (const one of paths) grants.set(one, (grants.get(one) ?? 0) | rights);
  };
  const pathsOf = (test: (rule: Rule) => boolean): string[] => rules.filter(test).map((rule) => rule.path);
  const secrets = pathsOf((rule) => rule.access === "none");
  const unwritable = pathsOf((rule) => rule.access === "none" || (rule.access === "read" && !rule.isVetoed));
  const unreachable = pathsOf(isHidden);
  // Root could read any file through the disk's device.
  grant(Right.read, around("/", [...secrets, "/dev"]));
  grant(Right.read | Right.write, devices);
  grant(Right.connect, services);
  for (const root of pathsOf((rule) => rule.access === "write")) {
    grant(Right.read | Right.write, around(root, unwritable));
    // Nothing is granted beside a socket in a temporary folder, since a command could rename the socket to match.
    const holdsSocket = unreachable.some((hole) => isWithin(hole, root));
    if (!holdsSocket || !policy.temporary.includes(root)) grant(Right.connect, around(root, unreachable));
  }
  if (ruleFor(rules, policy.cwd).access === "write") grant(Right.connect, around(policy.cwd, unreachable));
  return grants;
}

/**
 * Granting around a hole also forbids new files beside it, which would cripple a workspace such as the home folder.
 * Mounts over the holes avoid that. Returns them with the rules that are left, or nothing if there is no such hole.
 */
function coversFor(rules: Rule[]): { covers: Covers; rest: Rule[] } | undefined {
  const roots = rules.filter((rule) => rule.access === "write");
  const isInner = ({ path }: Rule): boolean => roots.some((root) => root.path !== path && isWithin(path, root.path));
  const firm = rules.filter((rule) => !rule.isVetoed);
  if (!firm.some((rule) => isInner(rule) && (rule.access === "read" || rule.access === "none"))) return undefined;
  // A mount cannot bring back what lies under a hidden folder.
  if (firm.some((rule) => isInner(rule) && isHidden(ruleFor(firm, path.dirname(rule.path))))) return undefined;
  const covers = mountPoints(firm)
    .filter(isInner)
    .map(({ access, path }) => ({
      kind: access === "write" || access === "read" ? access : ("hide" as const),
      path,
    }));
  return { covers, rest: rules.filter((rule) => !isInner(rule)) };
}

/** Landlock does not govern modes and times, so all but these paths is also mounted read-only where that is allowed. */
function openingsFor(rules: Rule[]): Covers {
  const writable = ["/dev/shm", ...rules.filter((rule) => rule.access === "write").map((rule) => rule.path)];
  const outermost = writable.filter((one) => !writable.some((other) => other !== one && isWithin(one, other)));
  return outermost.filter((one) => one !== "/" && exists(one)).map((path) => ({ kind: "open", path }));
}

/** Cargo stops if it cannot open its tokens' file, and no variable names another. So it is shown an empty one. */
const blanksFor = (rules: Rule[]): Covers =>
  rules.flatMap(({ path, standIn }) =>
    standIn !== undefined && CARGO_TOKENS.test(path) ? { kind: "hide", path } : [],
  );

/** Commands share Belay's view of processes here, so its own must give nothing away. */
function shieldThisProcess(): void {
  // Unhandled, this signal makes Node open a debugger on a port that commands can reach.
  if (process.listenerCount("SIGUSR1") === 0) process.on("SIGUSR1", () => {});
  // Setting the title overwrites the command line that /proc shows to everyone.
  if (process.argv.some((word) => word.startsWith("--api-key"))) process.title = "belay";
}

export async function openLandlock(policy: Policy, rules: Rule[], owner: Owner): Promise<Mechanism> {
  const launcher = await findLauncher(policy, owner);
  const devices = [...DEVICES.map((name) => `/dev/${name}`), ...graphicsDevices()];
  const services = listeningSockets()
    .filter((name) => name.startsWith("/") && SERVICE_SOCKET.test(name))
    .map((name) => destinationOf(name));
  const forbid = { network: !policy.network, unixSockets: launcher.version < CONNECT_SINCE };
  const [temporary = "/tmp"] = policy.temporary;
  let ownTemporary: string | undefined;
  const trial: Restrictions = {
    grants: new Map([["/", Right.read]]),
    covers: [...openingsFor(rules), { kind: "read", path: "/etc" }],
  };
  const canMount = await run(owner, launcher.wrap(TRIAL, trial)).then(
    () => true,
    () => false,
  );
  // In a namespace, root has no rights over another user's files.
  const canLockRest = canMount && (process.getuid?.() !== 0 || entryAt(policy.cwd)?.uid === 0);
  shieldThisProcess();

  const wrapperFor = (current: Rule[]): Wrapper => {
    const { covers = [], rest = current } = (canMount && coversFor(current)) || {};
    const mounts = [...(canLockRest ? [...openingsFor(current), ...blanksFor(rest)] : []), ...covers];
    const grants = grantsFor(rest, policy, devices, services);
    const variables = standInVariables(current, policy);
    for (const file of Object.values(variables)) grants.set(file, Right.read);
    const everything = Right.read | Right.write | Right.connect;
    if (grants.get(ruleFor(rest, temporary).path) !== everything && exists(temporary)) {
      // The temporary folder has holes, so new files need a folder without any.
      // The loop looks at a new one too, so that its loss will be noticed.
      while (!ownTemporary || !exists(ownTemporary)) ownTemporary = fs.mkdtempSync(path.join(temporary, "belay-"));
      grants.set(ownTemporary, everything);
      variables.TMPDIR = ownTemporary;
    }
    return async (launch) => {
      const env = { ...(mounts.length > 0 && namespaceEnv()), ...launch.env, ...variables };
      return launcher.wrap({ ...launch, env }, { grants, covers: mounts.length > 0 ? mounts : undefined, forbid });
    };
  };

  const limits = [
    "Commands can signal your other processes.",
    !canLockRest && "Commands can change the modes and times of your files, and read from and write to your terminals.",
    forbid.unixSockets && "This kernel cannot tell Unix sockets apart, so commands can use none.",
    coversFor(rules) !== undefined &&
      !canMount &&
      "Commands cannot create files right beside a hidden or read-only path, as in the home folder.",
    ...gateLimits(policy, launcher),
    forbid.network && "With the network off, loopback is off too.",
    launcher.version < TRUNCATE_SINCE && "This kernel cannot stop a command from truncating a file.",
  ].filter((limit) => limit !== false);
  const close = (): void => {
    try {
      if (ownTemporary) fs.rmdirSync(ownTemporary);
    } catch {
      // What commands left in the temporary folder stays there, as it would anywhere.
    }
  };
  return proven(owner, { name: "landlock", limits, wrapperFor, close }, rules);
}
