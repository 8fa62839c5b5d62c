import fs from "node:fs";
import path from "node:path";
import { realPathOf } from "../base/paths.ts";
import { noteLook } from "../base/remembered.ts";

/** Listing a folder costs about as much as asking for this many names in it. */
const WORTH_LISTING = 8;

/** Many absolute paths of which few exist. A missing folder or one listing rules out most. */
export class PathTree {
  readonly #path: string;
  readonly #inner = new Map<string, PathTree>();
  #isMember = false;

  constructor(members: string[], top: string = "") {
    this.#path = top;
    for (const member of members) {
      let tree: PathTree = this;
      for (const name of member.split(path.sep)) {
        const inner = tree.#inner.get(name) ?? new PathTree([], tree === this ? name : tree.#path + path.sep + name);
        tree.#inner.set(name, inner);
        tree = inner;
      }
      tree.#isMember = true;
    }
  }

  /** The real path of each member that exists now. */
  realPaths(found: Map<string, string> = new Map()): Map<string, string> {
    const real = this.#isMember && realPathOf(this.#path);
    if (real) found.set(this.#path, real);
    const mayHold = this.#inner.size >= WORTH_LISTING ? namesTest(this.#path + path.sep) : undefined;
    for (const [name, inner] of this.#inner) if (mayHold?.(name) !== false) inner.realPaths(found);
    return found;
  }
}

/** Undefined if the folder cannot be listed, as its files may still be opened. */
function namesTest(folder: string): ((name: string) => boolean) | undefined {
  noteLook(folder, true);
  try {
    // Some file systems ignore case, and the way in which an accent is written.
    const names = new Set(fs.existsSync(folder) ? fs.readdirSync(folder).map((name) => name.toLowerCase()) : []);
    return (name) => names.has(name.toLowerCase()) || /^\.{0,2}$|[^ -~]/.test(name);
  } catch {
    return undefined;
  }
}
