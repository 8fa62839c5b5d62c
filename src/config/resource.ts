import { splitFrontmatter, textFields } from "../base/frontmatter-text.ts";
import { bareName } from "../base/schema.ts";
import { readInstructions } from "./instructions.ts";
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

/** A skill or a template. `field` finds a key of the front matter however it is spelt, and is empty without one. */
export function readMarkdown(file: string): { field(key: string): string; body: string } {
  const { header = "", body } = splitFrontmatter(readInstructions(file));
  const fields = new Map([...textFields(header)].map(([key, value]) => [bareName(key), value]));
  return { field: (key: string): string => fields.get(bareName(key)) ?? "", body };
}
