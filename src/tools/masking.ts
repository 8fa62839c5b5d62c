/** Enough text on either side of a cut to recognise any secret that crosses it. */
export const MASK_MARGIN = 16 * 1024;

/** Masks `text`, a piece cut from between `before` and `after`, including secrets that are only partly inside it. */
export function maskPiece(mask: (text: string) => string, before: string, text: string, after: string): string {
  const whole = before + text + after;
  const masked = mask(whole);
  if (masked === whole) return text;
  const start = commonPrefixLength(mask(before), masked);
  const end = masked.length - commonSuffixLength(mask(after), masked);
  return masked.slice(start, Math.max(start, end));
}

function commonPrefixLength(one: string, other: string): number {
  let length = 0;
  while (length < one.length && one.charCodeAt(length) === other.charCodeAt(length)) length++;
  return length;
}

function commonSuffixLength(one: string, other: string): number {
  let length = 0;
  while (
    length < one.length &&
    one.charCodeAt(one.length - 1 - length) === other.charCodeAt(other.length - 1 - length)
  ) {
    length++;
  }
  return length;
}
