// Brings what a worker did in a copy to the original.
import path from "node:path";
import { isRealFolder } from "../base/stats.ts";
import type { Diff, UnsavedPath } from "../protocol/changes.ts";
import { Blobs } from "./blobs.ts";
import { byPath, type Change } from "./change.ts";
import type { WorkspaceCopy } from "./copy.ts";
import { describe, namesOf } from "./describe.ts";
import { generatedNamer, isRebuildable } from "./generated.ts";
import { gitFolderOf, rebased, statsOf } from "./paths.ts";
import type { Recording } from "./recording.ts";
import { restore } from "./restore.ts";
import { inPlace, isSame, type State } from "./state.ts";

/** States here name their content by its absolute path. */
export const IN_PLACE: Blobs = new Blobs("/");

/** What a worker changed in a copy, at the time of this object's making. Paths are relative to the original. */
export class CopyChanges {
  readonly #copy: WorkspaceCopy;
  readonly touched: string[];
  readonly list: Change[];

  constructor(copy: WorkspaceCopy, touched: string[] = copy.touched()) {
    const { original, folder, written } = copy;
    const [generatedNameOf, generatedNameInCopy] = [generatedNamer(original), generatedNamer(folder)];
    const realFolders = new Set<string>();
    const stateAt = (file: string): State | undefined => {
      const stats = isRealFolder(path.dirname(file), realFolders) ? statsOf(file) : undefined;
      const state = stats && inPlace(file, stats);
      if (state?.kind === "link") return { ...state, target: rebased(state.target, folder, original) };
      return state?.kind === "unsaved" ? undefined : state;
    };
    this.#copy = copy;
    this.touched = [...new Set(touched)];
    this.list = this.touched
      .flatMap((name): Change[] => {
        // What the worker did to a repository, such as a commit, stays in its copy.
        const gitFolder = gitFolderOf(name);
        if (gitFolder && statsOf(path.join(original, gitFolder))) return [];
        const [before, after] = [stateAt(path.join(original, name)), stateAt(path.join(written, name))];
        const isFolder = (after ?? before)?.kind === "folder";
        // What the worker has stopped ignoring is source.
        const generated =
          generatedNameOf(path.join(original, name), isFolder) &&
          generatedNameInCopy(path.join(folder, name), isFolder);
        // What was installed or built at another path may have that path inside it.
        if (folder !== original && isRebuildable(generated)) return [];
        return isSame(before, after, IN_PLACE) ? [] : [{ path: name, before, after, generated }];
      })
      .sort(byPath);
  }

  diff(isFull = false): Promise<Diff> {
    return describe(this.list, IN_PLACE, isFull);
  }

  /** Writes the worker's version of each path into `folder`, except for what a tool can make again. */
  async saveIn(folder: string): Promise<UnsavedPath[]> {
    const made = this.list.filter(({ after, generated }) => after && !isRebuildable(generated));
    const additions = made.map((change) => ({ ...change, before: undefined }));
    return (await restore(additions, { root: folder, blobs: IN_PLACE, save() {} })).failed;
  }

  /**
   * Makes the changes in the original as a part of `recording`, so that undo takes them back. Resolves to what stood
   * in the way. After a conflict nothing has changed. After a failure to write, some of them may have been made.
   */
  async apply(recording: Recording): Promise<UnsavedPath[]> {
    const { original: root, isOutdated } = this.#copy;
    const outdated = this.list.filter((change) => isOutdated(change.path));
    const conflicts = namesOf(outdated.filter((change) => !isRebuildable(change.generated)));
    if (conflicts.length > 0) return conflicts.map((path) => ({ path, reason: "changed while the copy was in use" }));
    // A cache that was used on both sides stays the original's.
    const inUse = new Set(outdated.map((change) => change.generated));
    const changes = this.list.filter((change) => !inUse.has(change.generated));
    const { failed } = await restore(changes, {
      root,
      blobs: IN_PLACE,
      save: (file, fate) => recording.save(file, fate),
    });
    recording.settle();
    return failed;
  }
}
