const FRONT_MATTER = /^\s*---[ \t]*\n((?:[^\n]*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|$)/;
const FIELD = /^["']?([\w-]+(?: [\w-]+)*)["']?[ \t]*:(.*)/s;

/** A Markdown file's front matter, if it has any, and the rest. Lines end in LF. */
export function splitFrontmatter(content: string): { header?: string; body: string } {
  const text = content.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  const match = FRONT_MATTER.exec(text);
  const header = match?.[1] ?? "";
  // Prose between two horizontal rules is part of the body.
  if (!match || (/^[ \t]*[^\s#]/m.test(header) && !header.includes(":"))) return { body: text };
  return { header, body: text.slice(match[0].length).trim() };
}

/**
 * The top-level fields as the text that their author meant. Unlike YAML, this takes `Use when: asked`, `issue #12`
 * and `[file] [line]` for text. It also spares start-up the loading of a YAML parser.
 */
export function textFields(header: string): Map<string, string> {
  const margin = /^([ \t]*)[^\s#]/m.exec(header)?.[1]?.length ?? 0;
  const fields = new Map<string, string[]>();
  let lines: string[] = [];
  for (const line of header.split("\n")) {
    const unindented = /^\s/.test(line) ? line.slice(margin) : line;
    const [, key, value = ""] = FIELD.exec(unindented) ?? [];
    if (key) {
      lines = [value.trim()];
      fields.set(key, lines);
    } else if (!unindented.startsWith("#")) lines.push(line.trim());
  }
  return new Map([...fields].map(([key, parts]) => [key, scalarOf(parts)]));
}

function scalarOf([first = "", ...rest]: string[]): string {
  const blockStyle = /^([|>])[-+\d]{0,2}(?:\s+#.*)?$/.exec(first)?.[1];
  if (blockStyle) return rest.join(blockStyle === "|" ? "\n" : " ").trim();
  const text = [first, ...rest].join(" ").trim();
  const [, single, double] = /^(?:'((?:[^']|'')*)'|"((?:[^"\\]|\\.)*)")(?:\s+#.*)?$/.exec(text) ?? [];
  if (double === undefined) return single?.replaceAll("''", "'") ?? text.replace(/^(\S+)\s+# .*/, "$1");
  try {
    return JSON.parse(`"${double}"`);
  } catch {
    return double;
  }
}
