import { decodeKey, type KeyEvent } from "./decode.ts";
import { type KeyId, normalKeyId } from "./key-ids.ts";

export { Key, type KeyId } from "./key-ids.ts";

/** One key is compared with dozens of bindings in a row, so both sides of the comparison are remembered. */
let latest: { data: string; event: KeyEvent | undefined } | undefined;
const normalIds = new Map<string, string>();

function eventOf(data: string): KeyEvent | undefined {
  if (latest?.data !== data) latest = { data, event: decodeKey(data) };
  return latest.event;
}

/** Whether one input sequence is the given key. A release matches too: see `isKeyRelease`. */
export function matchesKey(data: string, keyId: KeyId): boolean {
  let id = normalIds.get(keyId);
  if (id === undefined) {
    id = normalKeyId(keyId) ?? "";
    normalIds.set(keyId, id);
  }
  return eventOf(data)?.ids.includes(id) ?? false;
}

/** The id of a key, such as `"ctrl+c"`. A plain capital letter is its own id. */
export function parseKey(data: string): string | undefined {
  return /^[A-Z]$/.test(data) ? data : eventOf(data)?.ids[0];
}

export function isKeyRelease(data: string): boolean {
  return eventOf(data)?.phase === "release";
}

export function isKeyRepeat(data: string): boolean {
  return eventOf(data)?.phase === "repeat";
}

/** The character that a Kitty or modifyOtherKeys sequence types, if any. */
export function decodePrintableKey(data: string): string | undefined {
  return data[0] === "\x1b" ? eventOf(data)?.text : undefined;
}

/** The text that `data` types in any encoding, or nothing for other keys, pastes and terminal replies. */
export function typedText(data: string): string | undefined {
  return data && !/\p{Cc}/u.test(data) ? data : decodePrintableKey(data);
}
