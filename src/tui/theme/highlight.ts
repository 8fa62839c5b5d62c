import type { HLJSApi, LanguageFn } from "highlight.js";
import { theme } from "./current.ts";
import { findLanguage, LANGUAGES } from "./languages.ts";
import type { ThemeColor } from "./palettes.ts";

/** Some grammars take time that grows with the square of a line's length, so minified code is left plain. */
const MAX_LINE_LENGTH = 1000;

/** By highlight.js scope. Scopes that are left out, such as `params`, keep the colour around them. */
const SCOPE_COLORS: Readonly<Record<string, ThemeColor>> = {
  comment: "syntaxComment",
  meta: "syntaxComment",
  quote: "syntaxComment",
  keyword: "syntaxKeyword",
  doctag: "syntaxKeyword",
  name: "syntaxKeyword",
  "selector-tag": "syntaxKeyword",
  title: "syntaxFunction",
  section: "syntaxFunction",
  "selector-class": "syntaxFunction",
  "selector-id": "syntaxFunction",
  attr: "syntaxVariable",
  attribute: "syntaxVariable",
  variable: "syntaxVariable",
  "template-variable": "syntaxVariable",
  subst: "syntaxVariable",
  string: "syntaxString",
  regexp: "syntaxString",
  code: "syntaxString",
  number: "syntaxNumber",
  literal: "syntaxNumber",
  symbol: "syntaxNumber",
  type: "syntaxType",
  built_in: "syntaxType",
  "title class_": "syntaxType",
  operator: "syntaxOperator",
  punctuation: "syntaxPunctuation",
  addition: "toolDiffAdded",
  deletion: "toolDiffRemoved",
};

const ENTITIES: Readonly<Record<string, string>> = { amp: "&", lt: "<", gt: ">", quot: '"', "#x27": "'" };

let highlighter: HLJSApi | undefined;

function toHtml(code: string, language: string): string {
  highlighter ??= require("highlight.js/lib/core") as HLJSApi;
  const grammar = LANGUAGES[language];
  if (grammar && !highlighter.listLanguages().includes(language))
    highlighter.registerLanguage(language, grammar.load() as LanguageFn);
  return highlighter.highlight(code, { language, ignoreIllegals: true }).value;
}

function colorOf(tag: string): ThemeColor | undefined {
  const scope = tag.slice('<span class="hljs-'.length, -'">'.length);
  return SCOPE_COLORS[scope] ?? SCOPE_COLORS[scope.replace(/ .*/, "")];
}

/** Colours code with the current theme, one string for each line. Code in an unknown language is left plain. */
export function highlightCode(code: string, lang = ""): string[] {
  const language = findLanguage(lang);
  const plain = code.split("\n");
  if (!language || theme.getColorMode() === "none" || plain.some((line) => line.length > MAX_LINE_LENGTH)) {
    return plain.map((line) => theme.fg("mdCodeBlock", line));
  }
  const colors: ThemeColor[] = [];
  let output = "";
  for (const piece of toHtml(code, language).match(/<[^>]*>|\n|[^<\n]+/g) ?? []) {
    const color = colors.at(-1) ?? "mdCodeBlock";
    if (piece === "\n") output += piece;
    else if (piece === "</span>") colors.pop();
    else if (piece.startsWith("<")) colors.push(colorOf(piece) ?? color);
    else output += theme.fg(color, piece);
  }
  return output.replace(/&([#\w]+);/g, (entity, name) => ENTITIES[name] ?? entity).split("\n");
}
