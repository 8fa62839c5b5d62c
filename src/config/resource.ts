import fs from "node:fs";
import { splitFrontmatter, textFields } from "../base/frontmatter-text.ts";
import { bareName } from "../base/schema.ts";
import { decodeText } from "../base/text.ts";
import { MAX_INSTRUCTION_BYTES, readInstructions } from "./instructions.ts";
import type { SettingsScope } from "./settings.ts";

/** Each is also the name of a folder, of a setting and of a key in a package's manifest. */
export const RESOURCE_KINDS = ["extensions", "skills", "prompts", "themes"] as const;
export type ResourceKind = (typeof RESOURCE_KINDS)[number];

/** Where a resource came from. */
export interface SourceInfo {
  path: string;
  /** A package's source; else "auto" for a standard folder, "local" for a setting, or "cli". */
  source: string;
  /** "temporary" is for one run. */
  scope: SettingsScope | "temporary";
  origin: "package" | "top-level";
  baseDir?: string;
}

/** The source of something that is code in this program, and no file. */
export function inProgram(source: "builtin" | "sdk" | "inline", name: string): SourceInfo {
  const path = source === "builtin" ? `builtin:${name}` : `<${source}:${name}>`;
  return { path, source, scope: "temporary", origin: "top-level" };
}

/** A file that could be loaded, and whether the filters let it. */
export interface Resource {
  kind: ResourceKind;
  sourceInfo: SourceInfo;
  enabled: boolean;
}

export type Warn = (message: string) => void;

/** A key of the front matter, however it is spelt. Empty if there is none. */
type Field = (key: string) => string;

/** Nearly all front matter ends within this many bytes. */
const HEAD_BYTES = 2048;

function fieldOf(header = ""): Field {
  const fields = new Map<string, string>();
  for (const [key, value] of textFields(header)) fields.set(bareName(key), value);
  return (key) => fields.get(bareName(key)) ?? "";
}

/** A skill or a template. */
export function readMarkdown(file: string): { field: Field; body: string } {
  const { header, body } = splitFrontmatter(readInstructions(file));
  return { field: fieldOf(header), body };
}

/** The front matter alone, which is all that a start needs of each skill. */
export function readFields(file: string): Field {
  const head = Buffer.allocUnsafe(HEAD_BYTES);
  const descriptor = fs.openSync(file, "r");
  try {
    const text = decodeText(head.subarray(0, fs.readSync(descriptor, head, 0, HEAD_BYTES, 0)));
    const { header } = splitFrontmatter(text.slice(0, text.lastIndexOf("\n") + 1));
    const isSettled = header !== undefined && fs.fstatSync(descriptor).size <= MAX_INSTRUCTION_BYTES;
    return isSettled ? fieldOf(header) : readMarkdown(file).field;
  } finally {
    fs.closeSync(descriptor);
  }
}
