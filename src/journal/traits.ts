// What a file has besides its content and mode. Extended attributes hold ACLs and capabilities too.
import fs from "node:fs";
import { nativePath } from "../base/stray-bytes.ts";
import { attributesOf, setAttributes } from "../platform/attributes.ts";

export interface Traits {
  uid: number;
  gid: number;
  /** In base64. Absent if they were not read. */
  attributes?: Record<string, string>;
}

export function traitsOf(file: string, { uid, gid }: fs.Stats): Traits {
  // Git makes its files anew at every turn, and so keeps none.
  return { uid, gid, attributes: file.includes("/.git/") ? undefined : attributesOf(file) };
}

/** Sets what this user may set on this file system. It can clear bits of the mode, so set that afterwards. */
export function giveTraits(file: string, { uid, gid, attributes }: Traits): void {
  try {
    fs.lchownSync(nativePath(file), process.getuid?.() === 0 ? uid : -1, gid);
  } catch {}
  if (attributes) setAttributes(file, attributes);
}
