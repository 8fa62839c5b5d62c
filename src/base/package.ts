import path from "node:path";
import { fileURLToPath } from "node:url";

/** A path inside the installed package. This file sits two folders deep in the source and in both bundles. */
export function packagePath(...segments: string[]): string {
  return path.join(fileURLToPath(import.meta.url), "../../..", ...segments);
}

/** The built form of `NAME.worker.ts`, to start as a thread or a process. */
export function workerPath(name: string): string {
  return packagePath("dist/app", `${name}.worker.js`);
}
