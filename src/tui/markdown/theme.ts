import type { Paint } from "../components/box.ts";
import { painter } from "../theme/component-themes.ts";
import { theme } from "../theme/current.ts";
import { highlightCode } from "../theme/highlight.ts";

export interface MarkdownTheme {
  heading: Paint;
  link: Paint;
  linkUrl: Paint;
  code: Paint;
  codeBlock: Paint;
  /** Paints the name of a code block's language. */
  codeBlockBorder: Paint;
  quote: Paint;
  quoteBorder: Paint;
  hr: Paint;
  listBullet: Paint;
  bold: Paint;
  italic: Paint;
  strikethrough: Paint;
  underline: Paint;
  /** Returns one string for each line. Without it, `codeBlock` paints the code. */
  highlightCode?: (code: string, lang?: string) => string[];
  /** Two spaces by default. */
  codeBlockIndent?: string;
}

/** The style of prose that has no markup of its own. */
export interface DefaultTextStyle {
  color?: Paint;
  bgColor?: Paint;
  bold?: boolean;
  italic?: boolean;
  strikethrough?: boolean;
  underline?: boolean;
}

/** Follows the current theme. */
export function getMarkdownTheme(): MarkdownTheme {
  return {
    heading: painter("mdHeading"),
    link: painter("mdLink"),
    linkUrl: painter("mdLinkUrl"),
    code: (text) => (theme.getColorMode() === "none" ? `\`${text}\`` : theme.fg("mdCode", text)),
    codeBlock: painter("mdCodeBlock"),
    codeBlockBorder: painter("mdCodeBlockBorder"),
    quote: painter("mdQuote"),
    quoteBorder: painter("mdQuoteBorder"),
    hr: painter("mdHr"),
    listBullet: painter("mdListBullet"),
    bold: (text) => theme.bold(text),
    italic: (text) => theme.italic(text),
    strikethrough: (text) => theme.strikethrough(text),
    underline: (text) => theme.underline(text),
    highlightCode,
  };
}
