// Input that would outgrow the heap is refused before it is parsed, since running out ends the process on the spot.
import { UserError } from "./errors.ts";
import { formatSize } from "./truncate.ts";

/** Anything up to this size fits any heap that Belay can start in. */
const SMALL_BYTES = 2 ** 21;
/** A line is held as text, as data and as a request. */
const COPIES_OF_A_LINE = 8;
/** Entries are held as data, in which a character may take two bytes. */
const COPIES_OF_ENTRIES = 2.5;
/** What it takes to make an object of a bracket, or to escape a character for a page. */
const COSTLY = { characters: "{[<&", bytesEach: 64 };

let heapLimit: number | undefined;

function room(): number {
  heapLimit ??= process.getBuiltinModule("node:v8").getHeapStatistics().heap_size_limit;
  return heapLimit;
}

const fits = (needed: number): boolean => needed < room();

/** A limit on a message's size, lowered to what the heap can take. */
export const withinMemory = (maxBytes: number): number => Math.min(maxBytes, Math.floor(room() / COPIES_OF_A_LINE));

function neededForLine(line: Uint8Array): number {
  let needed = line.length * COPIES_OF_A_LINE;
  if (!fits(needed)) return needed;
  const extra = new Uint8Array(256);
  for (const byte of Buffer.from(COSTLY.characters)) extra[byte] = COSTLY.bytesEach;
  for (let at = 0; at < line.length; at++) needed += extra[line[at] as number] as number;
  return needed;
}

function refusal(what: string, needed: number): UserError {
  const advice = `Run again with NODE_OPTIONS=--max-old-space-size=${Math.ceil(needed / 2 ** 20)}.`;
  return new UserError(`${what}, which needs more memory than Node may use. ${advice}`);
}

export const canParse = (line: Uint8Array): boolean => line.length <= SMALL_BYTES || fits(neededForLine(line));

/** The text of a session's line. */
export function textToParse(line: Buffer): string {
  if (!canParse(line)) throw refusal(`The session has an entry of ${formatSize(line.length)}`, neededForLine(line));
  return line.toString();
}

/** For entries that are to be in memory together, and take `bytes` of their file's `size`. */
export function requireMemoryFor(bytes: number, size = bytes): void {
  if (bytes <= SMALL_BYTES || fits(bytes * COPIES_OF_ENTRIES)) return;
  throw refusal(`The session is ${formatSize(size)} long`, size * COPIES_OF_ENTRIES);
}
