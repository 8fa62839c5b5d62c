import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { SYSTEM } from "../platform/system.ts";
import { noteLook } from "./remembered.ts";

/** As many as Linux follows. */
const MAX_LINKS = 40;

/** Reads a leading `~` as the home folder. */
export const expandHome = (file: string): string => file.replace(/^~(?=$|[\\/])/, () => os.homedir());

/** The user's configuration and sessions, shared with pi. */
export const defaultAgentDir = (): string => path.resolve(expandHome(process.env.PI_CODING_AGENT_DIR || "~/.pi/agent"));

/** Writes the home folder at the start of a path as `~`. */
export function abbreviateHome(file: string): string {
  const home = os.homedir();
  return `${file}${path.sep}`.startsWith(home + path.sep) ? `~${file.slice(home.length)}` : file;
}

/** Whether `target` is `folder` or lies under it, going by their spelling alone. Windows ignores letter case. */
export function isWithin(target: string, folder: string): boolean {
  return (
    (target.startsWith(folder) || (!SYSTEM.isPosix && target.toLowerCase().startsWith(folder.toLowerCase()))) &&
    (target.length === folder.length || folder.endsWith(path.sep) || target[folder.length] === path.sep)
  );
}

/** `target` and the folders above it, nearest first. */
export function ancestorsOf(target: string): string[] {
  const parent = path.dirname(target);
  return parent === target ? [target] : [target, ...ancestorsOf(parent)];
}

/** Undefined if nothing is there, or if it has no real path, as with a pipe under /proc. */
export function realPathOf(target: string): string | undefined {
  noteLook(target);
  try {
    return fs.existsSync(target) ? fs.realpathSync.native(target) : undefined;
  } catch {
    return undefined;
  }
}

/** Where opening the absolute path `file` lands, also through a link to something that does not exist yet. */
export function destinationOf(file: string, left = { links: MAX_LINKS }): string {
  const real = realPathOf(file);
  if (real || path.dirname(file) === file) return real ?? file;
  const place = path.join(destinationOf(path.dirname(file), left), path.basename(file));
  try {
    if (!fs.lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink() || left.links-- <= 0) return place;
    const link = fs.readlinkSync(place);
    // Not `path.resolve`: a `..` in the link counts from where the links before it lead.
    const next = path.isAbsolute(link) ? link : `${path.dirname(place)}/${link}`;
    // A link under /proc may lead to what has no name, such as a pipe.
    return fs.existsSync(place) && !fs.existsSync(next) ? place : destinationOf(next, left);
  } catch {
    return place;
  }
}

/** Whether a name that is given in place of a path is a web address. */
export const isUrl = (name: string): boolean => /^https?:\/\//i.test(name);
