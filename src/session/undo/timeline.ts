import { ExitStatus, UserError } from "../../base/errors.ts";
import { ellipsized, plural, singleSpaced } from "../../base/format.ts";
import { fieldsOf } from "../../base/schema.ts";
import type { Rewinder } from "../../checkpoints/rewinder.ts";
import type { CustomEntry, SessionEntry } from "../../history/entries.ts";
import type { SessionManager } from "../../history/session-manager.ts";
import {
  afterwordsOf,
  CHANGES_ENTRY,
  type Diff,
  type Restoration,
  type UndoChoices,
  type UndoStep,
} from "../../protocol/changes.ts";
import type { ResultOf } from "../../protocol/results.ts";
import { MOVE_ENTRY } from "../branch-state.ts";
import { typedText } from "../run/input.ts";
import {
  CHECKPOINT_ENTRY,
  type ChangesData,
  type CheckpointData,
  isEmpty,
  openCheckpoints,
  together,
} from "./recorder.ts";

/** What a `MOVE_ENTRY` holds. An undo notes the leaf that it left, for redo. */
interface MoveData {
  undoneFrom?: string;
  /** The undo put git back too. */
  git?: boolean;
}

/** Follows an undo whose git was put back afterwards. */
const GIT_ENTRY = "belay.git";

function isCustom<Data>(entry: SessionEntry, customType: string): entry is CustomEntry<Data> & { data: Data } {
  return entry.type === "custom" && entry.customType === customType && Boolean(entry.data);
}

/** The last word on each checkpoint among some entries. */
function changesOn(path: SessionEntry[]): ChangesData[] {
  const all = path.flatMap((entry) => (isCustom<ChangesData>(entry, CHANGES_ENTRY) ? entry.data : []));
  return [...new Map(all.map((data) => [data.id, data])).values()];
}

/** The checkpoints on a path that hold a change, or may do so because their run was killed. Oldest first. */
function checkpointsOn(path: SessionEntry[]): (CheckpointData & { time: number })[] {
  const empty = new Set(changesOn(path).flatMap((data) => (isEmpty(data) && !data.failure ? data.id : [])));
  return path.flatMap((entry) =>
    isCustom<CheckpointData>(entry, CHECKPOINT_ENTRY) && !empty.has(entry.data.id)
      ? [{ ...entry.data, time: Date.parse(entry.timestamp) }]
      : [],
  );
}

/** The whole path if `id` is not on it. */
function entriesAfter(path: SessionEntry[], id: string | null | undefined): SessionEntry[] {
  return path.slice(path.findIndex((entry) => entry.id === id) + 1);
}

const idsOn = (path: SessionEntry[]): string[] => checkpointsOn(path).map(({ id }) => id);

interface Step extends UndoStep {
  /** The leaf before the prompt. */
  before: string | null;
  /** Its checkpoints, oldest first. */
  ids: string[];
  /** How many prompts follow it that have none. */
  laterPrompts: number;
  isTyped: boolean;
  failure?: string;
}

/** The last prompt on a path that changed files. */
function lastStepOn(path: SessionEntry[]): Step | undefined {
  const last = checkpointsOn(path).at(-1);
  if (!last) return undefined;
  const entries = entriesAfter(path, last.before);
  const promptsIn = (part: SessionEntry[]): string[] =>
    part.flatMap((entry) =>
      entry.type === "message" && entry.message.role === "user" ? [typedText(entry.message)] : [],
    );
  const all = changesOn(entries);
  // A job may add an entry long after the prompt's end, and a prompt that was killed has only its first.
  const [began = 0, ending = began] = entries.flatMap((entry, at) =>
    entry.type === "custom" && fieldsOf(entry.data).id === last.id ? at : [],
  );
  const { files, generated } = together(all);
  return {
    promptId: last.id,
    prompt: last.label ?? promptsIn(entries)[0] ?? "",
    files,
    generated,
    isTyped: last.label === undefined,
    before: last.before,
    ids: idsOn(entries),
    laterPrompts: promptsIn(entries.slice(ending)).length,
    failure: all.find(({ failure }) => failure)?.failure,
  };
}

function requireSeen(step: Step | undefined, promptId: string | undefined): void {
  if (promptId === undefined || promptId === step?.promptId) return;
  throw new UserError("The session has moved on from that prompt, so nothing was changed.", ExitStatus.failed);
}

/** Moves a session's files and conversation together. It needs no model, so `belay undo` uses it too. */
export class Timeline {
  private readonly history: SessionManager;
  private readonly agentDir: string;

  constructor(history: SessionManager, agentDir: string) {
    this.history = history;
    this.agentDir = agentDir;
  }

  /** When the prompt that an undo would take back first wrote. */
  get changedAt(): number | undefined {
    return checkpointsOn(this.history.getBranch()).at(-1)?.time;
  }

  /** When the undo that a redo would take back was made. */
  get undoneAt(): number | undefined {
    const undo = this.lastUndo();
    return undo && Date.parse(undo.timestamp);
  }

  /** What each prompt on the branch changed, oldest first. */
  list(): ChangesData[] {
    return changesOn(this.history.getBranch()).filter((data) => !isEmpty(data));
  }

  async preview(): Promise<ResultOf<"preview_undo">> {
    const shown = async (step: Step | undefined): Promise<UndoStep | null> => {
      if (!step) return null;
      const { promptId, prompt, files, generated, ids } = step;
      return { promptId, prompt, files, generated, ...(await (await this.rewinder()).outlook(ids.toReversed())) };
    };
    return { undo: await shown(lastStepOn(this.history.getBranch())), redo: await shown(this.undoneStep()) };
  }

  /**
   * `promptId` is the prompt that the user was shown. If that has just been undone, `git` and `take` amend that undo.
   * The conversation moves only once the files have.
   */
  async undo(promptId?: string, choices: UndoChoices = {}): Promise<ResultOf<"undo">> {
    const undone = choices.git || choices.take?.length ? this.undoneStep() : undefined;
    if (undone && undone.promptId === promptId) {
      const git = choices.git && !this.hasAskedForGit();
      const files = await (await this.rewinder()).amend(undone.ids.toReversed(), { ...choices, git });
      if (git && files.notes) this.history.appendCustomEntry(GIT_ENTRY, {});
      return { files };
    }
    const step = lastStepOn(this.history.getBranch());
    requireSeen(step, promptId);
    const undoneFrom = this.history.getLeafId();
    if (!step || !undoneFrom)
      throw new UserError("There is nothing to undo: no prompt on this branch changed a file.", ExitStatus.failed);
    if (step.failure && !choices.force) {
      throw new UserError(
        `The prompt "${ellipsized(singleSpaced(step.prompt), 60)}" was not fully saved (${step.failure}), so no file was ` +
          "changed. belay undo --force restores what it can and passes over the rest.",
        ExitStatus.failed,
      );
    }
    const files = await (await this.rewinder()).move({ back: step.ids.toReversed() }, choices);
    if (files.isIncomplete) return { files };
    this.moveLeaf(step.before, { undoneFrom, git: choices.git });
    const passed = `The conversation also went back over ${plural(step.laterPrompts, "later prompt")} with no recorded change.`;
    if (step.laterPrompts > 0) files.notes = [...(files.notes ?? []), passed];
    return { files, editorText: (step.isTyped && step.prompt) || undefined };
  }

  async redo(promptId?: string, { force }: UndoChoices = {}): Promise<ResultOf<"redo">> {
    requireSeen(this.undoneStep(), promptId);
    const undo = this.lastUndo();
    const target = undo?.data?.undoneFrom;
    if (!undo || !target)
      throw new UserError("There is nothing to redo: the conversation has no undo at its end.", ExitStatus.failed);
    const files = await this.moveFiles(target, { git: this.hasAskedForGit(), force });
    if (!files.isIncomplete) this.moveLeaf(target);
    return { files };
  }

  async diff(scope: "last" | "session", isFull = false): Promise<Diff> {
    const branch = this.history.getBranch();
    const ids = scope === "last" ? (lastStepOn(branch)?.ids ?? []) : idsOn(branch);
    return ids.length === 0 ? { files: [] } : (await this.rewinder()).diff(ids, isFull);
  }

  /** For a move in the tree, which must not happen unless the files follow. */
  async restoreFiles(targetId: string | null): Promise<Restoration> {
    const files = await this.moveFiles(targetId, {});
    if (!files.isIncomplete) return files;
    const causes = files.unsaved.map(({ path, reason }) => `${path} (${reason})`).join(", ");
    throw new UserError(
      [`Some files could not follow: ${causes}.`, ...afterwordsOf(files)].join(" "),
      ExitStatus.failed,
    );
  }

  moveLeaf(targetId: string | null, data: MoveData = {}): void {
    if (targetId === null) this.history.resetLeaf();
    else this.history.branch(targetId);
    this.history.appendCustomEntry(MOVE_ENTRY, data);
  }

  /** Takes back what only the current branch did, then does again what only the target's branch did. */
  private async moveFiles(targetId: string | null, choices: UndoChoices): Promise<Restoration> {
    const here = idsOn(this.history.getBranch());
    const there = targetId === null ? [] : idsOn(this.history.getBranch(targetId));
    const [back, forward] = [here.filter((id) => !there.includes(id)), there.filter((id) => !here.includes(id))];
    return (await this.rewinder()).move({ back: back.reverse(), forward }, choices);
  }

  private async rewinder(): Promise<Rewinder> {
    const { Rewinder } = await import("../../checkpoints/rewinder.ts");
    return new Rewinder(await openCheckpoints(this.history, this.agentDir));
  }

  private hasAskedForGit(): boolean {
    const undo = this.lastUndo();
    return undo?.data?.git || entriesAfter(this.history.getBranch(), undo?.id).some((one) => isCustom(one, GIT_ENTRY));
  }

  private undoneStep(): Step | undefined {
    const target = this.lastUndo()?.data?.undoneFrom;
    return target ? lastStepOn(this.history.getBranch(target)) : undefined;
  }

  /** Undefined if the conversation has gone on since. */
  private lastUndo(): CustomEntry<MoveData> | undefined {
    for (const entry of this.history.recentBranch()) {
      if (entry.type === "message") break;
      if (isCustom<MoveData>(entry, MOVE_ENTRY) && entry.data.undoneFrom) return entry;
    }
    return undefined;
  }
}
