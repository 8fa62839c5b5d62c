import fs from "node:fs";
import path from "node:path";
import { codeOf } from "../../base/errors.ts";

// A name need not be UTF-8. In one that is not, each byte above 127 is held as a lone surrogate, which JSON keeps.
const ESCAPE_BASE = 0xdc00;
const MAX_LINK_HOPS = 40;

function fromBytes(bytes: Buffer): string {
  const text = bytes.toString();
  if (Buffer.from(text).equals(bytes)) return text;
  return String.fromCharCode(...Array.from(bytes, (byte) => (byte < 128 ? byte : ESCAPE_BASE + byte)));
}

/** A path in the form that `fs` takes. */
export function native(file: string): string | Buffer {
  if (file.isWellFormed()) return file;
  return Buffer.concat(
    Array.from(file, (char) => (char.isWellFormed() ? Buffer.from(char) : Buffer.of(char.charCodeAt(0) - ESCAPE_BASE))),
  );
}

export function namesIn(folder: string): string[] {
  const names = fs.readdirSync(native(folder));
  return names.some((name) => name.includes("\ufffd"))
    ? fs.readdirSync(native(folder), "buffer").map(fromBytes)
    : names;
}

export const linkTarget = (link: string): string => fromBytes(fs.readlinkSync(native(link), "buffer"));

/** What is at `file` itself, or undefined if nothing is. */
export function statsOf(file: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(native(file), { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** Whether `folder` is a folder that is reached without passing through a link. */
export function isRealFolder(folder: string): boolean {
  const parent = path.dirname(folder);
  return parent === folder || (isRealFolder(parent) && statsOf(folder)?.isDirectory() === true);
}

/** Where a write to `file` lands, whether or not anything is there yet. */
export function destinationOf(file: string, hops = 0): string {
  if (fs.existsSync(file)) return fs.realpathSync.native(file);
  const parent = destinationOf(path.dirname(file), hops);
  const place = path.join(parent, path.basename(file));
  const isLink = hops < MAX_LINK_HOPS && statsOf(place)?.isSymbolicLink();
  return isLink ? destinationOf(path.resolve(parent, linkTarget(place)), hops + 1) : place;
}

/** The `.git` that a path is or lies in. */
export function gitFolderOf(file: string): string | undefined {
  const names = file.split(path.sep);
  const index = names.indexOf(".git");
  return index < 0 ? undefined : names.slice(0, index + 1).join(path.sep);
}
