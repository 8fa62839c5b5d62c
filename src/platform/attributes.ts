// Extended attributes, which Node does not offer. Only Linux's are handled, and links are not followed.
import { encodeWithStrays } from "../base/stray-bytes.ts";

type Call = (...args: unknown[]) => number;
/** Linux's limit for a value, and for the list of names. */
const MAX_BYTES = 65_536;

let loaded: (Record<"list" | "get" | "set" | "remove", Call> & { bytes: Buffer }) | null | undefined;

function load(): typeof loaded {
  try {
    const library = (require("koffi") as typeof import("koffi")).load(null);
    return {
      list: library.func("long llistxattr(void *, void *, unsigned long)"),
      get: library.func("long lgetxattr(void *, const char *, void *, unsigned long)"),
      set: library.func("int lsetxattr(void *, const char *, void *, unsigned long, int)"),
      remove: library.func("int lremovexattr(void *, const char *)"),
      bytes: Buffer.allocUnsafe(MAX_BYTES),
    };
  } catch {
    return null;
  }
}

/** The values are in base64. Undefined where they cannot be read. */
export function attributesOf(file: string): Record<string, string> | undefined {
  if (loaded === undefined) loaded = process.platform === "linux" ? load() : null;
  if (!loaded) return undefined;
  const [{ list, get, bytes }, name] = [loaded, encodeWithStrays(`${file}\0`)];
  const length = list(name, bytes, MAX_BYTES);
  if (length < 0) return undefined;
  const keys = bytes.toString("utf8", 0, length).split("\0").slice(0, -1);
  return Object.fromEntries(
    keys.flatMap((key) => {
      const size = get(name, key, bytes, MAX_BYTES);
      return size < 0 ? [] : [[key, bytes.toString("base64", 0, size)]];
    }),
  );
}

/** Makes these the file's only ones, passing over any that the system refuses. */
export function setAttributes(file: string, attributes: Record<string, string>): void {
  const name = encodeWithStrays(`${file}\0`);
  for (const key of Object.keys({ ...attributesOf(file), ...attributes })) {
    const value = key in attributes && Buffer.from(attributes[key] ?? "", "base64");
    if (value) loaded?.set(name, key, value, value.length, 0);
    else loaded?.remove(name, key);
  }
}

/** What a new version of a file gets of them. Capabilities were given to the old content, so they do not carry over. */
export function heritable({
  "security.capability": _granted,
  ...rest
}: Record<string, string>): Record<string, string> {
  return rest;
}

export function copyAttributes(from: string, to: string): void {
  const attributes = heritable(attributesOf(from) ?? {});
  if (Object.keys(attributes).length > 0) setAttributes(to, attributes);
}
