import path from "node:path";

/** A path inside the installed package. This file sits two folders deep in the source and in both bundles. */
export function packagePath(...segments: string[]): string {
  return path.join(import.meta.dirname, "../..", ...segments);
}

/** The built form of `NAME.worker.ts`, to start as a thread or a process. */
export function workerPath(name: string): string {
  return packagePath("dist/app", `${name}.worker.js`);
}
