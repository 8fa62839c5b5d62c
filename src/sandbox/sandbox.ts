import fs from "node:fs";
import path from "node:path";
import { ExitStatus, messageOf, UserError } from "../base/errors.ts";
import { packageCaches } from "../base/home.ts";
import { destinationOf, expandHome } from "../base/paths.ts";
import { exists } from "../base/peek.ts";
import { distrustedFolders, openedToCommands } from "../base/programs.ts";
import { Remembered } from "../base/remembered.ts";
import type { Change, Scrutiny } from "../journal/change.ts";
import { type SandboxKind, SYSTEM } from "../platform/system.ts";
import { Owner } from "../processes/owner.ts";
import type { ConfinedLaunch, Confinement, Launch } from "../workspace/confinement.ts";
import { objectionTo } from "./file-access.ts";
import type { Guard } from "./guard.ts";
import type { Mechanism, MechanismName, Wrapper } from "./mechanism.ts";
import { credentialStores } from "./places.ts";
import { isHidden, Policy, type Rule, ruleFor, type SandboxMode, type SandboxOptions } from "./policy.ts";

const WAY_OUT = "If this is needed, repeat the call with `outside: true` to ask the user.";
const NOT_INSTALLED = "is not on the PATH";

function noSandbox(reasons: string[]): UserError {
  const why = reasons.join("; ") || `there is none for ${SYSTEM.name}`;
  const advice = SYSTEM.sandboxes.includes("bubblewrap") ? "Install bubblewrap, or start" : "Start";
  return new UserError(
    `The command was not run, because no sandbox works on this machine (${why}). ` +
      `${advice} Belay with --sandbox off to run commands with all of your rights.`,
    ExitStatus.failed,
  );
}

function cannotSetUp(error: unknown): never {
  const advice = "Try again, or have the user check sandbox.denyRead and sandbox.allowWrite.";
  throw new UserError(`The sandbox could not be set up (${messageOf(error)}). ${advice}`, ExitStatus.failed);
}

export interface SandboxDescription {
  mechanism: MechanismName | undefined;
  network: boolean;
  writable: string[];
  hidden: string[];
  /** Why a preferred mechanism is not in use, what this one cannot do here, and what is left off the PATH. */
  notes: string[];
}

type Opener = (policy: Policy, rules: Rule[], owner: Owner) => Promise<Mechanism>;

const OPENERS: Record<SandboxKind, () => Promise<Opener>> = {
  bubblewrap: async () => (await import("./bubblewrap.ts")).openBubblewrap,
  Landlock: async () => (await import("./landlock.ts")).openLandlock,
  "sandbox-exec": async () => (await import("./seatbelt.ts")).openSeatbelt,
};

/** All that confining a command needs to know of the file system. */
interface Layout {
  rules: Rule[];
  /** Without those that the guard upholds alone. */
  kernelRules: Scrutiny["rules"];
  wrap: Wrapper;
  hasFolders: boolean;
}

interface Engine {
  active?: { mechanism: Mechanism; guard: Guard; isJournaled: boolean; layout: Remembered<Layout> };
  /** Why each mechanism that was tried and failed did so. */
  reasons: string[];
}

/** One policy for file tools, which ask `check`, and for commands, which the kernel holds to it. */
export class Sandbox implements Confinement {
  /** A change applies from the next call. Commands that are running keep their rights. */
  mode: SandboxMode;
  /** What confined commands must be started by, since it holds their namespaces. */
  readonly owner: Owner;
  readonly #options: SandboxOptions;
  #cachedPolicy: Policy | undefined;
  #engine: Promise<Engine> | undefined;
  /** A tool checks a path several times in a row, so rules are kept for the rest of this turn of the event loop. */
  #recent: { mode: SandboxMode; rules: Rule[] } | undefined;
  readonly #rules = new Remembered<Rule[]>();
  /** The writable folders that must exist. */
  #folders: string[] = [];
  #hasWarned = false;
  #hasWatched = false;

  constructor(options: SandboxOptions, owner: Owner = new Owner(options)) {
    this.owner = owner;
    owner.review = (change) => this.#review(change);
    this.#options = options;
    this.mode = options.mode;
    for (const root of [".", ...options.allowWrite]) openedToCommands.add(path.resolve(options.cwd, expandHome(root)));
  }

  get #policy(): Policy {
    this.#cachedPolicy ??= new Policy(this.#options);
    return this.#cachedPolicy;
  }

  check(access: "read" | "write", target: string): void {
    const real = destinationOf(target);
    const reason = objectionTo(access, real, this.#ruleOver(real), this.#policy, this.mode);
    if (!reason) return;
    const named = real === target ? target : `${target}, which leads to ${real}`;
    const verb = access === "read" ? "reading" : "writing";
    throw new UserError(`The sandbox blocked ${verb} ${named}. ${reason} ${WAY_OUT}`, ExitStatus.failed);
  }

  async confine(launch: Launch): Promise<ConfinedLaunch> {
    const { active, reasons } = await this.#start();
    if (!active) {
      if (!launch.onUnconfined) throw noSandbox(reasons);
      launch.onUnconfined((file) => isHidden(this.#ruleOver(destinationOf(file))));
      return { ...launch, finish: async () => undefined };
    }
    if (reasons.length > 0 && !launch.isRehearsal) this.#warnOfWeakness(active.mechanism.name, reasons);
    const { rules, kernelRules, wrap } = await this.#layoutFor(active).catch(cannotSetUp);
    this.#hasWatched = true;
    const watch = active.guard.watch(launch, rules);
    const wrapped = await wrap(watch.launch).catch((error: unknown) => {
      watch.finish({ exitCode: null, outputTail: "" });
      return cannotSetUp(error);
    });
    const scrutiny = { rules: kernelRules, reviewed: watch.reviewed };
    return { ...wrapped, scrutiny, finish: async (aftermath) => watch.finish(aftermath) };
  }

  /** Whether it is certain that no confined process is alive. */
  isQuiet(): Promise<boolean> {
    return this.owner.isQuiet();
  }

  /** Whether the changes of confined commands are seen as they happen. */
  async isJournaled(): Promise<boolean> {
    return (await this.#start()).active?.isJournaled ?? false;
  }

  /** The workspace's top, the folders that commands work in, and those that hold credentials or only caches. */
  places(): { top: string; roots: string[]; secret: string[]; caches: string[] } {
    const { root, roots, home, env } = this.#policy;
    const caches = [...packageCaches(home, env).values()].flat();
    return { top: root, roots, caches, secret: credentialStores(home, this.#options.agentDir, env) };
  }

  /** The mechanism that really works here. */
  async mechanism(): Promise<MechanismName | undefined> {
    return (await this.#start()).active?.mechanism.name;
  }

  async describe(): Promise<SandboxDescription> {
    const { active, reasons } = await this.#start();
    const rules = this.#policy.rules(this.mode).filter((rule) => fs.existsSync(rule.path));
    const distrusted = distrustedFolders(this.#policy.env).join(", ");
    const pathNote = distrusted && `Commands can write ${distrusted}, so Belay itself starts no program from there.`;
    return {
      mechanism: active?.mechanism.name,
      network: this.#options.network,
      writable: rules.filter((rule) => rule.access === "write").map((rule) => rule.path),
      hidden: rules.filter(isHidden).map((rule) => rule.path),
      notes: [...reasons, ...(active?.mechanism.limits ?? []), ...(pathNote ? [pathNote] : [])],
    };
  }

  /** Ends every process of its owner, unless jobs are kept. */
  async close(): Promise<void> {
    const engine = this.#engine;
    this.#engine = undefined;
    const opened = await engine;
    await this.owner.close();
    opened?.active?.mechanism.close();
  }

  /** After a detach, a job can ask before this process has confined anything. */
  async #review(change: Change): Promise<string | undefined> {
    const { active } = await this.#start();
    if (!active) return "no sandbox works any more";
    const { guard } = active;
    if (!this.#hasWatched)
      guard.watch({ argv: [], cwd: "/", env: {} }, guard.rules()).finish({ exitCode: 0, outputTail: "" });
    this.#hasWatched = true;
    return guard.objectionTo(change);
  }

  /** Says it once a session, but only once for this machine if the cause is a program that is not installed. */
  #warnOfWeakness(mechanism: MechanismName, reasons: string[]): void {
    const { warn } = this.#options;
    if (this.#hasWarned || !warn) return;
    this.#hasWarned = true;
    const told = path.join(this.#policy.stateDir, "told-of-missing-bubblewrap");
    const isOnlyMissing = reasons.every((reason) => reason.endsWith(NOT_INSTALLED));
    if (isOnlyMissing && fs.existsSync(told)) return;
    warn(
      `Commands are confined by ${mechanism}, less well than they could be (${reasons.join("; ")}). Run belay doctor for details.`,
    );
    if (isOnlyMissing) fs.writeFile(told, "", () => {});
  }

  #ruleOver(real: string): Rule {
    const { mode } = this;
    if (this.#recent?.mode !== mode) {
      this.#recent = { mode, rules: this.#rules.get(() => this.#policy.rules(mode), mode) };
      setImmediate(() => (this.#recent = undefined));
    }
    return ruleFor(this.#recent.rules, real);
  }

  async #layoutFor(active: NonNullable<Engine["active"]>): Promise<Layout> {
    const work = (): Layout => {
      const rules = active.guard.rules();
      const upheld = rules.filter((rule) => !(active.isJournaled && rule.holds));
      return {
        rules,
        kernelRules: upheld.map(({ path, access }) => ({ path, access })),
        wrap: active.mechanism.wrapperFor(upheld),
        hasFolders: this.#folders.every(exists),
      };
    };
    const now = (): Layout => active.layout.get(work, `${this.mode} ${this.#folders.length}`);
    const layout = now();
    return layout.hasFolders ? layout : this.#provide(this.#folders).then(now);
  }

  async #provide(folders: string[]): Promise<void> {
    this.#folders = await this.owner.provide(folders, path.join(this.#policy.stateDir, "sandboxes"));
  }

  #start(): Promise<Engine> {
    this.#engine ??= this.#open();
    return this.#engine;
  }

  async #open(): Promise<Engine> {
    const policy = this.#policy;
    const reasons: string[] = [];
    for (const name of SYSTEM.sandboxes) {
      try {
        // The code loads while the owner starts.
        const [obstacle, open, { Guard }] = await Promise.all([
          this.owner.obstacle(),
          OPENERS[name](),
          import("./guard.ts"),
          this.#provide(policy.neededFolders()),
        ]);
        // Without denyRead, through which a repository could make every mechanism seem broken.
        const rules = policy.rules(this.mode, false).filter((rule) => obstacle || !rule.holds);
        const mechanism = await open(policy, rules, this.owner);
        const guard = new Guard(policy, !obstacle, () => this.mode, this.#options.warn);
        if (obstacle && SYSTEM.hasJournal) reasons.push(`the journal: ${obstacle}`);
        return { active: { mechanism, guard, isJournaled: !obstacle, layout: new Remembered() }, reasons };
      } catch (error) {
        reasons.push(`${name}: ${messageOf(error)}`);
      }
    }
    return { reasons };
  }
}
