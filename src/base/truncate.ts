export const DEFAULT_MAX_LINES = 2000;
export const DEFAULT_MAX_BYTES = 50 * 1024;
const DEFAULT_MAX_LINE_LENGTH = 500;

export interface Limits {
  maxLines: number;
  maxBytes: number;
}

export type TruncationOptions = Partial<Limits>;

export interface TruncationResult extends Limits {
  content: string;
  truncated: boolean;
  truncatedBy: "lines" | "bytes" | null;
  totalLines: number;
  totalBytes: number;
  outputLines: number;
  outputBytes: number;
  /** Only the end of the last line fitted. */
  lastLinePartial: boolean;
  /** Not even the first line fitted, so `content` is empty. */
  firstLineExceedsLimit: boolean;
}

export function formatSize(bytes: number): string {
  if (bytes < 1024) return `${bytes}B`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)}KB` : `${(bytes / 1024 ** 2).toFixed(1)}MB`;
}

export function countNewlines(text: string, from = 0, to: number = text.length): number {
  let count = 0;
  for (let at = text.indexOf("\n", from); at !== -1 && at < to; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** A final newline ends the last line; it does not start another. */
export function countLines(text: string): number {
  return countNewlines(text) + (text === "" || text.endsWith("\n") ? 0 : 1);
}

/** The index after `count` newlines, or the length of a text that has fewer. */
export function afterLines(text: string, count: number): number {
  let at = 0;
  for (let line = 0; line < count; line++) {
    at = text.indexOf("\n", at) + 1;
    if (at === 0) return text.length;
  }
  return at;
}

const isContinuationByte = (byte = 0): boolean => (byte & 0xc0) === 0x80;

/** The most whole characters from the start that fit in `maxBytes` of UTF-8. */
export function firstBytes(text: string, maxBytes: number): string {
  const bytes = Buffer.from(text.slice(0, maxBytes + 1));
  let end = maxBytes;
  while (isContinuationByte(bytes[end])) end--;
  return bytes.toString("utf8", 0, end);
}

/** The most whole characters from the end that fit in `maxBytes` of UTF-8. */
export function lastBytes(text: string, maxBytes: number): string {
  const bytes = Buffer.from(text.slice(-maxBytes - 1));
  let start = Math.max(0, bytes.length - maxBytes);
  while (isContinuationByte(bytes[start])) start++;
  return bytes.toString("utf8", start);
}

/** Keeps whole lines from the start. */
export function truncateHead(content: string, options: TruncationOptions = {}): TruncationResult {
  const whole = measure(content, options);
  if (fits(whole)) return whole;
  const kept = linesThatFit(content.slice(0, whole.maxBytes + 1).split("\n"), whole);
  return { ...cut(whole, kept), firstLineExceedsLimit: kept.length === 0 && whole.maxLines > 0 };
}

/** Keeps whole lines from the end, or the end of a last line that is too long by itself. */
export function truncateTail(content: string, options: TruncationOptions = {}): TruncationResult {
  const whole = measure(content, options);
  if (fits(whole)) return whole;
  const end = content.slice(-whole.maxBytes - 2).replace(/\n$/, "");
  const kept = linesThatFit(end.split("\n").reverse(), whole).reverse();
  if (kept.length > 0 || whole.maxLines === 0) return cut(whole, kept);
  return { ...cut(whole, [lastBytes(end, whole.maxBytes)]), truncatedBy: "bytes", lastLinePartial: true };
}

export function truncateLine(
  line: string,
  maxChars: number = DEFAULT_MAX_LINE_LENGTH,
): { text: string; wasTruncated: boolean } {
  if (line.length <= maxChars) return { text: line, wasTruncated: false };
  return { text: `${line.slice(0, maxChars).replace(/[\ud800-\udbff]$/, "")}... [truncated]`, wasTruncated: true };
}

/** The result for `content` left whole. */
export function measure(content: string, options: TruncationOptions): TruncationResult {
  const lines = countLines(content);
  const bytes = Buffer.byteLength(content);
  return {
    content,
    truncated: false,
    truncatedBy: null,
    totalLines: lines,
    totalBytes: bytes,
    outputLines: lines,
    outputBytes: bytes,
    lastLinePartial: false,
    firstLineExceedsLimit: false,
    maxLines: options.maxLines ?? DEFAULT_MAX_LINES,
    maxBytes: options.maxBytes ?? DEFAULT_MAX_BYTES,
  };
}

function fits({ totalLines, totalBytes, maxLines, maxBytes }: TruncationResult): boolean {
  return totalLines <= maxLines && totalBytes <= maxBytes;
}

function linesThatFit(lines: string[], { maxLines, maxBytes }: Limits): string[] {
  let bytes = -1;
  const firstTooMany = lines.findIndex((line, index) => {
    bytes += Buffer.byteLength(line) + 1;
    return index >= maxLines || bytes > maxBytes;
  });
  return firstTooMany === -1 ? lines : lines.slice(0, firstTooMany);
}

function cut(whole: TruncationResult, kept: string[]): TruncationResult {
  const content = kept.join("\n");
  return {
    ...whole,
    content,
    truncated: true,
    truncatedBy: kept.length >= whole.maxLines ? "lines" : "bytes",
    outputLines: kept.length,
    outputBytes: Buffer.byteLength(content),
  };
}

/** Where the line that holds `offset` starts. */
export function lineStart(text: string, offset: number): number {
  return offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1;
}
