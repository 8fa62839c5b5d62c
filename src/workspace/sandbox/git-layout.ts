// Finds git's folders by reading files. Running git in a repository could run what a command has planted there.
import fs from "node:fs";
import path from "node:path";
import { isWithin } from "../../base/paths.ts";
import { valuesOf } from "./git-config.ts";
import { ancestorsOf, entriesIn, entryAt, resolveLinks, smallText } from "./paths.ts";

/** Each costs a look before and after every command. */
const MAX_CHILD_FOLDERS = 200;

const userConfigs = (home: string): string[] => [`${home}/.config/git/config`, `${home}/.gitconfig`];
const locate = (base: string, name: string, home: string): string => path.resolve(base, name.replace(/^~(?=\/)/, home));

/** Where a file such as `.git` or `commondir` points. */
function pointerIn(file: string, prefix: string = ""): string | undefined {
  const text = smallText(file)?.replace(/[\r\n]+$/, "");
  if (!text?.startsWith(prefix)) return undefined;
  const target = text.slice(prefix.length).split("\0")[0] ?? "";
  return resolveLinks(path.isAbsolute(target) ? target : `${path.dirname(file)}/${target}`);
}

function gitDirOf(worktree: string): string | undefined {
  const dotGit = path.join(worktree, ".git");
  return fs.existsSync(dotGit) ? (pointerIn(dotGit, "gitdir: ") ?? resolveLinks(dotGit)) : undefined;
}

/** The folder with the hooks and settings, which linked worktrees share. */
const commonDirOf = (gitDir: string): string => pointerIn(path.join(gitDir, "commondir")) ?? gitDir;

export function worktreeAround(cwd: string): string | undefined {
  return [cwd, ...ancestorsOf(cwd)].find((folder) => fs.existsSync(path.join(folder, ".git")));
}

/** The folder that a commit in `worktree` writes to. Anyone can write a `.git` file, so its target must point back. */
export function repositoryOf(worktree: string): string | undefined {
  const dotGit = path.join(worktree, ".git");
  const gitDir = gitDirOf(worktree);
  if (!gitDir || gitDir === dotGit) return gitDir;
  const common = commonDirOf(gitDir);
  const isLinked = pointerIn(path.join(gitDir, "gitdir")) === dotGit && path.dirname(gitDir) === `${common}/worktrees`;
  if (isLinked) return common;
  const claimed = valuesOf(smallText(path.join(gitDir, "config")) ?? "", /^core\.worktree$/);
  return claimed.some((folder) => path.resolve(gitDir, folder) === worktree) ? gitDir : undefined;
}

/** The settings files and hook folders that git uses in `worktree`, with those that its settings and links name. */
export function controlFilesOf(worktree: string, home: string): { configs: string[]; hooks: string[] } {
  const gitDir = gitDirOf(worktree);
  if (!gitDir) return { configs: [], hooks: [] };
  const common = commonDirOf(gitDir);
  const configs = new Set([`${common}/config`, `${gitDir}/config.worktree`, ...userConfigs(home)]);
  const hooks = [`${common}/hooks`];
  for (const config of configs) {
    const text = smallText(config) ?? "";
    if (!/path/i.test(text)) continue;
    for (const name of valuesOf(text, /^include(if\..*)?\.path$/))
      configs.add(resolveLinks(locate(path.dirname(config), name, home)));
    // Husky points git at `.husky/_`, whose scripts run those in `.husky`.
    for (const name of valuesOf(text, /^core\.hookspath$/))
      hooks.push(locate(worktree, name.replace(/\/_$/, ""), home));
  }
  const linked = hooks.flatMap((folder) =>
    entriesIn(folder).flatMap((entry) => (entry.isSymbolicLink() ? [path.join(folder, entry.name)] : [])),
  );
  return {
    configs: [...new Set([...configs].map((file) => resolveLinks(file)))],
    hooks: [...new Set([...hooks, ...linked].map((file) => resolveLinks(file)))].filter(
      (file) => !isWithin(worktree, file),
    ),
  };
}

/** The folder of hooks that the user's own settings have git copy into each new repository. */
export function templateHooksOf(home: string): string | undefined {
  const settings = userConfigs(home).map((file) => smallText(file) ?? "");
  const folder = valuesOf(settings.join("\n"), /^init\.templatedir$/).at(-1);
  return folder && resolveLinks(path.join(locate(home, folder, home), "hooks"));
}

/** The paths that an index records as repositories, which `git status` enters. A stray match only costs a look. */
function gitlinksIn(index: Buffer): string[] {
  const MODE = Buffer.from([0, 0, 0xe0, 0]);
  /** From the mode to the name, with SHA-1 or SHA-256 ids, without or with extended flags. */
  const NAME_OFFSETS = [38, 40, 50, 52];
  const names: string[] = [];
  for (let at = index.indexOf(MODE); at >= 0; at = index.indexOf(MODE, at + 1)) {
    names.push(...NAME_OFFSETS.map((offset) => index.toString("utf8", at + offset, index.indexOf(0, at + offset))));
  }
  return names.filter(Boolean);
}

/** Lists the git folders that matter to a workspace. Remembers each index, since one can be large. */
export class GitFolders {
  readonly #cwd: string;
  readonly #gitlinks = new Map<string, { stamp: string; names: string[] }>();

  constructor(cwd: string) {
    this.#cwd = cwd;
  }

  /** `own` are those that git uses in the workspace itself; `all` adds submodules, worktrees and clones just beneath. */
  list(): { own: Set<string>; all: Set<string> } {
    const cwd = this.#cwd;
    const enclosing = [cwd, ...ancestorsOf(cwd)].filter((folder) => fs.existsSync(`${folder}/.git`));
    const foldersOf = (gitDir: string | undefined): string[] => (gitDir ? [gitDir, commonDirOf(gitDir)] : []);
    const isBare =
      fs.existsSync(`${cwd}/HEAD`) && ["objects", "commondir"].some((name) => fs.existsSync(`${cwd}/${name}`));
    const own = new Set([...enclosing.map(gitDirOf), isBare ? cwd : undefined].flatMap(foldersOf));
    const all = new Set(own);
    const worktrees = new Set([...enclosing, ...foldersIn(cwd).slice(0, MAX_CHILD_FOLDERS)]);
    for (const worktree of worktrees) {
      const gitDir = gitDirOf(worktree);
      if (!gitDir) continue;
      for (const folder of foldersOf(gitDir)) all.add(folder);
      for (const name of this.#gitlinksOf(gitDir)) worktrees.add(resolveLinks(path.join(worktree, name)));
    }
    for (const gitDir of all) {
      for (const inner of [...modulesIn(`${gitDir}/modules`), ...foldersIn(`${gitDir}/worktrees`)]) {
        for (const folder of foldersOf(resolveLinks(inner))) all.add(folder);
      }
    }
    return { own, all };
  }

  #gitlinksOf(gitDir: string): string[] {
    const file = path.join(gitDir, "index");
    const entry = entryAt(file);
    if (!entry?.isFile() || entry.size > 1 << 28) return [];
    const stamp = `${entry.ino}:${entry.size}:${entry.ctimeMs}`;
    let known = this.#gitlinks.get(file);
    if (known?.stamp !== stamp) {
      try {
        known = { stamp, names: gitlinksIn(fs.readFileSync(file)) };
      } catch {
        return [];
      }
      this.#gitlinks.set(file, known);
    }
    return known.names;
  }
}

function foldersIn(folder: string): string[] {
  return entriesIn(folder).flatMap((entry) =>
    entry.isDirectory() && entry.name !== ".git" ? [path.join(folder, entry.name)] : [],
  );
}

/** A submodule's name may have slashes, so its git folder can lie at any depth. */
function modulesIn(folder: string): string[] {
  return foldersIn(folder).flatMap((inner) => (fs.existsSync(`${inner}/HEAD`) ? [inner] : modulesIn(inner)));
}
