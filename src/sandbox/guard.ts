import path from "node:path";
import { escapeRegExp, listOf } from "../base/format.ts";
import { isDotfile, toolVariables } from "../base/home.ts";
import { isWithin } from "../base/paths.ts";
import { entryAt } from "../base/peek.ts";
import type { Change, Denial } from "../journal/change.ts";
import type { Launch } from "../workspace/confinement.ts";
import { explainOutcome } from "./explain.ts";
import { GitPrograms, isGit } from "./git-programs.ts";
import { type Policy, type Rule, ruleFor, type SandboxMode } from "./policy.ts";
import { SourceKeeper } from "./source-keeper.ts";

/** Trust asks again once a `.pi` has changed, but does not look at installed packages, or at all of an extension's files. */
const INSTALLED = /^(?:npm|git|sessions)(?:\/|$)|node_modules/i;
const CODE_OR_TEXT = /\.(?:[cm]?[jt]sx?|md)$|\/package\.json$/;

export interface Aftermath {
  exitCode: number | null;
  outputTail: string;
  /** Absent where no journal sees what commands try. */
  denied?: Denial[];
}

/** One command, as the guard wants it confined. */
export interface Watch {
  launch: Launch;
  /** The paths whose changes must wait for `objectionTo`. */
  reviewed: string;
  /** What the model should know about the sandbox's part in the outcome. */
  finish(outcome: Aftermath): string | undefined;
}

/** Upholds the part of the policy that mounts cannot express, by refusing single changes before they are made. */
export class Guard {
  readonly #policy: Policy;
  readonly #isJournaled: boolean;
  readonly #mode: () => SandboxMode;
  readonly #warn: ((message: string) => void) | undefined;
  readonly #git: GitPrograms;
  #rules: Rule[] = [];
  /** Set in plan mode. */
  #source: SourceKeeper | undefined;
  #running = 0;

  /** `isJournaled` says that `objectionTo` will be asked. */
  constructor(policy: Policy, isJournaled: boolean, mode: () => SandboxMode, warn?: (message: string) => void) {
    this.#isJournaled = isJournaled;
    this.#policy = policy;
    this.#mode = mode;
    this.#warn = warn;
    this.#git = new GitPrograms(policy);
  }

  /** The policy's rules as the file system stands now. */
  rules(): Rule[] {
    return this.#mayBuild ? this.#policy.reviewedRules() : this.#policy.rules(this.#mode());
  }

  watch(launch: Launch, rules: Rule[]): Watch {
    const [policy, mode] = [this.#policy, this.#mode()];
    const { root, home, env } = policy;
    if (!launch.isRehearsal) policy.noteOpened();
    const mayBuild = this.#mayBuild;
    this.#rules = rules;
    this.#source = mayBuild ? (this.#source ?? new SourceKeeper(root)) : undefined;
    this.#source?.refresh();
    this.#git.refresh();
    this.#running++;

    const locked = rules.flatMap((rule) => (rule.isVetoed ? rule.path : []));
    const folders = [...this.#git.ownPaths, ...locked, ...(mayBuild ? [root] : [])];
    const patterns = [GitPrograms.PATHS.source, `^(?:${folders.map(escapeRegExp).join("|")})(?:/|$)`];
    if (ruleFor(rules, home).access === "write") patterns.push(`^${escapeRegExp(home)}/[^/]+$`);
    const withheld = Object.keys(env).filter((name) => launch.env[name] === undefined && env[name]);
    return {
      launch: { ...launch, env: { ...launch.env, ...toolVariables(home, env) } },
      reviewed: patterns.join("|"),
      finish: ({ exitCode, outputTail: output, denied }): string | undefined => {
        this.#running--;
        const evidence = { command: launch.argv.join(" "), failed: exitCode !== 0, output, denied, withheld };
        this.#reportPrograms();
        const notes = [explainOutcome(evidence, { rules, mode, policy }), this.#tidySource()];
        return notes.filter(Boolean).join(" ") || undefined;
      },
    };
  }

  /** Why a command may not make this change. Undefined if it may. */
  objectionTo(change: Change): string | undefined {
    const policy = this.#policy;
    if (change.kind === "connect" || policy.allowedByName(change.path)) return undefined;
    // Making a folder that exists fails by itself, in the way that programs expect.
    if (change.kind === "mkdir" && entryAt(change.path)) return undefined;
    for (const target of [change.path, change.from ?? change.path]) {
      const rule = ruleFor(this.#rules, target);
      if (rule.isVetoed && !this.#isGitsWork(change, target, rule))
        return `${rule.path} is locked${this.#source ? " in plan mode" : ", since what is there later runs unconfined"}`;
      if (path.dirname(target) === policy.home && isDotfile(path.basename(target)))
        return "the shell and other programs act on the home folder's dotfiles";
    }
    return this.#git.objectionTo(change) ?? (this.#mode() === "plan" ? this.#source?.objectionTo(change) : undefined);
  }

  /** The home folder has no ignore rules that tell a build's files from the user's. */
  get #mayBuild(): boolean {
    return this.#mode() === "plan" && this.#isJournaled && !isWithin(this.#policy.home, this.#policy.root);
  }

  /** A checkout, a stash or a new start of the repository would stop halfway if these were refused. */
  #isGitsWork(change: Change, target: string, { path: folder, holds }: Rule): boolean {
    if (!holds || change.from || this.#policy.protectedPaths.some((one) => isWithin(target, one))) return false;
    const isRemoval = change.kind === "remove";
    if (holds === "hooks") return isRemoval ? target === folder || target.endsWith(".sample") : isGit(change);
    const name = path.relative(folder, target);
    const isFolder = change.kind === "mkdir" || (isRemoval && entryAt(target)?.isDirectory());
    const isUnchecked =
      INSTALLED.test(name) || (name.startsWith("extensions/") && !isFolder && !CODE_OR_TEXT.test(name));
    return isGit(change) && !isUnchecked;
  }

  /** Who made such a change is not known, so it stays. */
  #reportPrograms(): void {
    const changed = this.#git.takeChanges();
    if (changed.length === 0) return;
    const advice = "Unless you expected that, look at it before you next use git.";
    this.#warn?.(`Git's hooks or settings changed while a command ran: ${listOf(changed)}. ${advice}`);
  }

  #tidySource(): string | undefined {
    // Once the plan is approved, a file that a job made may hold other work.
    if (this.#mode() !== "plan") this.#source = undefined;
    const removed = this.#running === 0 ? (this.#source?.removeNew() ?? []) : [];
    if (removed.length === 0) return undefined;
    return `In plan mode the sandbox removes new files that git does not ignore: ${listOf(removed)}.`;
  }
}
