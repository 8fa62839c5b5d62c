import fs from "node:fs";
import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { UserError } from "./errors.ts";
import { withFileLock } from "./lock.ts";
import { bareName, conform, isRecord, isTooDeep, problemsOf, type Schema } from "./schema.ts";
import { didYouMean } from "./suggest.ts";
import { readTextFile } from "./text.ts";
import { replaceFile } from "./write-file.ts";

const MAX_CONFIG_BYTES = 2 * 2 ** 20;
/** Finding the line of each takes a search of the file. */
const MAX_NAMED_KEYS = 20;

export interface ConfigFile<Value> {
  value: Value;
  /** Keys that the schema does not know. They stay in the value and in the file. */
  warnings: string[];
}

/** A key path and its new value; undefined deletes the key. */
export type ConfigEdit = [path: (string | number)[], value: unknown];

const SYNTAX_ADVICE: Record<string, string> = {
  CommaExpected: "a comma or a closing bracket is missing before this point",
  InvalidSymbol: "a key or text is not in straight double quotes",
  InvalidEscapeCharacter: "a backslash in text must be written twice",
  InvalidUnicode: "a backslash in text must be written twice",
  UnexpectedEndOfString: "a closing quote is missing",
};

const lineAt = (text: string, offset: number): number => text.slice(0, offset).split(/\r\n?|\n/).length;

function readSource(file: string): string {
  if ((fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0) > MAX_CONFIG_BYTES) {
    throw new UserError(`${file} is over the 2 MB limit for a configuration file. Shorten or remove it.`);
  }
  return readTextFile(file) ?? "";
}

function parseSource(file: string, text: string): Node | undefined {
  const errors: ParseError[] = [];
  let root: Node | undefined;
  try {
    root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    if (root && isTooDeep(getNodeValue(root))) throw new RangeError();
  } catch {
    throw new UserError(`${file} is nested too deeply to be a configuration file. Fix or remove it.`);
  }
  const [first] = errors;
  if (first) {
    const code = printParseErrorCode(first.error);
    const cause = SYNTAX_ADVICE[code] ?? code.replace(/\B[A-Z]/g, " $&").toLowerCase();
    throw new UserError(`${file}:${lineAt(text, first.offset)}: not valid JSON: ${cause}. Fix it and run again.`);
  }
  const repeated = root && repeatedKey(root);
  if (repeated) {
    throw new UserError(
      `${file}:${lineAt(text, repeated.offset)}: "${repeated.value}" is set twice. Keep one of the two.`,
    );
  }
  return root;
}

function repeatedKey(node: Node): Node | undefined {
  const seen = new Set<string>();
  for (const child of node.children ?? []) {
    const key = child.type === "property" ? child.children?.[0] : undefined;
    const repeated = key && seen.has(key.value) ? key : repeatedKey(child);
    if (repeated) return repeated;
    seen.add(key?.value);
  }
  return undefined;
}

/** The child that `key` names, however the file spells it. For an object, that is the property node. */
function childOf(node: Node | undefined, key: string | number): Node | undefined {
  if (node?.type === "array") return node.children?.[Number(key)];
  const spelt = (form: (name: string) => string): Node | undefined =>
    node?.children?.find((property) => form(property.children?.[0]?.value) === form(String(key)));
  return spelt(String) ?? spelt(bareName);
}

/** Follows `path` as far as the file has it. Returns the last node reached, and the path in the file's spelling. */
function locate(root: Node | undefined, path: ConfigEdit[0]): { offset: number; spelling: ConfigEdit[0] } {
  let node = root;
  let offset = root?.offset ?? 0;
  const spelling = path.map((key) => {
    const child = childOf(node, key);
    offset = child?.offset ?? offset;
    node = child?.type === "property" ? child.children?.[1] : child;
    return child?.type === "property" ? child.children?.[0]?.value : key;
  });
  return { offset, spelling };
}

function* unknownKeys(schema: Schema, value: unknown, path: string[]): Generator<[path: string[], known: string[]]> {
  if (Array.isArray(value) && schema.items) {
    for (const [index, item] of value.entries()) yield* unknownKeys(schema.items, item, [...path, String(index)]);
  }
  if (!isRecord(value)) return;
  for (const [key, child] of Object.entries(value)) {
    const rule = schema.properties?.[key] ?? schema.additionalProperties;
    if (typeof rule === "object") yield* unknownKeys(rule, child, [...path, key]);
    else if (schema.properties && !rule && key !== "$schema") yield [[...path, key], Object.keys(schema.properties)];
  }
}

/**
 * Reads a JSON file as people save it: with comments, trailing commas and keys in any case. A missing or empty file
 * is an empty object. What is broken or ambiguous is a `UserError` with file and line.
 */
export function readConfigFile<Value = Record<string, unknown>>(file: string, schema: object): ConfigFile<Value> {
  const text = readSource(file);
  const root = parseSource(file, text);
  if (!root) return { value: {} as Value, warnings: [] };
  const where = (path: string[]): string => `${file}:${lineAt(text, locate(root, path).offset)}`;

  const value = conform(schema, structuredClone(getNodeValue(root)));
  const problem = problemsOf(schema, value).sort((a, b) => b.path.length - a.path.length)[0];
  const strangers = [...unknownKeys(schema, value, [])];
  const warnings = strangers
    .slice(0, MAX_NAMED_KEYS)
    .map(
      ([path, known]) =>
        `${where(path)}: unknown key "${path.join(".")}" is ignored.${didYouMean(path.at(-1) ?? "", known)}`,
    );
  if (strangers.length > MAX_NAMED_KEYS)
    warnings.push(`${file}: in all, ${strangers.length} unknown keys are ignored.`);
  if (problem) {
    const fault = `${where(problem.path)}: ${problem.path.join(".") || "the file"} ${problem.message}. Fix it and run again.`;
    throw new UserError([fault, ...warnings].join("\n"));
  }
  return { value: value as Value, warnings };
}

/**
 * Changes keys under a lock, keeping comments and every other key. `plan` sees the file as it is once locked.
 * A key is matched in any case only if `anyCase` says that the file's keys are names rather than data.
 */
export function updateConfigFile<Value = Record<string, unknown>>(
  file: string,
  plan: (current: Value) => ConfigEdit[] | Promise<ConfigEdit[]>,
  options: { mode?: number; anyCase?: boolean } = {},
): Promise<void> {
  return withFileLock(file, async () => {
    const { editJson } = await import("./edit-json.ts");
    const before = readSource(file);
    const root = parseSource(file, before);
    let text = root ? before : `${before.trim() && `${before.trimEnd()}\n`}{}\n`;
    const edits = await plan(root ? structuredClone(getNodeValue(root)) : {});
    for (const [path, value] of edits)
      text = editJson(text, options.anyCase ? locate(root, path).spelling : path, value);
    if (edits.length > 0) replaceFile(file, text, options);
  });
}
