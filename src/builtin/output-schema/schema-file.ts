import fs from "node:fs";
import { Meta, NextStack, Resolve, Stack, type XStack } from "typebox/schema";
import { UserError } from "../../base/errors.ts";
import { describeProblems, problemsOf } from "../../base/schema.ts";
import { readConfigFile } from "../../extensions/index.ts";

/** A file with none of these is more likely an example of the answer, and every value would fit it. */
const ROOT_KEYWORDS = ["type", "properties", "items", "enum", "const", "anyOf", "oneOf", "allOf", "not", "if", "$ref"];
/** Keywords that hold values, not schemas. */
const DATA_KEYWORDS = ["const", "enum", "default", "examples"];

/** A validator passes over what it does not understand, so a faulty schema is refused here. */
export function readSchema(file: string): object {
  if (!fs.existsSync(file))
    throw new UserError(`--output-schema: there is no file ${file}. Give the path of a JSON Schema.`);
  const schema = readConfigFile(file, { type: "object" }).value;
  const fault = faultOf(schema);
  if (fault) throw new UserError(`${file} is not a usable JSON Schema: ${fault}. Fix it and run again.`);
  return schema;
}

function faultOf(schema: object): string | undefined {
  if (!ROOT_KEYWORDS.some((keyword) => keyword in schema)) return 'it has no "type"';
  const problems = problemsOf(Meta["https://json-schema.org/draft/2020-12/schema"], schema);
  const fitsDraft7 = (): boolean => problemsOf(Meta["http://json-schema.org/draft-07/schema#"], schema).length === 0;
  if (problems.length > 0 && !fitsDraft7()) return describeProblems(problems.slice(0, 1), "the file");
  const [dangling] = danglingRefs(schema, Stack({}, schema));
  return dangling && `the $ref "${dangling}" leads to nothing in this file`;
}

function* danglingRefs(node: unknown, outer: XStack): Generator<string> {
  if (typeof node !== "object" || node === null) return;
  const stack = NextStack(outer, node);
  for (const [key, value] of Object.entries(node)) {
    if (key === "$ref" && typeof value === "string" && Resolve.Ref(stack, { $ref: value }).schema === undefined)
      yield value;
    if (!DATA_KEYWORDS.includes(key)) yield* danglingRefs(value, stack);
  }
}
