import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { marked } from "marked";
import { expect, test } from "vitest";

const root = resolve(import.meta.dirname, "..");
const pages = [
  ...readdirSync(root),
  ...readdirSync(join(root, "docs"), { recursive: true }).map((name) => join("docs", name)),
].filter((name) => name.endsWith(".md"));

function tokensOf(file, ...types) {
  const found = [];
  marked.walkTokens(marked.lexer(readFileSync(file, "utf8")), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}

/** The anchor that GitHub gives a heading. */
function anchorOf({ text }) {
  return text
    .toLowerCase()
    .replace(/[^\p{L}\p{N} _-]/gu, "")
    .replaceAll(" ", "-");
}

function leadsSomewhere(page, href) {
  const [path, anchor] = href.split("#").map(decodeURIComponent);
  const target = path ? resolve(dirname(page), path) : page;
  return existsSync(target) && (!anchor || tokensOf(target, "heading").map(anchorOf).includes(anchor));
}

test.each(pages)("every relative link in %s leads to a file and a heading that exist", (name) => {
  const page = join(root, name);
  const links = tokensOf(page, "link", "image").map(({ href }) => href);
  expect(links.filter((href) => !URL.canParse(href) && !leadsSomewhere(page, href))).toEqual([]);
});
