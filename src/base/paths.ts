import os from "node:os";
import path from "node:path";

/** Reads a leading `~` as the home folder. */
export const expandHome = (file: string): string => file.replace(/^~(?=$|[\\/])/, () => os.homedir());

/** Writes the home folder at the start of a path as `~`. */
export function abbreviateHome(file: string): string {
  const home = os.homedir();
  return `${file}/`.startsWith(`${home}/`) ? `~${file.slice(home.length)}` : file;
}

/** Whether `target` is `folder` or lies under it, going by their spelling alone. */
export function isWithin(target: string, folder: string): boolean {
  return (
    target.startsWith(folder) &&
    (target.length === folder.length || folder.endsWith(path.sep) || target[folder.length] === path.sep)
  );
}
