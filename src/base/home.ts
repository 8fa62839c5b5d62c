import os from "node:os";

/** Reads a leading `~` as the home folder. */
export const expandHome = (file: string): string => file.replace(/^~(?=$|[\\/])/, () => os.homedir());

/** Writes the home folder at the start of a path as `~`. */
export function abbreviateHome(file: string): string {
  const home = os.homedir();
  return `${file}/`.startsWith(`${home}/`) ? `~${file.slice(home.length)}` : file;
}
