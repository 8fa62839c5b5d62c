import path from "node:path";
import { GitFolders } from "./git-layout.ts";
import { type Env, entryAt, identityOf } from "./paths.ts";
import { type Policy, type Rule, ruleFor } from "./policy.ts";
import { type Saved, save } from "./saved-tree.ts";
import { Stragglers } from "./stragglers.ts";
import { TakeBack } from "./take-back.ts";

const GIT_CONFIGS = ["config", "config.worktree"];
const NO_HOOKS: Saved = { kind: "folder", mode: 0o755, stamp: "", children: new Map() };

interface Baseline {
  /** Everything watched, by path. */
  saved: Map<string, Saved | undefined>;
  /** What must stay as it is, other than the hooks in git's folders. */
  trees: string[];
  /** Git settings outside git's folders. */
  includes: string[];
  /** Git's folders by identity, which finds one that has moved. */
  gitDirs: Map<string, string>;
  /** The identities of what the kernel protects. A change in one of these is the user's. */
  enforced: Set<string>;
  /** Set if commands can write to the home folder. */
  dotfiles: Set<string> | undefined;
}

/**
 * Takes back, after a command, what no mechanism can forbid beforehand: creating a protected path that does not exist
 * yet, or a harmful change to a file that ordinary work rewrites.
 *
 * One baseline holds for as long as any confined process lives. If each command took its own, it would take what
 * another had just planted for the user's.
 */
export class Guard {
  readonly #policy: Policy;
  readonly #enforcesAll: boolean;
  readonly #git: GitFolders;
  readonly #stragglers = new Stragglers();
  readonly #startedAt = Date.now();
  /** The rules, less those that the guard itself backs up. */
  #firmRules: Rule[] = [];
  #baseline: Baseline | undefined;
  #running = 0;
  #isWatching = false;
  #untold: string[] = [];

  /** `enforcesAll` says that the mechanism upholds restorable rules too, where their paths exist. */
  constructor(policy: Policy, enforcesAll: boolean) {
    this.#policy = policy;
    this.#enforcesAll = enforcesAll;
    this.#git = new GitFolders(policy.cwd);
  }

  /** Returns variables to give the command. */
  begin(rules: Rule[]): Env {
    const { cwd } = this.#policy;
    this.check();
    // Processes that still run keep the rights they started with, so the watch widens but never narrows.
    if (!this.#isWatching || ruleFor(rules, cwd).access === "write") {
      this.#firmRules = rules.filter((rule) => !rule.restorable);
    }
    this.#record(this.#isWatching ? [] : rules);
    this.#isWatching = true;
    this.#running++;
    return this.#stragglers.mark;
  }

  end(): void {
    this.#running--;
    this.check();
  }

  check(): void {
    if (!this.#isWatching || !this.#baseline) return;
    this.#isWatching = this.#running > 0 || this.#stragglers.any();
    this.#untold.push(...this.#takeBack(this.#baseline).report());
    this.accept();
  }

  /** Takes the present state as the user's. */
  accept(): void {
    if (this.#isWatching) this.#record([]);
  }

  /** What has been taken back since this was last asked. */
  news(): string[] {
    return this.#untold.splice(0);
  }

  /** `newlyEnforced` are rules that bind every confined process, which is so only when none is left from before. */
  #record(newlyEnforced: Rule[]): void {
    const { cwd, home } = this.#policy;
    const { enforceable, hooks, configs } = this.#policy.plantable();
    const gitDirs = [...this.#git.list().all];
    const controls = gitDirs.flatMap((gitDir) => [...GIT_CONFIGS, "hooks"].map((name) => path.join(gitDir, name)));
    const dotfiles = ruleFor(this.#firmRules, home).access === "write" ? this.#policy.dotfiles() : undefined;
    // A rule protects what a link leads to, but not the link.
    const links = [`${cwd}/.pi`, ...(dotfiles ?? [])].filter((one) => entryAt(one)?.isSymbolicLink());

    const enforced = new Set(this.#isWatching ? this.#baseline?.enforced : []);
    for (const rule of newlyEnforced) if (this.#enforcesAll && rule.restorable) enforced.add(identityAt(rule.path));
    enforced.delete("");
    // What is enforced right under the workspace cannot even be moved, so it needs no copy.
    const isFixed = (one: string): boolean => path.dirname(one) === cwd && enforced.has(identityAt(one));
    const watched = (paths: string[]): string[] =>
      [...new Set(paths)].filter((one) => this.#isWritable(one) && !controls.includes(one) && !isFixed(one));

    const trees = watched([...links, ...enforceable, ...hooks]);
    const includes = watched(configs);
    const earlier = this.#baseline?.saved;
    this.#baseline = {
      saved: new Map([...trees, ...includes, ...controls].map((one) => [one, save(one, earlier?.get(one))])),
      trees,
      includes,
      gitDirs: new Map(gitDirs.map((gitDir) => [identityAt(gitDir), gitDir])),
      enforced,
      dotfiles: dotfiles && new Set(dotfiles),
    };
  }

  #takeBack({ saved, trees, includes, gitDirs, enforced, dotfiles }: Baseline): TakeBack {
    const takeBack = new TakeBack(this.#policy);
    const isOpen = (target: string): boolean => this.#isWritable(target) && !enforced.has(identityAt(target));
    for (const target of trees.filter(isOpen)) takeBack.tree(target, saved.get(target));
    for (const file of includes) takeBack.config(file, saved.get(file));
    for (const target of dotfiles ? this.#policy.dotfiles() : []) {
      if (!dotfiles?.has(target) && isOpen(target)) takeBack.tree(target, undefined);
    }

    const { own, all } = this.#git.list();
    for (const gitDir of all) {
      const entry = entryAt(gitDir);
      if (!entry?.isDirectory()) continue;
      const was = saved.has(`${gitDir}/config`) ? gitDir : gitDirs.get(identityOf(entry));
      // A repository that has only now come into view, untouched, is the user's. Any other starts from nothing.
      if (was === undefined && !own.has(gitDir) && entry.ctimeMs < this.#startedAt) continue;
      const before = (name: string): Saved | undefined => (was ? saved.get(path.join(was, name)) : undefined);
      for (const name of GIT_CONFIGS) {
        if (isOpen(path.join(gitDir, name))) takeBack.config(path.join(gitDir, name), before(name));
      }
      const hooks = path.join(gitDir, "hooks");
      if (isOpen(hooks)) takeBack.tree(hooks, before("hooks") ?? (entryAt(hooks) && NO_HOOKS));
    }
    return takeBack;
  }

  #isWritable(target: string): boolean {
    return ruleFor(this.#firmRules, target).access === "write" && !this.#policy.allowedByName(target);
  }
}

function identityAt(target: string): string {
  const entry = entryAt(target);
  return entry ? identityOf(entry) : "";
}
