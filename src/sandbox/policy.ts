import path from "node:path";
import { isDotfile, packageCaches } from "../base/home.ts";
import { noteOpened } from "../base/opened-folders.ts";
import { destinationOf, isWithin, realPathOf } from "../base/paths.ts";
import { entriesIn, entryAt, smallText } from "../base/peek.ts";
import { programsNamed } from "../base/programs.ts";
import { commonDirOf, gitDirOf, locate, repositoryOf, workspaceRootOf } from "../git/layout.ts";
import { homeFolder, temporaryFolders } from "../platform/system.ts";
import { PathTree } from "./path-tree.ts";
import {
  controlSockets,
  credentialStores,
  type Env,
  listeningSockets,
  mixedSettings,
  SERVICE_SOCKET,
} from "./places.ts";

/** "plan" is "read-only" that lets builds and tests run. */
export type SandboxMode = "workspace" | "plan" | "read-only";

export interface SandboxOptions {
  cwd: string;
  agentDir: string;
  mode: SandboxMode;
  network: boolean;
  /** Commands reach other machines only through the gateway. */
  isGated?: boolean;
  /** Paths in these lists may be relative to `cwd`, or start with `~`. */
  allowWrite: string[];
  denyRead?: string[];
  /** More paths that later run unconfined, such as configured extensions. */
  protect?: string[];
  /** Set if the workspace lies in `folder`, which is a copy of `original`. Both paths are real. */
  copy?: { original: string; folder: string };
  /** Lets what commands started run on after the sandbox is closed. */
  keepJobs?: boolean;
  /** Tells the user of a change to what later runs unconfined. */
  warn?: (message: string) => void;
  env?: Env;
}

/** What commands may do at a real path and beneath it, until a deeper rule says otherwise. */
export interface Rule {
  path: string;
  /** "socket" is "none" for a path whose danger lies in connecting to it. */
  access: "write" | "read" | "none" | "socket";
  /** The guard refuses changes here too, so a mechanism that cannot protect it may leave it writable. */
  isVetoed?: boolean;
  /** Ordinary work with git changes a little of it. Where the guard sees every change, the kernel leaves it to the guard. */
  holds?: "project" | "hooks";
  /** The file's text without its logins. */
  standIn?: string;
}

/** The rest of such a line stays, since it names the registry to which Belay adds the login. */
const LOGIN_IN_URL = /(?<=:\/\/)[^\s/]+@/g;
const LOGIN_LINE =
  /^.*(?:_auth|token|password|passphrase|secret|api_?key|authorization|AuthIdent|BUNDLE_\w+__\w+:.*:).*\n?/gim;

/** The deepest rule over `target`. `rules` are ordered from the root down. */
export function ruleFor(rules: readonly Rule[], target: string): Rule {
  return rules.findLast((rule) => isWithin(target, rule.path)) ?? { path: "/", access: "read" };
}

export const isHidden = ({ access }: Rule): boolean => access === "none" || access === "socket";

/** Turns the options into rules. What may be written is fixed here, before any command could move a link. */
export class Policy {
  readonly cwd: string;
  /** The top of the workspace, which is the repository that `cwd` lies in. */
  readonly root: string;
  readonly copy: SandboxOptions["copy"];
  readonly home: string;
  readonly stateDir: string;
  readonly env: Env;
  readonly network: boolean;
  readonly isGated: boolean;
  readonly temporary: string[];
  /** Whether a program outside listens on an abstract socket, which has no path to hide. */
  readonly hasAbstractSockets: boolean;
  /** The workspace, its git folder and the allowed paths: where the user's repositories and projects may be written. */
  readonly roots: string[];
  readonly protectedPaths: string[];
  readonly #agentDir: string;
  readonly #gitFolder: string[];
  readonly #workspace: string[];
  readonly #caches: string[];
  readonly #allowed: string[];
  readonly #denied: string[];
  readonly #secret: string[];
  readonly #mixed: string[];
  readonly #sockets: string[];
  readonly #hidable: PathTree;
  #isNoted = false;

  constructor(options: SandboxOptions) {
    const { cwd, agentDir, network, allowWrite, denyRead = [], protect = [], env = process.env } = options;
    this.copy = options.copy;
    this.env = env;
    this.network = network;
    this.isGated = options.isGated ?? false;
    this.cwd = destinationOf(path.resolve(cwd));
    this.home = destinationOf(homeFolder(env));
    const real = (name: string): string => destinationOf(locate(this.cwd, name, this.home));
    this.#agentDir = real(agentDir);
    this.stateDir = path.join(this.#agentDir, "belay");
    this.temporary = [...new Set(temporaryFolders(env).map(real))];

    this.root = workspaceRootOf(this.cwd, this.home);
    this.#gitFolder = [repositoryOf(this.root) ?? []].flat();
    this.#workspace = [this.root, this.cwd, ...this.#gitFolder];
    const caches = [...packageCaches(this.home, env).values()].flat().map(real);
    this.#caches = caches.filter((cache) => !isWithin(this.home, cache));
    this.#allowed = allowWrite.map(real);
    this.roots = [...this.#workspace, ...this.#allowed];
    this.protectedPaths = protect.map(real);
    this.#denied = denyRead.map(real);
    this.#secret = [...new Set(credentialStores(this.home, this.#agentDir, env))];
    this.#mixed = mixedSettings(this.home, this.#agentDir, env);

    const listening = listeningSockets().filter((name) => !SERVICE_SOCKET.test(name));
    this.hasAbstractSockets = listening.some((name) => name.startsWith("@"));
    const isProjects = (name: string): boolean => isWithin(name, this.root) && !isWithin(this.home, this.root);
    // A variable such as XDG_RUNTIME_DIR may name a folder that commands cannot do without.
    const isNeeded = (name: string): boolean =>
      isWithin(this.home, name) || [this.root, this.cwd, ...this.temporary].includes(name);
    const named = controlSockets(env).filter((name) => !isNeeded(name));
    this.#sockets = [...named, ...listening.filter((name) => name.startsWith("/") && !isProjects(name))].map((name) =>
      path.resolve(name),
    );
    this.#hidable = new PathTree([...this.#sockets, ...this.#secret, ...this.#denied, ...this.#mixed]);
  }

  /** The rules as the file system stands now, from the root down, without any that changes nothing. */
  rules(mode: SandboxMode, hasDenied: boolean = true): Rule[] {
    return this.#rules(mode, hasDenied, () => true);
  }

  /** The rules of plan mode where the guard sees every change, so that it can let a build write beside the source. */
  reviewedRules(): Rule[] {
    // The repository may be newer than the session.
    const gitFolders = [...this.#gitFolder, realPathOf(path.join(this.root, ".git")) ?? []].flat();
    return this.#rules("workspace", true, () => true, gitFolders);
  }

  /** The rule for the real path `target`, which costs far less than all of them. */
  ruleOver(mode: SandboxMode, target: string, hasDenied: boolean = true): Rule {
    return ruleFor(
      this.#rules(mode, hasDenied, (one) => isWithin(target, one)),
      target,
    );
  }

  #rules(mode: SandboxMode, hasDenied: boolean, isWanted: (path: string) => boolean, locked: string[] = []): Rule[] {
    const byPath = new Map<string, Rule>();
    const add = (access: Rule["access"], paths: string[], more?: Partial<Rule>): void => {
      for (const path of paths) if (isWanted(path)) byPath.set(path, { path, access, ...more });
    };
    const unmoved = (paths: string[]): string[] =>
      paths.filter((one) => isWanted(one) && (realPathOf(one) ?? one) === one);
    const real = this.#hidable.realPaths();
    const existing = (paths: string[]): string[] =>
      paths.map((one) => real.get(one)).filter((one): one is string => one !== undefined && isWanted(one));

    // At the same path, the later rule wins.
    add("write", unmoved(this.temporary));
    add("read", this.#isHomeWritable(mode) ? this.#dotfiles().map((one) => destinationOf(one)) : [this.home]);
    if (mode !== "read-only") add("write", unmoved(this.#caches));
    if (mode === "workspace") add("write", unmoved(this.#workspace));
    else add("read", [this.root]);
    for (const [holds, paths] of this.#lockable(locked)) add("read", paths, { isVetoed: true, holds });
    add("read", [this.#agentDir]);
    add("write", unmoved(this.#allowed));
    add("socket", existing(this.#sockets));
    add("none", [this.stateDir, ...existing(this.#secret), ...existing(hasDenied ? this.#denied : [])]);
    for (const file of existing(this.#mixed)) {
      const text = smallText(file) ?? "";
      const standIn = text.replace(LOGIN_IN_URL, "").replace(LOGIN_LINE, "");
      if (standIn !== text) add("none", [file], file.endsWith(".json") ? {} : { standIn });
    }

    const rules: Rule[] = [];
    for (const rule of [...byPath.values()].sort((a, b) => a.path.length - b.path.length)) {
      const outer = ruleFor(rules, rule.path);
      const matters = {
        write: outer.access !== "write",
        read: outer.access === "write",
        none: outer.access !== "none",
        socket: !isHidden(outer),
      };
      if (matters[rule.access]) rules.push(rule);
    }
    return rules;
  }

  #isHomeWritable(mode: SandboxMode): boolean {
    return [...(mode === "workspace" ? [this.cwd] : []), ...this.#allowed].some((root) => isWithin(this.home, root));
  }

  /** Whether the user named a protected path as writable, and `target` lies in it. Naming a folder above lifts nothing. */
  allowedByName(target: string): boolean {
    const isProtected = (one: string): boolean =>
      /[\\/](?:\.pi|\.git[\\/]hooks)(?:[\\/]|$)/.test(one) && !isWithin(this.cwd, one);
    return this.#allowed.some((one) => one === target || (isWithin(target, one) && isProtected(one)));
  }

  /** The writable folders that a command may need, and could not create itself. */
  neededFolders(): string[] {
    const isInstalled = (tool: string): boolean => !tool || programsNamed(tool, this.env.PATH).length > 0;
    return [
      ...this.#allowed.filter((one) => !path.extname(one)),
      ...[...packageCaches(this.home, this.env)].flatMap(([tool, folders]) => (isInstalled(tool) ? folders : [])),
    ];
  }

  /** Records which folders the model can write. Trust in a project depends on it, so call it before any write. */
  noteOpened(): void {
    if (this.#isNoted) return;
    this.#isNoted = true;
    noteOpened(this.stateDir, [...this.temporary, ...this.roots]);
  }

  /**
   * What exists, later runs unconfined, and can be locked. Ordinary work rewrites git's settings and checks out the
   * hooks under `core.hooksPath`, so the guard judges those change by change.
   */
  #lockable(more: string[]): [Rule["holds"], string[]][] {
    const gitDir = gitDirOf(this.root);
    const dotGit = path.join(this.root, ".git");
    const pointer = entryAt(dotGit)?.isFile() ? [dotGit] : [];
    const real = (paths: string[]): string[] => paths.flatMap((one) => realPathOf(one) ?? []);
    // In the home folder, `.pi` holds Belay's live state.
    const idle = (paths: string[]): string[] =>
      paths.filter((one) => !isWithin(this.stateDir, one) && !isWithin(this.cwd, one));
    return [
      ["project", idle(real([`${this.root}/.pi`, `${this.cwd}/.pi`]))],
      ["hooks", idle(real(gitDir ? [`${commonDirOf(gitDir)}/hooks`] : []))],
      [undefined, [...idle([...pointer, ...this.protectedPaths]), ...more]],
    ];
  }

  #dotfiles(): string[] {
    return entriesIn(this.home).flatMap(({ name }) => (isDotfile(name) ? [path.join(this.home, name)] : []));
  }
}
