import path from "node:path";
import { ExitStatus, UserError } from "../base/errors.ts";
import { isWithin } from "../base/paths.ts";
import { isRealFolder } from "../base/stats.ts";
import { namesIn } from "../base/stray-bytes.ts";
import { worktreeAround } from "../git/layout.ts";
import { headOf } from "../git/refs.ts";
import type { Diff, Restoration, UndoChoices, UndoOutlook } from "../protocol/changes.ts";
import { Blobs, MissingBlob } from "./blobs.ts";
import { byPath, type Change, combined, reversed } from "./change.ts";
import type { ChangeSet } from "./change-set.ts";
import type { Checkpoints } from "./checkpoints.ts";
import { describe, namesOf, shorten } from "./describe.ts";
import { generatedNamer } from "./generated.ts";
import { describeMove, type GitMove, lacksCommit, standsAt } from "./git-moves.ts";
import { nameIn } from "./paths.ts";
import { type Choices, LOG_ENDINGS, planMove, setOf } from "./plan.ts";
import { hasReceipt, type ReceiptInfo, receiptsOf, restoreWithReceipt, statesIn } from "./receipts.ts";
import { isSame } from "./state.ts";
import type { Store } from "./store.ts";

/** The checkpoints to take back, newest first, and those to make again after that, oldest first. */
export interface Route {
  back?: string[];
  forward?: string[];
}

/** One checkpoint on a route, with its changes turned the way that the route goes. */
interface Leg extends ChangeSet {
  id: string;
  isBack: boolean;
}

/** Moves a workspace's files back and forward along its checkpoints. Paths in results are relative to the workspace. */
export class Rewinder {
  readonly #checkpoints: Checkpoints;
  readonly #root: string;
  readonly #store: Store;
  readonly #blobs: Blobs;

  constructor(checkpoints: Checkpoints) {
    this.#checkpoints = checkpoints;
    this.#root = checkpoints.root;
    this.#store = checkpoints.store;
    this.#blobs = new Blobs(checkpoints.store.path(""));
  }

  /** The combined effect of checkpoints, given oldest first. */
  diff(ids: string[], isFull = false): Promise<Diff> {
    return this.#store.explaining(async () => {
      const legs = await this.#legsOf({ forward: ids }, false);
      return describe(combined(legs.flatMap((leg) => leg.changes)), this.#blobs, isFull);
    });
  }

  /** What the user should know before checkpoints are taken back. */
  outlook(back: string[]): Promise<UndoOutlook> {
    return this.#store.explaining(async () => {
      const legs = await this.#legsOf({ back }, false, true);
      const changes = combined(legs.flatMap((leg) => leg.changes));
      const kept = new Set(namesOf(changes.filter((change) => change.doubt === "other")));
      const doubtful = namesOf(changes.filter((change) => change.doubt)).map((path) => ({
        path,
        isKept: kept.has(path),
      }));
      const moves = legs.flatMap((leg) => leg.git ?? []);
      const canGoBack = moves.some((move) => move.changes.length > 0 && !move.goesWithFiles && standsAt(move, "to"));
      const summary = moves.map((move) => describeMove(move, this.#root)).join(" ");
      return {
        doubtful,
        ...(summary && { git: { summary, canGoBack } }),
      };
    });
  }

  /** Changes nothing if a checkpoint on the route is missing, since the files would belong to neither end. */
  move(route: Route, choices: UndoChoices = {}): Promise<Restoration> {
    return this.#store.explaining(async () => {
      const legs = await this.#legsOf(route, true, choices.force);
      const changes = this.#inOneStep(legs);
      const unsaved = legs.flatMap((leg) => leg.unsaved);
      // A database and its logs go back to one moment, or not at all.
      const logs = choices.force ? [] : unsaved.flatMap((one) => LOG_ENDINGS.map((ending) => setOf(one) + ending));
      const keep = [...(choices.keep ?? []), ...logs];
      const done = await this.#apply(
        changes,
        { ...choices, keep, hasGap: legs.some((leg) => leg.isBack && leg.unsaved.some(({ path }) => path === ".")) },
        legs.flatMap((leg) => (leg.isBack ? [leg.id] : [])),
      );
      const notes = [...(done.notes ?? []), ...(done.isIncomplete ? [] : await this.#followGit(legs, choices.git))];
      const kept = [...done.kept, ...legs.flatMap((leg) => leg.later ?? [])];
      return { ...done, kept, unsaved: shorten([...done.unsaved, ...unsaved]), ...(notes.length > 0 && { notes }) };
    });
  }

  /** For checkpoints that were just taken back: takes back the paths that were kept, and puts git back. */
  amend(back: string[], { take = [], keep, git, force }: UndoChoices): Promise<Restoration> {
    return this.#store.explaining(async () => {
      const legs = await this.#legsOf({ back }, true, true);
      const [all, taken] = [this.#inOneStep(legs), take.map((one) => path.resolve(this.#root, one))];
      const isNamed = (file: string): boolean => taken.some((one) => isWithin(file, one) || isWithin(one, file));
      const sets = new Set(all.filter((change) => isNamed(path.resolve(this.#root, change.path))).map(setOf));
      const changes = all.filter((change) => sets.has(setOf(change)));
      const done = await this.#apply(changes, { take, keep, force }, back);
      const isLeft = (move: GitMove): boolean => move.changes.length > 0 && !standsAt(move, "from");
      return git && legs.some((leg) => leg.git?.some(isLeft))
        ? { ...done, notes: await this.#followGit(legs, true) }
        : done;
    });
  }

  receipts(): ReceiptInfo[] {
    return receiptsOf(this.#store, this.#root);
  }

  /** Brings back what a move replaced or removed, whatever is there now. It removes only what is in the way. */
  recover(receipt: string): Promise<Restoration> {
    return this.#store.explaining(async () => {
      if (!hasReceipt(this.#store, receipt)) {
        throw new UserError(
          `Nothing is stored as "${receipt}". belay recover lists what is, for 30 days.`,
          ExitStatus.failed,
        );
      }
      const generatedNameOf = generatedNamer(this.#root);
      const changes = Array.from(statesIn(this.#store, receipt), ([file, after]) => {
        const generated = generatedNameOf(file, after?.kind === "folder");
        const isKnownByTime = after?.kind === "file" && (after.isKnownByTime || generated?.endsWith("/"));
        return {
          path: nameIn(this.#root, file),
          after: isKnownByTime ? { ...after, isKnownByTime } : after,
          generated,
        };
      });
      const inTheWay = changes.flatMap(({ path: name, after }) => (after?.kind === "folder" ? [] : this.#inside(name)));
      return this.#apply(combined([...inTheWay, ...changes]), { take: "all", force: true }, []);
    });
  }

  /** The removal of all that a folder holds. */
  #inside(name: string): Change[] {
    const folder = path.resolve(this.#root, name);
    const names = isRealFolder(folder) ? namesIn(folder).map((child) => path.join(name, child)) : [];
    return names.flatMap((child) => [{ path: child }, ...this.#inside(child)]);
  }

  #inOneStep(legs: Leg[]): Change[] {
    return combined(
      legs.flatMap((leg) => leg.changes),
      (first, next) => next.doubt !== "other" && isSame(first.after, next.before, this.#blobs),
    );
  }

  async #apply(changes: Change[], choices: Choices, ids: string[]): Promise<Restoration> {
    const plan = await planMove(this.#root, changes, this.#blobs, choices);
    const { restored, kept, failed, receipt } = await restoreWithReceipt(this.#store, this.#root, plan.pending, ids);
    const unsaved = [...failed, ...plan.blocked];
    const grown = namesOf(restored.filter((change) => plan.grown.has(change.after))).join(", ");
    return {
      restored: namesOf(restored),
      kept: namesOf([...plan.kept, ...kept].sort(byPath)),
      unsaved,
      ...(receipt && { receipt }),
      ...(grown && {
        notes: [`${grown} came back as last written, through a hard link or by a program that had it open.`],
      }),
      ...((unsaved.length > 0 || choices.hasGap) && !choices.force && { isIncomplete: true }),
    };
  }

  /** Resolves to what the user must be told about git. */
  async #followGit(legs: Leg[], mayMove = false): Promise<string[]> {
    const notes: string[] = [];
    for (const leg of legs) for (const move of leg.git ?? []) notes.push(await this.#followMove(move, leg, mayMove));
    const [recorded, current] = [legs[0]?.branch, headOf(worktreeAround(this.#root) ?? this.#root)?.branch];
    if (notes.length > 0 || !recorded || recorded === current) return notes;
    return [`That prompt ran on the branch ${recorded}, but ${current ?? "a detached HEAD"} is checked out now.`];
  }

  async #followMove(move: GitMove, { id, isBack }: Leg, mayMove: boolean): Promise<string> {
    const summary = describeMove(move, this.#root);
    const [here, there] = isBack ? (["to", "from"] as const) : (["from", "to"] as const);
    if (move.changes.length === 0 || standsAt(move, there)) return summary;
    const mismatch = "Git stays as it is, so it shows these files as changes on the current branch.";
    if (!standsAt(move, here)) return `${summary} Someone has moved git since. ${mismatch}`;
    if (lacksCommit(move, there)) return `${summary} Git has since collected the commit to go to. ${mismatch}`;
    if (!mayMove && !move.goesWithFiles)
      return `${summary} ${mismatch}${isBack ? " belay undo --git puts it back too." : ""}`;
    const changes = isBack ? move.changes.map(reversed) : this.#withReplaced(id, move.changes);
    const { unsaved, kept } = await this.#apply(changes, { take: "all" }, isBack ? [id] : []);
    const [problem] = unsaved;
    if (problem) throw new UserError(`Git could not be moved: ${problem.path} ${problem.reason}.`, ExitStatus.failed);
    if (kept.length > 0) return `${summary} Git moved only in part, because a newer branch is in the way.`;
    return `${summary} Git is as it was ${isBack ? "before" : "after"} it.`;
  }

  async #legsOf({ back = [], forward = [] }: Route, seals: boolean, skipsMissing = false): Promise<Leg[]> {
    const legs: Leg[] = [];
    for (const id of [...back, ...forward]) {
      const set = await this.#checkpoints.read(id, seals).catch((error: unknown) => {
        if (!skipsMissing || !(error instanceof MissingBlob)) throw error;
        return { changes: [], unsaved: [{ path: ".", reason: "the checkpoint is not stored" }] };
      });
      const isBack = back.includes(id);
      const changes = isBack
        ? set.changes.map(reversed)
        : this.#withReplaced(id, set.changes).map((one) => ({ ...one, doubt: undefined }));
      legs.push({ ...set, id, isBack, changes });
    }
    return legs;
  }

  /** Adds the content and traits that a checkpoint did not copy, from the undo that last replaced it. */
  #withReplaced(id: string, changes: Change[]): Change[] {
    const replaced = new Map(
      (this.#store.read(id, "receipts") ?? []).flatMap((one) => [...statesIn(this.#store, one)]),
    );
    return changes
      .filter((change) => !change.isOneWay)
      .map((change) => {
        const { after } = change;
        const state = replaced.get(path.resolve(this.#root, change.path));
        const lacksContent = after?.kind === "unsaved" || (after?.kind === "file" && !after.content);
        if (lacksContent && state?.kind === "file") return { ...change, after: { ...state, isKnownByTime: true } };
        return after && after.kind === state?.kind ? { ...change, after: { ...after, traits: state.traits } } : change;
      });
  }
}
