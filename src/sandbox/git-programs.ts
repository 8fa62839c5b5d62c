import path from "node:path";
import { destinationOf, isWithin } from "../base/paths.ts";
import { entriesIn, entryAt, exists, smallText } from "../base/peek.ts";
import { Remembered } from "../base/remembered.ts";
import { controlFilesOf, templateHooksOf } from "../git/layout.ts";
import type { Change } from "../journal/change.ts";
import { riskySettings } from "./git-config.ts";
import type { Policy } from "./policy.ts";

type ControlFiles = ReturnType<typeof controlFilesOf>;

const HOOK = "git would run that hook unconfined";
const POINTER = "it would lead git to other hooks and settings";
const DIRECT = "only `git config` may change git's settings";

/** The hooks and settings through which git runs programs, in the repositories of the workspace. */
export class GitPrograms {
  /** A `.git`, or in it or in the folder of one of its submodules or worktrees: a hook, the settings or `commondir`. */
  static readonly PATHS: RegExp =
    /\/\.git(?:\/(?:(?:modules|worktrees)\/(?!.*\/(?:refs|logs)\/).+?\/)?(?:(hooks)(?:\/.*)?|(config)(?:\.worktree)?|commondir))?$/;
  readonly #policy: Policy;
  readonly #now = new Remembered<[ControlFiles, Map<string, string>]>();
  #own: ControlFiles = { configs: [], hooks: [] };
  /** What git would run in each worktree that commands may have changed, as it was before. */
  readonly #before = new Map<string, Map<string, string>>();

  constructor(policy: Policy) {
    this.#policy = policy;
  }

  /** What the workspace's own repository uses, wherever its settings put that. */
  get ownPaths(): string[] {
    return [...this.#own.configs, ...this.#own.hooks];
  }

  /** Call it before each command. */
  refresh(): void {
    const { root, home, env } = this.#policy;
    const [own, programs] = this.#now.get(() => {
      const files = controlFilesOf(root, home, env);
      return [{ ...files, configs: [path.join(root, ".git/config"), ...files.configs] }, this.#programsIn(root, files)];
    });
    this.#own = own;
    this.#before.set(root, programs);
  }

  objectionTo(change: Change): string | undefined {
    const { root, roots } = this.#policy;
    const { kind, path: target, from } = change;
    // A repository in the temporary folder or a cache is a test's or a package manager's.
    if (!roots.some((one) => isWithin(target, one) || (from && isWithin(from, one)))) return undefined;
    if (kind === "link" && from && this.#roleOf(from)) return "it would give git's hooks or settings a second name";
    if (from === path.join(root, ".git")) return POINTER;
    const role = this.#roleOf(target);
    if (!role || kind === "remove" || (kind === "mkdir" && role !== "config")) return undefined;

    const worktree = /^(.*)\/\.git(?:\/|$)/.exec(target)?.[1];
    if (worktree && !this.#before.has(worktree)) this.#before.set(worktree, this.#programsIn(worktree));
    if (role === "hook") return this.#mayWriteHook(change) ? undefined : HOOK;
    if (kind === "mode") return undefined;
    if (role === "config") return this.#objectionToSettings(change);
    // Git and copying write the pointers of a new worktree or submodule.
    const isNew = kind === "write" && !entryAt(target) && !target.endsWith("/.git/commondir");
    return target !== path.join(root, ".git") && (isNew || isGit(change)) ? undefined : POINTER;
  }

  /** The hooks and settings that are new or different since the last call or `refresh`, whoever wrote them. */
  takeChanges(): string[] {
    const before = new Map(this.#before);
    this.#before.clear();
    this.refresh();
    const changes = [...before].flatMap(([worktree, earlier]) => {
      const now = this.#before.get(worktree) ?? this.#programsIn(worktree);
      return [...now].flatMap(([name, content]) => (earlier.get(name) === content ? [] : name));
    });
    return [...new Set(changes)].map((name) => name.replace(`${this.#policy.root}/`, ""));
  }

  #roleOf(target: string): "hook" | "config" | "pointer" | undefined {
    const match = GitPrograms.PATHS.exec(target);
    if (match?.[2] || this.#own.configs.includes(target)) return "config";
    if (match?.[1] || this.#own.hooks.some((one) => isWithin(target, one)))
      return target.endsWith(".sample") ? undefined : "hook";
    return match ? "pointer" : undefined;
  }

  #mayWriteHook(change: Change): boolean {
    const { home, env } = this.#policy;
    const folder = path.dirname(change.path);
    // A checkout has to bring the hooks that are part of the source, and Husky writes its `_` anew at every install.
    if (!GitPrograms.PATHS.test(change.path)) return isGit(change) || path.basename(folder) === "_";
    // A new repository gets the hooks of the user's template before it gets a HEAD.
    const template = isGit(change) && !entryAt(`${folder}/../HEAD`) && templateHooksOf(home, env);
    return Boolean(template && exists(path.join(template, path.basename(change.path))));
  }

  /** Git writes settings to a draft and renames that, so they can be judged before they take effect. */
  #objectionToSettings({ kind, path: file, from }: Change): string | undefined {
    if (kind === "write" && !entryAt(file) && !this.#own.configs.includes(file)) return undefined;
    const draft = kind === "rename" && from && entryAt(from)?.isFile() ? smallText(from) : undefined;
    if (draft === undefined) return DIRECT;
    const known = this.#riskyIn(file);
    const added = this.#riskyIn(file, draft).filter((setting) => !known.includes(setting));
    return added.length > 0 ? `${added.map(keyOf).join(", ")} could make git run a program unconfined` : undefined;
  }

  #riskyIn(file: string, text: string = smallText(file) ?? ""): string[] {
    return riskySettings(text, (worktree) =>
      this.#policy.roots.some((root) => isWithin(destinationOf(path.resolve(path.dirname(file), worktree)), root)),
    );
  }

  /** The content of each hook and risky setting, by a name for the user. */
  #programsIn(worktree: string, known?: ControlFiles): Map<string, string> {
    const { home, env, roots } = this.#policy;
    const { configs, hooks } = known ?? controlFilesOf(worktree, home, env);
    const programs = new Map<string, string>();
    const isWritable = (file: string): boolean => roots.some((root) => isWithin(file, root));
    for (const file of configs.filter(isWritable)) {
      for (const setting of this.#riskyIn(file)) {
        const name = `${file} (${keyOf(setting)})`;
        programs.set(name, `${programs.get(name) ?? ""}${setting}\n`);
      }
    }
    for (const folder of hooks.filter(isWritable).flatMap((one) => [one, path.join(one, "_")])) {
      for (const { name } of entriesIn(folder)) {
        const content = name.endsWith(".sample") ? undefined : smallText(path.join(folder, name));
        if (content !== undefined) programs.set(path.join(folder, name), content);
      }
    }
    return programs;
  }
}

export const isGit = ({ program = "" }: Change): boolean => path.basename(program) === "git";
const keyOf = (setting: string): string => setting.replace(/=.*/s, "");
