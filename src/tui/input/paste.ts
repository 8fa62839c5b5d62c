export const PASTE_START = "\x1b[200~";
export const PASTE_END = "\x1b[201~";

/** The longest paste that is accepted, in UTF-16 code units. */
export const MAX_PASTE_LENGTH = 32_000_000;
/** Delivered in place of a paste over the limit, so that the focused component can say so. */
export const PASTE_TOO_LARGE = "\x1b[200;1~";

/** The text of a bracketed paste, or nothing if `data` is not one. */
export function pastedText(data: string): string | undefined {
  if (!data.startsWith(PASTE_START)) return undefined;
  return withLineFeeds(data.slice(PASTE_START.length, data.endsWith(PASTE_END) ? -PASTE_END.length : undefined));
}

/** Terminals send pasted line ends as CR or CRLF. */
export function withLineFeeds(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}
