import ignore, { type Ignore } from "ignore";
import { bytesAt } from "../base/peek.ts";
import { decodeText } from "../base/text.ts";
import { withSlashes } from "../platform/paths.ts";

/** A larger file is passed over: its rules would take many times its size in memory. */
export const MAX_GITIGNORE_BYTES = 2 ** 20;

/** A line that is neither a comment nor without a pattern. */
const RULE = /^(?!#|!? *$)(!?)(.*)$/gm;
const OPTIONS = { ignorecase: false, allowRelativePaths: true };
const IS_LITERAL = /^[^*?[\\\s]+$/;
/** What stands for something other than itself. A set of characters is taken to run to the end. */
const WILD = /\[.*|\\.|[*?/\s]/;

interface Rule {
  text: string;
  /** Text that a path must have in it to match. Looking for it costs far less than compiling the rule. */
  clue: string;
  /** Later rules outrank earlier ones. */
  rank: number;
  compiled?: Ignore;
}

/** Empty if the file is missing, unreadable or too large. */
export const ignoreRulesIn = (file: string): string =>
  decodeText(bytesAt(file, MAX_GITIGNORE_BYTES) ?? new Uint8Array());

/** The ignore rules that hold in a folder, from the top of its repository down. */
export class Gitignore {
  readonly top: string;
  #outer: Gitignore | undefined;
  #count = 0;
  /** Under a name that a path must have in it to match, or under "". A path meets few of a long file's rules. */
  readonly #rulesByName = new Map<string, Rule[]>();
  readonly #matchers = new Map<string, Ignore>();

  constructor(top: string) {
    this.top = top;
  }

  /**
   * These rules, outranked by those of a file in `folder`. All are restated from the top and judged together, since
   * one file may ignore a folder that another brings back with all that it holds.
   */
  with(folder: string, text: string): Gitignore {
    const base = `/${this.#nameOf(folder)}/`.replace(/[\\*?[]/g, "\\$&");
    const extended = new Gitignore(this.top);
    extended.#outer = this;
    extended.#count = this.#count;
    for (const [rule, not, pattern = ""] of text.matchAll(RULE)) {
      const below = /\/(?! *$)/.test(pattern) ? pattern.replace(/^\//, "") : `**/${pattern}`;
      const name = pattern.includes("[") ? "" : (pattern.split("/").findLast((part) => IS_LITERAL.test(part)) ?? "");
      const rules = extended.#rulesByName.get(name) ?? [];
      const clue = pattern.split(WILD).reduce((longest, part) => (part.length > longest.length ? part : longest));
      rules.push({ text: folder === this.top ? rule : not + base + below, clue, rank: extended.#count++ });
      extended.#rulesByName.set(name, rules);
    }
    return extended;
  }

  ignores(file: string, isFolder: boolean): boolean {
    if (file === this.top) return false;
    const name = this.#nameOf(file);
    const rules: Rule[] = [];
    for (const part of new Set(["", ...name.split("/")])) this.#collect(part, name, rules);
    return rules.length > 0 && this.#matcherFor(rules).ignores(name + (isFolder ? "/" : ""));
  }

  /** Adds the rules under one name that `file` may match. */
  #collect(name: string, file: string, rules: Rule[]): void {
    if (this.#outer) this.#outer.#collect(name, file, rules);
    for (const rule of this.#rulesByName.get(name) ?? []) if (file.includes(rule.clue)) rules.push(rule);
  }

  #matcherFor(rules: Rule[]): Ignore {
    const key = rules
      .sort((a, b) => a.rank - b.rank)
      .map(({ rank }) => rank)
      .join();
    let matcher = this.#matchers.get(key);
    if (matcher) return matcher;
    matcher = ignore(OPTIONS);
    for (const rule of rules) {
      rule.compiled ??= ignore(OPTIONS).add(rule.text);
      matcher.add(rule.compiled);
    }
    this.#matchers.set(key, matcher);
    return matcher;
  }

  #nameOf(file: string): string {
    return withSlashes(file.slice(this.top.length)).replace(/^\//, "");
  }
}
