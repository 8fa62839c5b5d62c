import type { MarkedToken, Token, Tokens } from "marked";
import { plainText } from "../../base/plain-text.ts";
import { hyperlink } from "../ansi.ts";
import { getCapabilities } from "../terminal/capabilities.ts";
import type { MarkdownTheme } from "./theme.ts";

/** Text without any of these needs no parser, and so does not load one. */
const MARKUP = /[*_`~[<\\&]|:\/\//g;

/** Parsing emphasis can take time that grows with the square of the markup, so text with more stays as written. */
const MAX_MARKUP = 600;

const ENTITIES: Readonly<Record<string, string>> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" };

let marked: typeof import("marked") | undefined;

/** Styles the emphasis, code spans and links in a run of text. */
export function renderInline(text: string, theme: MarkdownTheme): string {
  const markup = text.match(MARKUP)?.length ?? 0;
  if (markup === 0 || markup > MAX_MARKUP) return text;
  marked ??= require("marked") as typeof import("marked");
  return renderTokens(marked.Lexer.lexInline(text, { gfm: true }), theme);
}

function renderTokens(tokens: readonly Token[], theme: MarkdownTheme): string {
  return tokens.map((token) => renderToken(token as MarkedToken, theme)).join("");
}

function renderToken(token: MarkedToken, theme: MarkdownTheme): string {
  switch (token.type) {
    case "strong":
      return theme.bold(renderTokens(token.tokens, theme));
    case "em":
      return theme.italic(renderTokens(token.tokens, theme));
    case "del":
      // A single tilde nearly always means "about" or a home folder.
      return token.raw.startsWith("~~") ? theme.strikethrough(renderTokens(token.tokens, theme)) : token.raw;
    case "codespan":
      return theme.code(token.text);
    case "link":
    case "image":
      return renderLink(token, theme);
    case "br":
      return "\n";
    case "escape":
      return token.text;
    case "text":
      // The parser has decoded numeric references, which may spell control codes.
      return plainText(token.text).replace(/&(amp|lt|gt|quot|apos|nbsp);/g, (entity, name) => ENTITIES[name] ?? entity);
    default:
      return /^<br\s*\/?>$/i.test(token.raw) ? "\n" : token.raw;
  }
}

/** The address is always in view, so that a link cannot pass for another. */
function renderLink(token: Tokens.Link | Tokens.Image, theme: MarkdownTheme): string {
  const url = plainText(token.href);
  const label = theme.link(theme.underline(renderTokens(token.tokens, theme) || url));
  const clickable = getCapabilities().hyperlinks && /^(https?|mailto):/i.test(url);
  const isOwnLabel = ["", url, url.replace(/^mailto:|^https?:\/\//, "")].includes(token.text);
  return (clickable ? hyperlink(label, url) : label) + (isOwnLabel || !url ? "" : theme.linkUrl(` (${url})`));
}
