import fs from "node:fs";
import path from "node:path";
import { ancestorsOf, isWithin, realPathOf } from "../base/paths.ts";
import { entryAt, smallText } from "../base/peek.ts";
import { Gitignore } from "../git/gitignore.ts";
import { TrackedFiles } from "../git/tracked.ts";
import type { Change } from "../journal/change.ts";

/**
 * Lets builds and tests run in plan mode while the source stays as it was. Commands may change what git ignores. They
 * may also make new paths, since many tools write a draft and rename it, but those are removed afterwards.
 */
export class SourceKeeper {
  readonly #root: string;
  readonly #tracked: TrackedFiles;
  readonly #created = new Set<string>();
  readonly #rulesIn = new Map<string, Gitignore>();
  #isTracked: (file: string) => boolean = () => true;

  constructor(root: string) {
    this.#root = root;
    this.#tracked = new TrackedFiles(root);
  }

  /** Call it before each command. */
  refresh(): void {
    this.#rulesIn.clear();
    this.#isTracked = this.#tracked.matcher();
  }

  objectionTo({ kind, path: target, from }: Change): string | undefined {
    const isSource = (file: string): boolean =>
      isWithin(file, this.#root) && !this.#isNew(file) && entryAt(file) !== undefined && !this.#isBuilt(file);
    if ((from && isSource(from)) || (kind !== "mkdir" && isSource(target)))
      return "in plan mode the source stays as it is, and only what git ignores can change";
    const isMade = kind !== "remove" && kind !== "mode" && isWithin(target, this.#root) && !this.#isNew(target);
    if (isMade && !entryAt(target)) this.#created.add(target);
    return undefined;
  }

  /** Removes what commands made and git does not ignore. Returns its names. */
  removeNew(): string[] {
    this.refresh();
    // A folder above may have become a link since.
    const isInPlace = (file: string): boolean => realPathOf(path.dirname(file)) === path.dirname(file);
    const removed = [...this.#created].filter((file) => entryAt(file) && isInPlace(file) && !this.#isBuilt(file));
    for (const file of removed) fs.rmSync(file, { recursive: true, force: true });
    this.#created.clear();
    return removed.map((file) => path.relative(this.#root, file));
  }

  #isNew(file: string): boolean {
    return ancestorsOf(file).some((one) => this.#created.has(one));
  }

  /** A `.env` is ignored because it is private, and no build makes it. */
  #isBuilt(file: string): boolean {
    if (file === this.#root || this.#isTracked(file) || path.basename(file).startsWith(".env")) return false;
    return this.#rulesOf(path.dirname(file)).ignores(file, entryAt(file)?.isDirectory() ?? false);
  }

  #rulesOf(folder: string): Gitignore {
    let rules = this.#rulesIn.get(folder);
    if (rules) return rules;
    rules =
      folder === this.#root
        ? new Gitignore(folder).with(folder, smallText(`${folder}/.git/info/exclude`) ?? "")
        : this.#rulesOf(path.dirname(folder));
    // Cargo, pytest and others mark their folders with this file, so they count also where there is no repository.
    const isCache = !this.#isNew(`${folder}/CACHEDIR.TAG`) && fs.existsSync(`${folder}/CACHEDIR.TAG`);
    const own = this.#isNew(`${folder}/.gitignore`) ? undefined : smallText(`${folder}/.gitignore`);
    if (isCache || own) rules = rules.with(folder, isCache ? "*" : (own ?? ""));
    this.#rulesIn.set(folder, rules);
    return rules;
  }
}
