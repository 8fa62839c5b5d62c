interface Language {
  /** File extensions and other names by which code blocks call it. */
  aliases: string;
  /** `require` keeps highlighting synchronous, and the bundler still runs a grammar only when it is called for. */
  load(): (highlighter: never) => object;
}

export const LANGUAGES: Readonly<Record<string, Language>> = {
  bash: { aliases: "sh zsh shell console", load: () => require("highlight.js/lib/languages/bash") },
  c: { aliases: "h", load: () => require("highlight.js/lib/languages/c") },
  clojure: { aliases: "clj", load: () => require("highlight.js/lib/languages/clojure") },
  cpp: { aliases: "cc cxx hpp hh c++", load: () => require("highlight.js/lib/languages/cpp") },
  csharp: { aliases: "cs c#", load: () => require("highlight.js/lib/languages/csharp") },
  css: { aliases: "", load: () => require("highlight.js/lib/languages/css") },
  dart: { aliases: "", load: () => require("highlight.js/lib/languages/dart") },
  diff: { aliases: "patch", load: () => require("highlight.js/lib/languages/diff") },
  dockerfile: { aliases: "docker", load: () => require("highlight.js/lib/languages/dockerfile") },
  elixir: { aliases: "ex exs", load: () => require("highlight.js/lib/languages/elixir") },
  erlang: { aliases: "erl", load: () => require("highlight.js/lib/languages/erlang") },
  go: { aliases: "golang", load: () => require("highlight.js/lib/languages/go") },
  graphql: { aliases: "gql", load: () => require("highlight.js/lib/languages/graphql") },
  haskell: { aliases: "hs", load: () => require("highlight.js/lib/languages/haskell") },
  ini: { aliases: "toml cfg", load: () => require("highlight.js/lib/languages/ini") },
  java: { aliases: "", load: () => require("highlight.js/lib/languages/java") },
  javascript: { aliases: "js jsx mjs cjs", load: () => require("highlight.js/lib/languages/javascript") },
  json: { aliases: "jsonc jsonl json5", load: () => require("highlight.js/lib/languages/json") },
  julia: { aliases: "jl", load: () => require("highlight.js/lib/languages/julia") },
  kotlin: { aliases: "kt kts", load: () => require("highlight.js/lib/languages/kotlin") },
  lua: { aliases: "", load: () => require("highlight.js/lib/languages/lua") },
  makefile: { aliases: "make mk", load: () => require("highlight.js/lib/languages/makefile") },
  markdown: { aliases: "md", load: () => require("highlight.js/lib/languages/markdown") },
  nix: { aliases: "", load: () => require("highlight.js/lib/languages/nix") },
  objectivec: { aliases: "objc", load: () => require("highlight.js/lib/languages/objectivec") },
  ocaml: { aliases: "ml", load: () => require("highlight.js/lib/languages/ocaml") },
  perl: { aliases: "pl", load: () => require("highlight.js/lib/languages/perl") },
  php: { aliases: "", load: () => require("highlight.js/lib/languages/php") },
  powershell: { aliases: "ps1 pwsh", load: () => require("highlight.js/lib/languages/powershell") },
  protobuf: { aliases: "proto", load: () => require("highlight.js/lib/languages/protobuf") },
  python: { aliases: "py pyi", load: () => require("highlight.js/lib/languages/python") },
  r: { aliases: "", load: () => require("highlight.js/lib/languages/r") },
  ruby: { aliases: "rb", load: () => require("highlight.js/lib/languages/ruby") },
  rust: { aliases: "rs", load: () => require("highlight.js/lib/languages/rust") },
  scala: { aliases: "", load: () => require("highlight.js/lib/languages/scala") },
  scss: { aliases: "", load: () => require("highlight.js/lib/languages/scss") },
  sql: { aliases: "", load: () => require("highlight.js/lib/languages/sql") },
  swift: { aliases: "", load: () => require("highlight.js/lib/languages/swift") },
  typescript: { aliases: "ts tsx mts cts", load: () => require("highlight.js/lib/languages/typescript") },
  xml: { aliases: "html htm svg vue svelte", load: () => require("highlight.js/lib/languages/xml") },
  yaml: { aliases: "yml", load: () => require("highlight.js/lib/languages/yaml") },
};

/** The key in `LANGUAGES` for a name, alias or file extension. */
export function findLanguage(name: string): string | undefined {
  const wanted = name.toLowerCase();
  if (Object.hasOwn(LANGUAGES, wanted)) return wanted;
  return wanted ? Object.keys(LANGUAGES).find((key) => LANGUAGES[key]?.aliases.split(" ").includes(wanted)) : undefined;
}

/** The language of a file, by its extension or by a name such as `Makefile`. */
export function getLanguageFromPath(path: string): string | undefined {
  return findLanguage(path.split(/[./\\]/).at(-1) ?? "");
}
