import path from "node:path";
import { restingState } from "./census.ts";
import { GitFolders, templateHooksOf } from "./git-layout.ts";
import type { Mechanism } from "./mechanism.ts";
import { entryAt, identityOf } from "./paths.ts";
import { type Policy, type Rule, ruleFor } from "./policy.ts";
import { isUntouched, type Saved, save } from "./saved-tree.ts";
import { TakeBack } from "./take-back.ts";

const GIT_CONFIGS = ["config", "config.worktree"];
/** The shorter, the likelier that a job slept through all of the time in which the user changed something. */
const LOOK_MS = 250;
/** What the user's other programs leave in the home folder all day, and nothing runs. */
const INERT_DOTFILE = /(?:history|hst|hsts)(?:\.new|\.LOCK|-\d+\.tmp)?$|\.sw[a-p]$|\/\.DS_Store$/;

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
 * another had just planted for the user's. A change joins the baseline only if every confined process slept while it
 * was made.
 */
export class Guard {
  readonly #policy: Policy;
  readonly #mechanism: Mechanism;
  readonly #git: GitFolders;
  readonly #startedAt = Date.now();
  /** The rules, less those that the guard itself backs up. */
  #firmRules: Rule[] = [];
  #baseline: Baseline | undefined;
  #running = 0;
  /** Set for as long as a confined process may be alive. */
  #watch: NodeJS.Timeout | undefined;
  /** The state of the confined processes before the last look. */
  #resting: string | undefined;
  /** Whether something differs from the baseline that a confined process may have changed. */
  #isSuspect = false;
  readonly #onTakeBack: (report: string) => void;

  constructor(policy: Policy, mechanism: Mechanism, onTakeBack: (report: string) => void) {
    this.#policy = policy;
    this.#mechanism = mechanism;
    this.#onTakeBack = onTakeBack;
    this.#git = new GitFolders(policy.cwd);
  }

  /** Whether it is certain that no confined process is alive. */
  get isQuiet(): boolean {
    return !this.#watch && this.#mechanism.census !== undefined;
  }

  begin(rules: Rule[]): void {
    const opensWorkspace = (some: Rule[]): boolean => ruleFor(some, this.#policy.cwd).access === "write";
    this.check();
    // Processes that still run keep the rights they started with, so the watch widens but never narrows.
    const isWider = !this.#watch || (opensWorkspace(rules) && !opensWorkspace(this.#firmRules));
    if (isWider || opensWorkspace(rules)) this.#firmRules = rules.filter((rule) => !rule.restorable);
    if (isWider) this.#baseline = this.#survey(this.#watch ? [] : rules);
    this.#watch ??= setInterval(() => (this.#isAnyAlive() ? this.#look() : this.check()), LOOK_MS).unref();
    this.#resting = undefined;
    this.#running++;
  }

  end(): void {
    this.#running--;
    this.check();
  }

  /** Returns whether there was nothing to take back. */
  check(): boolean {
    if (!this.#watch) return true;
    if (!this.#isAnyAlive()) {
      this.close();
      return this.#mend();
    }
    this.#look();
    // A process may plant again at any moment, so only a state that held still while it was judged is kept.
    const judged = this.#survey([]);
    const isClean = this.#mend();
    if (isClean && isSameBaseline(judged, this.#survey([]))) this.#baseline = judged;
    this.#isSuspect = false;
    return isClean;
  }

  /** Takes the present state as the user's. */
  accept(): void {
    if (this.#watch) this.#baseline = this.#survey([]);
    this.#isSuspect = false;
  }

  close(): void {
    clearInterval(this.#watch);
    this.#watch = undefined;
    this.#isSuspect = false;
  }

  #mend(): boolean {
    const report = this.#baseline && this.#takeBack(this.#baseline).report();
    if (report) this.#onTakeBack(report);
    return !report;
  }

  #isAnyAlive(): boolean {
    return this.#running > 0 || (this.#mechanism.census?.().processes.length ?? 0) > 0;
  }

  /** Accepts what has changed since the last look, if no confined process has run since. Takes nothing back. */
  #look(): void {
    if (this.#isSuspect || !this.#baseline) return;
    const state = (): string | undefined => {
      const census = this.#mechanism.census?.();
      return census && restingState(census, this.#running);
    };
    const earlier = this.#resting;
    this.#resting = state();
    const now = this.#survey([]);
    if (isSameBaseline(this.#baseline, now)) return;
    if (earlier !== undefined && earlier === state()) this.#baseline = now;
    else this.#isSuspect = true;
  }

  /** `newlyEnforced` are rules that bind every confined process, which is so only when none is left from before. */
  #survey(newlyEnforced: Rule[]): Baseline {
    const { cwd, home } = this.#policy;
    const { enforceable, hooks, configs } = this.#policy.plantable();
    const gitDirs = [...this.#git.list().all];
    const controls = gitDirs.flatMap((gitDir) => [...GIT_CONFIGS, "hooks"].map((name) => path.join(gitDir, name)));
    const dotfiles = ruleFor(this.#firmRules, home).access === "write" ? this.#policy.dotfiles() : undefined;
    // A rule protects what a link leads to, but not the link.
    const links = [`${cwd}/.pi`, ...(dotfiles ?? [])].filter((one) => entryAt(one)?.isSymbolicLink());

    const enforced = new Set(this.#watch ? this.#baseline?.enforced : []);
    for (const rule of newlyEnforced)
      if (this.#mechanism.enforcesAll && rule.restorable) enforced.add(identityAt(rule.path));
    enforced.delete("");
    // What is enforced right under the workspace cannot even be moved, so it needs no copy.
    const isFixed = (one: string): boolean => path.dirname(one) === cwd && enforced.has(identityAt(one));
    const watched = (paths: string[]): string[] =>
      [...new Set(paths)].filter((one) => this.#isWritable(one) && !controls.includes(one) && !isFixed(one));

    const trees = watched([...links, ...enforceable, ...hooks]);
    const includes = watched(configs);
    const earlier = this.#baseline?.saved;
    return {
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
      if (!dotfiles?.has(target) && !INERT_DOTFILE.test(target) && isOpen(target)) takeBack.tree(target, undefined);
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
      if (isOpen(hooks)) takeBack.tree(hooks, before("hooks") ?? this.#freshHooks(hooks));
    }
    return takeBack;
  }

  /** What a new repository's hooks may be: those of the user's template, if no command could have written that. */
  #freshHooks(hooks: string): Saved | undefined {
    if (!entryAt(hooks)) return undefined;
    const folder = templateHooksOf(this.#policy.home);
    const template = folder && !this.#isWritable(folder) ? save(folder)?.children : undefined;
    const copies = [...(save(hooks)?.children ?? [])].filter(
      ([name, { content }]) => content && template?.get(name)?.content?.equals(content),
    );
    return { kind: "folder", mode: 0o755, stamp: "", children: new Map(copies) };
  }

  #isWritable(target: string): boolean {
    return ruleFor(this.#firmRules, target).access === "write" && !this.#policy.allowedByName(target);
  }
}

function isSameBaseline(a: Baseline, b: Baseline): boolean {
  const names = ({ saved, gitDirs, dotfiles = new Set() }: Baseline): string =>
    [...saved.keys(), ...gitDirs.keys(), ...dotfiles].join("\0");
  return names(a) === names(b) && [...a.saved].every(([name, saved]) => isUntouched(saved, b.saved.get(name)));
}

function identityAt(target: string): string {
  const entry = entryAt(target);
  return entry ? identityOf(entry) : "";
}
