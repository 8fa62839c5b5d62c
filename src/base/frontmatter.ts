import { parse } from "yaml";
import { splitFrontmatter, textFields } from "./frontmatter-text.ts";
import { isRecord } from "./schema.ts";

/** A Markdown file's front matter and body. Front matter that is not valid YAML is read as fields of text. */
export function parseFrontmatter<Fields extends Record<string, unknown> = Record<string, unknown>>(
  content: string,
): { frontmatter: Fields; body: string } {
  const { header = "", body } = splitFrontmatter(content);
  return { frontmatter: (yamlFields(header) ?? Object.fromEntries(textFields(header))) as Fields, body };
}

function yamlFields(header: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = parse(header, { logLevel: "error" });
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
