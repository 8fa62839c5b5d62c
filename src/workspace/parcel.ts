import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import path from "node:path";
import type { Readable, Writable } from "node:stream";

/** The number that a descriptor has in the process that inherits it. */
export type Descriptor = number;

/** The open streams and files that this process passes to one that it is about to start. */
export class Parcel {
  /** The end of the new process's `stdio`. */
  readonly contents: (Readable | Writable | number)[] = [];
  readonly #first: Descriptor;

  constructor(first: Descriptor) {
    this.#first = first;
  }

  /** Undefined for a stream that has closed. */
  add(item: Readable | Writable | number): Descriptor | undefined {
    if (typeof item !== "number" && item.destroyed) return undefined;
    return this.#first + this.contents.push(item) - 1;
  }

  /** Call it in the same turn as the start. Unlike ending a stream, this leaves the other process's copy open. */
  release(): void {
    for (const item of this.contents) if (typeof item !== "number") item.destroy();
  }
}

/**
 * A bubblewrap sandbox, and all that runs in it, lasts until its input closes. Returns a function that gives the inputs
 * of those that start from now on and are still open.
 */
export function watchSandboxes(): () => Writable[] {
  const children = new Set<ChildProcess>();
  subscribe("child_process", (message) => {
    const child = (message as { process: ChildProcess }).process;
    children.add(child.once("close", () => children.delete(child)));
  });
  return () =>
    [...children].flatMap(({ spawnfile = "", stdin }) => (path.basename(spawnfile) === "bwrap" && stdin) || []);
}
