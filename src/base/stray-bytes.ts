// Bytes that are not all UTF-8, as text that turns back into the same bytes.
import { isUtf8 } from "node:buffer";
import fs from "node:fs";

/** Each byte that is not UTF-8 is held as a lone surrogate, which JSON keeps. */
export const STRAY_BYTES = /[\udc80-\udcff]/gu;
const STRAY_BASE = 0xdc00;
const SEQUENCE_OR_STRAY = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

export function decodeWithStrays(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString("latin1").replace(SEQUENCE_OR_STRAY, (sequence) => {
    const raw = Buffer.from(sequence, "latin1");
    return isUtf8(raw) ? raw.toString() : String.fromCharCode(...Array.from(raw, (byte) => STRAY_BASE + byte));
  });
}

export function encodeWithStrays(text: string): Buffer {
  if (text.isWellFormed()) return Buffer.from(text);
  const toBytes = (character: string): string =>
    character.isWellFormed()
      ? Buffer.from(character).toString("latin1")
      : String.fromCharCode(character.charCodeAt(0) - STRAY_BASE);
  return Buffer.from(text.replace(/[^\0-\x7f]/gu, toBytes), "latin1");
}

/** A path in the form that `node:fs` takes. */
export const nativePath = (file: string): string | Buffer => (file.isWellFormed() ? file : encodeWithStrays(file));

export function namesIn(folder: string): string[] {
  const names = fs.readdirSync(nativePath(folder));
  return names.some((name) => name.includes("\ufffd"))
    ? fs.readdirSync(nativePath(folder), "buffer").map(decodeWithStrays)
    : names;
}

export const linkTarget = (link: string): string => decodeWithStrays(fs.readlinkSync(nativePath(link), "buffer"));
