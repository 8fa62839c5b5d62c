import { bareName, isRecord, parseJson } from "../base/schema.ts";

/** For each parameter, the names that other agents give it, in lower case without separators. */
type Aliases = Record<string, readonly string[]>;

export const PATH: Aliases = { path: ["filepath", "file", "filename", "absolutepath", "targetfile"] };
export const FOLDER: Aliases = { path: ["dir", "directory", "folder", "dirpath", "filepath"] };
const PAIR: Aliases = {
  oldText: ["oldtext", "oldstring", "oldstr", "old", "search"],
  newText: ["newtext", "newstring", "newstr", "new", "replace"],
};

/** Renames aliases. A parameter given under its own name wins. */
export function renamed(args: Record<string, unknown>, aliases: Aliases): Record<string, unknown> {
  const nameOf = (key: string): string =>
    Object.keys(aliases).find((name) => !(name in args) && aliases[name]?.includes(bareName(key))) ?? key;
  return Object.fromEntries(Object.entries(args).map(([key, value]) => [nameOf(key), value]));
}

/** Also takes one pair at the top level, and `edits` as one object or as JSON text. */
export function editArguments(args: Record<string, unknown>): Record<string, unknown> {
  const { oldText, newText, ...rest } = renamed(args, { ...PATH, ...PAIR, edits: ["edits", "replacements"] });
  const given = typeof rest.edits === "string" ? (parseJson(rest.edits) ?? rest.edits) : rest.edits;
  const edits = [given ?? []].flat().map((edit) => (isRecord(edit) ? renamed(edit, PAIR) : edit));
  const hasPair = oldText || newText;
  return { ...rest, edits: hasPair ? [...edits, { oldText, newText }] : edits };
}
