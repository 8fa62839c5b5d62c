import fs from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { codeOf, messageOf, UserError } from "./errors.ts";

/** The byte-order mark decides the encoding and is dropped; without one, the bytes are UTF-8. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, "utf-8");
}

/** The text of a file that a user wrote, or undefined if there is no such file. */
export function readTextFile(file: string): string | undefined {
  try {
    return fs.existsSync(file) ? decodeText(fs.readFileSync(file)) : undefined;
  } catch (error) {
    throw new UserError(
      `Cannot read ${file} (${codeOf(error) ?? messageOf(error)}). Make it a readable file, or remove it.`,
    );
  }
}
