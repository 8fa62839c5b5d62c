// Finds git's folders by reading files. Running git in a repository could run what a command has planted there.
import path from "node:path";
import { ancestorsOf, destinationOf, isWithin } from "../base/paths.ts";
import { entriesIn, exists, smallText } from "../base/peek.ts";
import { valuesOf } from "./config.ts";

type Env = NodeJS.ProcessEnv;

/** The settings files that apply to every repository, in the order in which git reads them. */
function sharedConfigs(home: string, env: Env): string[] {
  const usual = [`${env.XDG_CONFIG_HOME || `${home}/.config`}/git/config`, `${home}/.gitconfig`];
  return [env.GIT_CONFIG_SYSTEM || "/etc/gitconfig", ...(env.GIT_CONFIG_GLOBAL ? [env.GIT_CONFIG_GLOBAL] : usual)];
}

/** The path that `name` means in `base`, where `~` is `home`. */
export const locate = (base: string, name: string, home: string): string =>
  path.resolve(
    base,
    name.replace(/^~(?=\/|$)/, () => home),
  );

/** Where a file such as `.git` or `commondir` points. */
function pointerIn(file: string, prefix: string = ""): string | undefined {
  const text = smallText(file)?.replace(/[\r\n]+$/, "");
  if (!text?.startsWith(prefix)) return undefined;
  const target = text.slice(prefix.length).split("\0")[0] ?? "";
  return destinationOf(path.isAbsolute(target) ? target : `${path.dirname(file)}/${target}`);
}

/** The folder with the HEAD and index of the worktree whose top is `worktree`. */
export function gitDirOf(worktree: string): string | undefined {
  const dotGit = path.join(worktree, ".git");
  return exists(dotGit) ? (pointerIn(dotGit, "gitdir: ") ?? destinationOf(dotGit)) : undefined;
}

/** The folder with the hooks and settings, which linked worktrees share. */
export const commonDirOf = (gitDir: string): string => pointerIn(path.join(gitDir, "commondir")) ?? gitDir;

/** The top of the repository that `cwd` lies in. */
export function worktreeAround(cwd: string): string | undefined {
  return ancestorsOf(cwd).find((folder) => exists(path.join(folder, ".git")));
}

/** The text of the repository's own settings. */
export function configOf(worktree: string): string {
  const gitDir = gitDirOf(worktree);
  return (gitDir && smallText(path.join(commonDirOf(gitDir), "config"))) ?? "";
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
export function controlFilesOf(worktree: string, home: string, env: Env): { configs: string[]; hooks: string[] } {
  const gitDir = gitDirOf(worktree);
  if (!gitDir) return { configs: [], hooks: [] };
  const common = commonDirOf(gitDir);
  const configs = new Set([`${common}/config`, `${gitDir}/config.worktree`, ...sharedConfigs(home, env)]);
  const hooks = [`${common}/hooks`];
  for (const config of configs) {
    const text = smallText(config) ?? "";
    if (!/path/i.test(text)) continue;
    for (const name of valuesOf(text, /^include(if\..*)?\.path$/))
      configs.add(destinationOf(locate(path.dirname(config), name, home)));
    // Husky points git at `.husky/_`, whose scripts run those in `.husky`.
    for (const name of valuesOf(text, /^core\.hookspath$/))
      hooks.push(locate(worktree, name.replace(/\/_$/, ""), home));
  }
  const linked = hooks.flatMap((folder) =>
    entriesIn(folder).flatMap((entry) => (entry.isSymbolicLink() ? [path.join(folder, entry.name)] : [])),
  );
  return {
    configs: [...new Set([...configs].map((file) => destinationOf(file)))],
    hooks: [...new Set([...hooks, ...linked].map((file) => destinationOf(file)))].filter(
      (file) => !isWithin(worktree, file),
    ),
  };
}

/** The folder of hooks that the user's own settings have git copy into each new repository. */
export function templateHooksOf(home: string, env: Env): string | undefined {
  const settings = sharedConfigs(home, env).map((file) => smallText(file) ?? "");
  const folder = env.GIT_TEMPLATE_DIR || valuesOf(settings.join("\n"), /^init\.templatedir$/).at(-1);
  return folder && destinationOf(path.join(locate(home, folder, home), "hooks"));
}

/** The git folders of the worktrees that are linked to a repository. */
export const linkedGitDirsOf = (gitDir: string): string[] => foldersIn(path.join(gitDir, "worktrees"));

/** The top of the linked worktree that has this git folder. */
export function linkedWorktreeOf(gitDir: string): string | undefined {
  const dotGit = pointerIn(path.join(gitDir, "gitdir"));
  return dotGit && path.dirname(dotGit);
}

export const submoduleGitDirsOf = (gitDir: string): string[] => gitDirsIn(path.join(gitDir, "modules"));

/** A submodule's name may have slashes, so its git folder can lie at any depth. */
function gitDirsIn(folder: string): string[] {
  return foldersIn(folder).flatMap((inner) => (exists(`${inner}/HEAD`) ? [inner] : gitDirsIn(inner)));
}

function foldersIn(folder: string): string[] {
  return entriesIn(folder).flatMap((entry) => (entry.isDirectory() ? [path.join(folder, entry.name)] : []));
}

/** What a session in `cwd` may change: its repository, unless that holds the home folder, and else `cwd` itself. */
export function workspaceRootOf(cwd: string, home: string): string {
  const top = worktreeAround(cwd);
  return top && !isWithin(home, top) ? top : cwd;
}
