import { Errors } from "typebox/schema";

/** The parts of JSON Schema that Belay reads itself. Validation covers the rest. */
export interface Schema {
  type?: string | readonly string[];
  description?: string;
  default?: unknown;
  enum?: readonly unknown[];
  const?: unknown;
  properties?: Readonly<Record<string, Schema>>;
  required?: readonly string[];
  additionalProperties?: boolean | Schema;
  items?: Schema;
  anyOf?: readonly Schema[];
}

export interface Problem {
  /** Keys from the root to the value at fault. */
  path: string[];
  /** Completes a sentence that starts with the value's name. */
  message: string;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** JSON.parse reads any depth, but JSON.stringify and every recursive walk overflow the stack at a few thousand. */
export const MAX_NESTING = 256;

export function isTooDeep(value: unknown, depthLeft = MAX_NESTING): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depthLeft === 0 || Object.values(value).some((inner) => isTooDeep(inner, depthLeft - 1));
}

/** What is wrong with `value`, at most once for each place. */
export function problemsOf(schema: object, value: unknown): Problem[] {
  const byPlace = new Map<string, Problem>();
  for (const error of Errors(schema, value)[1]) {
    const path = error.instancePath
      .split("/")
      .slice(1)
      .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    const message =
      error.keyword === "enum" ? `must be one of ${error.params.allowedValues.join(", ")}` : error.message;
    if (!byPlace.has(error.instancePath)) byPlace.set(error.instancePath, { path, message });
  }
  return [...byPlace.values()];
}

export function describeProblems(problems: Problem[], rootName: string): string {
  return problems.map(({ path, message }) => `${path.join(".") || rootName} ${message}`).join("; ");
}

/** A name without its letter case and word separators. */
export const bareName = (name: string): string => name.replace(/[-_\s]/g, "").toLowerCase();

/**
 * Reads a value the way its writer evidently meant it: keys and choices in another case, numbers, booleans and JSON
 * written as text, one item for a list, null for an optional key. What has no evident meaning is left for validation.
 */
export function conform(schema: Schema, value: unknown): unknown {
  if (schema.anyOf || Array.isArray(schema.type)) return conformToAny(schema, value);
  if (typeof value === "string") return conformText(schema, value);
  if (schema.type === "array" && value !== null) {
    return (Array.isArray(value) ? value : [value]).map((item) => conform(schema.items ?? {}, item));
  }
  return isRecord(value) ? conformRecord(schema, value) : value;
}

function conformToAny(schema: Schema, value: unknown): unknown {
  const fits = (candidate: unknown): boolean => Errors(schema, candidate)[0];
  if (fits(value)) return value;
  const options = schema.anyOf ?? [schema.type].flat().map((type) => ({ ...schema, type }));
  return options.map((option) => conform(option, value)).find(fits) ?? value;
}

function conformText(schema: Schema, text: string): unknown {
  const choices = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (choices) {
    return choices.includes(text) ? text : (choices.find((one) => bareName(String(one)) === bareName(text)) ?? text);
  }
  if (schema.type === undefined || schema.type === "string") return text;
  const parsed = parseJson(schema.type === "boolean" ? text.toLowerCase() : text);
  if (schema.type === "array" && schema.items?.type === "string" && !Array.isArray(parsed)) return [text];
  return parsed === undefined || typeof parsed === "string" ? text : conform(schema, parsed);
}

function conformRecord(schema: Schema, record: Record<string, unknown>): Record<string, unknown> {
  const known = new Map(Object.entries(schema.properties ?? {}));
  const others = typeof schema.additionalProperties === "object" ? schema.additionalProperties : undefined;
  const entries = Object.entries(record).flatMap(([key, value]): [string, unknown][] => {
    const meant = (name: string): boolean => bareName(name) === bareName(key) && !(name in record);
    const name = known.has(key) ? key : ([...known.keys()].find(meant) ?? key);
    const property = known.get(name) ?? others;
    if (!property) return [[name, value]];
    const isAbsent = value === null && !schema.required?.includes(name) && !Errors(property, null)[0];
    return isAbsent ? [] : [[name, conform(property, value)]];
  });
  return Object.fromEntries(entries);
}

/** The value that `text` spells, or undefined if it is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The fields of a value from outside, which has none unless it is an object. */
export const fieldsOf = (value: unknown): Record<string, unknown> => (isRecord(value) ? value : {});
