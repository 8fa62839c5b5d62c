import fs from "node:fs";
import path from "node:path";
import { messageOf } from "../../base/errors.ts";
import { withoutPlantedSettings } from "./git-config.ts";
import { GitFolders } from "./git-layout.ts";
import { entriesIn, entryAt, identityOf, isWithin, resolveLinks } from "./paths.ts";
import { isDotfile, type Policy, type Rule, ruleFor } from "./policy.ts";
import { isSame, putBack, type Saved, save } from "./saved-tree.ts";

const GIT_CONTROLS = ["config", "config.worktree", "hooks"];
const NO_HOOKS: Saved = { kind: "folder", mode: 0o755, stamp: "", children: new Map() };

interface Baseline {
  /** Everything watched, by path. */
  saved: Map<string, Saved | undefined>;
  /** What must stay as it is, and settings files outside git's folders. */
  trees: string[];
  includes: string[];
  /** Git's folders by identity, which finds one that has moved. */
  gitDirs: Map<string, string>;
  /** The identities of paths that the kernel protects. A change in one is the user's. */
  enforced: Map<string, string>;
  dotfiles?: Set<string>;
}

/**
 * Takes back, after a command, what no mechanism can forbid beforehand: creating a protected path that does not exist
 * yet, or a harmful change to a file that ordinary work rewrites. It cannot tell a command's change from one that the
 * user made meanwhile, so it deletes nothing: what it removes goes to the state folder.
 */
export class Guard {
  readonly #policy: Policy;
  readonly #enforcesAll: boolean;
  readonly #git: GitFolders;
  readonly #startedAt = Date.now();
  #rules: Rule[] = [];
  #baseline: Baseline | undefined;
  #running = 0;

  /** `enforcesAll` says that the mechanism upholds restorable rules too, where their paths exist. */
  constructor(policy: Policy, enforcesAll: boolean) {
    this.#policy = policy;
    this.#enforcesAll = enforcesAll;
    this.#git = new GitFolders(policy.cwd);
  }

  /** Commands that overlap share a baseline. Otherwise one would take what another had planted for the user's. */
  begin(rules: Rule[]): void {
    const widens = ruleFor(rules, this.#policy.cwd).access === "write" && !this.#isWritable(this.#policy.cwd);
    if (this.#running === 0 || widens) {
      this.#rules = rules;
      this.#record();
    }
    this.#running++;
  }

  /** Returns what to tell the model, if anything was taken back. */
  end(): string | undefined {
    const report = this.check();
    this.#running--;
    this.accept();
    return report;
  }

  /** Takes the present state as the user's. */
  accept(): void {
    if (this.#running > 0) this.#record();
  }

  check(): string | undefined {
    const baseline = this.#baseline;
    if (!baseline || this.#running === 0) return undefined;
    const undone: string[] = [];
    const failed: string[] = [];
    let shelf: string | undefined;
    const setAside = (target: string): void => {
      shelf ??= this.#newShelf();
      moveOut(target, path.join(shelf, target));
    };
    const attempt = (target: string, mend: () => string[]): void => {
      // A folder above may have become a link, which must not lead these writes elsewhere.
      if (resolveLinks(path.dirname(target)) !== path.dirname(target)) return;
      const entry = entryAt(target);
      if (entry && baseline.enforced.get(target) === identityOf(entry)) return;
      try {
        undone.push(...mend());
      } catch (error) {
        failed.push(`${target} (${messageOf(error)})`);
      }
    };
    const mendTree = (target: string, before: Saved | undefined): void =>
      attempt(target, () => putBack(target, before, save(target, before), setAside));
    const mendConfig = (target: string, before: Saved | undefined): void =>
      attempt(target, () => this.#mendConfig(target, before, setAside));

    for (const target of baseline.trees) mendTree(target, baseline.saved.get(target));
    for (const target of baseline.includes) mendConfig(target, baseline.saved.get(target));
    for (const target of baseline.dotfiles ? this.#dotfiles() : []) {
      if (!baseline.dotfiles?.has(target)) mendTree(target, undefined);
    }
    const { own, all } = this.#git.list();
    for (const gitDir of all) {
      const entry = entryAt(gitDir);
      if (!entry?.isDirectory()) continue;
      const was = baseline.saved.has(`${gitDir}/config`) ? gitDir : baseline.gitDirs.get(identityOf(entry));
      const isUsers = was === undefined && !own.has(gitDir) && entry.ctimeMs < this.#startedAt;
      for (const name of isUsers ? [] : GIT_CONTROLS) {
        const target = path.join(gitDir, name);
        if (!this.#isWritable(target)) continue;
        const before = was === undefined ? undefined : baseline.saved.get(path.join(was, name));
        if (name !== "hooks") mendConfig(target, before);
        else if (before || entryAt(target)) mendTree(target, before ?? NO_HOOKS);
      }
    }
    const list = (paths: string[]): string =>
      paths
        .slice(0, 10)
        .map((one) => one.replace(`${this.#policy.cwd}/`, ""))
        .join(", ") + (paths.length > 10 ? " and more" : "");
    const sentences = [
      undone.length > 0 && `The sandbox took back changes to what would later run unconfined: ${list(undone)}.`,
      shelf && `The user can find what it removed in ${shelf}.`,
      failed.length > 0 && `The sandbox could not take back changes to ${list(failed)}. Tell the user.`,
    ];
    return sentences.filter(Boolean).join(" ") || undefined;
  }

  #record(): void {
    const { cwd } = this.#policy;
    const { enforceable, hooks, configs } = this.#policy.plantable();
    const gitDirs = [...this.#git.list().all];
    const controls = gitDirs.flatMap((gitDir) => GIT_CONTROLS.map((name) => path.join(gitDir, name)));
    const isHomeOpen = ruleFor(this.#rules, this.#policy.home).access === "write";
    const dotfiles = isHomeOpen ? this.#dotfiles() : [];
    // A rule protects what a link leads to, but not the link.
    const links = [`${cwd}/.pi`, ...dotfiles].filter((one) => entryAt(one)?.isSymbolicLink());
    const watchable = (paths: string[]): string[] =>
      [...new Set(paths)].filter((one) => this.#isWritable(one) && !controls.includes(one));
    const trees = watchable([...links, ...enforceable, ...hooks]);
    const includes = watchable(configs);
    const enforced = new Map<string, string>();
    for (const rule of this.#enforcesAll ? this.#rules : []) {
      const entry = rule.restorable ? entryAt(rule.path) : undefined;
      if (entry) enforced.set(rule.path, identityOf(entry));
    }
    // What is enforced right under the workspace cannot even be moved, so it needs no copy.
    const isFixed = (one: string): boolean => enforced.has(one) && path.dirname(one) === cwd;
    const earlier = this.#baseline?.saved;
    const watched = [...trees, ...includes, ...controls].filter((one) => !isFixed(one));
    this.#baseline = {
      saved: new Map(watched.map((one) => [one, save(one, earlier?.get(one))])),
      trees: trees.filter((one) => !isFixed(one)),
      includes,
      gitDirs: new Map(
        gitDirs.flatMap((gitDir) =>
          [entryAt(gitDir) ?? []].flat().map((entry) => [identityOf(entry), gitDir] as const),
        ),
      ),
      enforced,
      dotfiles: isHomeOpen ? new Set(dotfiles) : undefined,
    };
  }

  #mendConfig(file: string, before: Saved | undefined, setAside: (target: string) => void): string[] {
    const now = save(file, before);
    if (isSame(before, now)) return [];
    if ([before, now].some((one) => one && one.kind !== "file")) return putBack(file, before, now, setAside);
    const textOf = (saved: Saved | undefined): string => saved?.content?.toString("latin1") ?? "";
    const isOwnFolder = (worktree: string): boolean =>
      isWithin(
        resolveLinks(path.resolve(path.dirname(file), Buffer.from(worktree, "latin1").toString())),
        this.#policy.cwd,
      );
    const mended = withoutPlantedSettings(textOf(before), textOf(now), isOwnFolder);
    if (!mended) return [];
    if (now) setAside(file);
    if (before || mended.text)
      fs.writeFileSync(file, mended.text, { encoding: "latin1", flag: "wx", mode: (before ?? now)?.mode });
    return [mended.keys.length > 0 ? `${file} (${mended.keys.slice(0, 10).join(", ")})` : file];
  }

  /** Whether a command could have changed `target`, were it not for the rules that the guard backs up. */
  #isWritable(target: string): boolean {
    const firm = this.#rules.filter((rule) => !rule.restorable);
    return ruleFor(firm, target).access === "write" && !this.#policy.allowedByName(target);
  }

  #dotfiles(): string[] {
    const { home } = this.#policy;
    return entriesIn(home).flatMap(({ name }) => (isDotfile(name) ? [path.join(home, name)] : []));
  }

  #newShelf(): string {
    const folder = path.join(this.#policy.stateDir, "taken-back");
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    return fs.mkdtempSync(path.join(folder, `${new Date().toISOString().slice(0, 10)}-`));
  }
}

/** Works also where a command took away the owner's rights, to keep what it planted. */
function moveOut(target: string, destination: string): void {
  fs.mkdirSync(path.dirname(destination), { recursive: true });
  for (const one of [path.dirname(target), target]) {
    const entry = entryAt(one);
    if (entry?.isDirectory() && (entry.mode & 0o700) !== 0o700) fs.chmodSync(one, entry.mode | 0o700);
  }
  try {
    fs.renameSync(target, destination);
  } catch {
    // The state folder is on another device. Renaming first disarms it even if it cannot be copied.
    const disarmed = `${target}.${Date.now()}.sample`;
    fs.renameSync(target, disarmed);
    fs.cpSync(disarmed, destination, { recursive: true, verbatimSymlinks: true });
    fs.rmSync(disarmed, { recursive: true, force: true });
  }
}
