import fs from "node:fs";
import path from "node:path";
import ignore, { type Ignore } from "ignore";
import { decodeText } from "../../base/text.ts";
import { readContent } from "./state.ts";

/** Installed or generated wherever they appear, so ignored even where no `.gitignore` says so. */
const GENERATED_FOLDERS = ["node_modules", "__pycache__", ".venv"];

/** The ignore rules in force in one folder. Rule files are read when first needed. */
export class IgnoreRules {
  readonly #folder: string;
  readonly #outer: IgnoreRules | undefined;
  #matcher: Ignore | undefined;

  constructor(folder: string, outer?: IgnoreRules) {
    this.#folder = folder;
    this.#outer = outer;
  }

  /** The rules that reach `root` from the repository around it. A workspace that is itself ignored inherits none. */
  static above(root: string): IgnoreRules | undefined {
    const parent = path.dirname(root);
    if (parent === root || isRepository(root)) return undefined;
    const outer = IgnoreRules.above(parent);
    if (!outer && !isRepository(parent)) return undefined;
    const rules = new IgnoreRules(parent, outer);
    return rules.ignores(root, true) ? undefined : rules;
  }

  ignores(file: string, isFolder: boolean): boolean {
    this.#matcher ??= ignore({ ignorecase: false, allowRelativePaths: true })
      .add(this.#read(".git/info/exclude"))
      .add(this.#read(".gitignore"));
    const relative = file.slice(this.#folder.length).replace(/^[/\\]/, "");
    const { ignored, unignored } = this.#matcher.test(isFolder ? `${relative}/` : relative);
    if (ignored || unignored) return ignored;
    return this.#outer?.ignores(file, isFolder) ?? (isFolder && GENERATED_FOLDERS.includes(path.basename(file)));
  }

  #read(name: string): string {
    const file = path.join(this.#folder, name);
    try {
      return fs.existsSync(file) ? decodeText(readContent(file)) : "";
    } catch {
      return ""; // Without the rules, more is saved, never less.
    }
  }
}

const isRepository = (folder: string): boolean => fs.existsSync(path.join(folder, ".git"));
