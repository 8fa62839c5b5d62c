import { applyEdits, createScanner, findNodeAtLocation, modify, parseTree } from "jsonc-parser";

/** Sets or, with undefined, deletes one value in JSON text, in the text's own layout and with its comments kept. */
export function editJson(text: string, path: (string | number)[], value: unknown): string {
  if (value === undefined) return remove(text, path);
  const indent = text.match(/^[ \t]+(?=")/m)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.startsWith("\t"), tabSize: indent.length };
  return applyEdits(text, modify(text, path, value, { formattingOptions }));
}

/** The library's own removal takes the neighbouring comments with it. */
function remove(text: string, path: (string | number)[]): string {
  const root = parseTree(text, [], { allowTrailingComma: true });
  const found = root && findNodeAtLocation(root, path);
  const node = found?.parent?.type === "property" ? found.parent : found;
  if (!node) return text;
  const siblings = node.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(node) - 1];
  const end = node.offset + node.length;
  const comma = commaAfter(text, end) ?? (previous && commaAfter(text, previous.offset + previous.length));
  const lineStart = text.slice(0, node.offset).search(/\r?\n[ \t]*$/);
  const standsAlone = lineStart >= 0 && /^,?[ \t]*\r?\n/.test(text.slice(end));
  const start = standsAlone ? lineStart : node.offset;
  const cuts = [{ offset: start, length: end - start }, ...(comma === undefined ? [] : [{ offset: comma, length: 1 }])];
  return applyEdits(
    text,
    cuts.map((cut) => ({ ...cut, content: "" })),
  );
}

function commaAfter(text: string, offset: number): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(offset);
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}
