import type { FileInfo } from "../workspace/workspace.ts";

/** Fingerprints by real path. */
export type SeenFiles = Map<string, string>;

/** Up to this size a file is known by its content, so that merely touching it is no change. */
export const MAX_HASHED_BYTES = 1024 ** 2;

/** `content` is the whole file, if it is at hand. It must be for a file within `MAX_HASHED_BYTES`. */
export function fingerprint(info: FileInfo, content: Uint8Array | undefined): string {
  if (!content || content.length > MAX_HASHED_BYTES) return `${info.size} at ${info.modifiedMs}`;
  // Two FNV-style lanes: this guards against accidents, and node:crypto is slow to load.
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;
  for (let at = 0; at < content.length; at++) {
    low = Math.imul(low ^ (content[at] as number), 0x01000193);
    high = Math.imul(high ^ (low >>> 15), 0x85ebca6b);
  }
  return `${content.length} ${low} ${high}`;
}
