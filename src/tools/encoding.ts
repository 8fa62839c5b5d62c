import { isAscii, isUtf8 } from "node:buffer";

export type Encoding = "utf-8" | "utf-16le" | "utf-16be";

const SAMPLE_BYTES = 8192;

/** The byte-order mark decides; without one, UTF-8. */
export function encodingOf([first, second]: Uint8Array): Encoding {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
}

/** As git judges it: by a NUL character near the start. */
export function isBinary(start: Uint8Array): boolean {
  const sample = start.subarray(0, SAMPLE_BYTES);
  if (encodingOf(start) === "utf-8") return sample.includes(0);
  return sample.some((byte, at) => at % 2 === 0 && byte === 0 && sample[at + 1] === 0);
}

/** A file as text that turns back into exactly the same bytes. */
export interface EditableText {
  /** Without the byte-order mark. */
  text: string;
  /** False if the bytes are not Unicode, or are ASCII that declares another encoding. Each byte that is not UTF-8 is then a lone surrogate, U+DC80 to U+DCFF. */
  isUnicode: boolean;
  encode(text: string): Buffer;
}

/** Stand-ins for bytes that are not UTF-8. */
export const STRAY_BYTES = /[\udc80-\udcff]/gu;
/** As XML, Python and Ruby files do, on their first two lines. */
const DECLARES_OTHER_ENCODING = /^(?:#.*\r?\n)?(?:#|<\?xml).*coding[:=] *["']?(?!utf)\w/i;
const UTF8_SEQUENCE_OR_STRAY =
  /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

export function decodeEditable(bytes: Buffer): EditableText {
  const encoding = encodingOf(bytes);
  if (encoding !== "utf-8") return decodeUtf16(bytes, encoding);
  const mark = bytes.subarray(0, bytes.toString("utf8", 0, 3) === "\ufeff" ? 3 : 0);
  const body = bytes.subarray(mark.length);
  if (isUtf8(body)) {
    const isUnicode = !(DECLARES_OTHER_ENCODING.test(bytes.toString("latin1", 0, 300)) && isAscii(bytes));
    return { text: body.toString(), isUnicode, encode: (text) => Buffer.concat([mark, Buffer.from(text)]) };
  }
  const text = body.toString("latin1").replace(UTF8_SEQUENCE_OR_STRAY, (sequence) => {
    const raw = Buffer.from(sequence, "latin1");
    return isUtf8(raw) ? raw.toString() : String.fromCharCode(...Array.from(raw, (byte) => 0xdc00 + byte));
  });
  return { text, isUnicode: false, encode: (edited) => Buffer.concat([mark, encodeWithStrays(edited)]) };
}

function encodeWithStrays(text: string): Buffer {
  const toBytes = (character: string): string =>
    character.isWellFormed()
      ? Buffer.from(character).toString("latin1")
      : String.fromCharCode(character.charCodeAt(0) - 0xdc00);
  return Buffer.from(text.replace(/[^\0-\x7f]/gu, toBytes), "latin1");
}

function decodeUtf16(bytes: Buffer, encoding: Encoding): EditableText {
  const inOrder = (units: Buffer): Buffer => (encoding === "utf-16be" ? Buffer.from(units).swap16() : units);
  const end = bytes.length - (bytes.length % 2);
  return {
    text: inOrder(bytes.subarray(2, end)).toString("utf16le"),
    isUnicode: true,
    encode: (text) => Buffer.concat([bytes.subarray(0, 2), inOrder(Buffer.from(text, "utf16le")), bytes.subarray(end)]),
  };
}
