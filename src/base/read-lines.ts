import { canParse } from "./memory.ts";
import { decodeText } from "./text.ts";

export const TOO_LONG = Symbol("a line over the limit, or too large for memory");

const textOf = (line: Buffer): string | typeof TOO_LONG => (canParse(line) ? decodeText(line) : TOO_LONG);

/** Splits at line feeds only: Node's readline also splits at U+2028, which JSON allows inside a string. */
export async function* readLines(
  input: AsyncIterable<Buffer>,
  maxBytes: number,
): AsyncGenerator<string | typeof TOO_LONG> {
  let parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of input) {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf("\n", start);
      const part = chunk.subarray(start, end === -1 ? chunk.length : end);
      const fitted = size <= maxBytes;
      size += part.length;
      if (size <= maxBytes) parts.push(part);
      else if (fitted) yield TOO_LONG;
      if (end === -1) break;
      if (size <= maxBytes) yield textOf(Buffer.concat(parts));
      [parts, size, start] = [[], 0, end + 1];
    }
  }
  if (size > 0 && size <= maxBytes) yield textOf(Buffer.concat(parts));
}
