// Moving to another entry of the same conversation.
import { UserError } from "../../base/errors.ts";
import { prepareBranchSummary } from "../../history/compaction/plan.ts";
import type { BranchSummaryResult } from "../../history/compaction/summarize.ts";
import type { BranchSummaryEntry, SessionEntry } from "../../history/entries.ts";
import type { SessionManager } from "../../history/session-manager.ts";
import type { CommandOf } from "../../protocol/commands.ts";
import type { ResultOf } from "../../protocol/results.ts";
import type { SessionParts } from "../parts.ts";
import { typedText } from "../run/input.ts";
import { Timeline } from "../undo/timeline.ts";

export const DONE = { cancelled: false } as const;
export const CANCELLED = { cancelled: true } as const;

/** Choosing a prompt goes to just before it, so that it can be changed and sent again. */
export function navigateTree(
  session: SessionParts,
  { targetId, summarize = false, restoreFiles, ...asked }: CommandOf<"navigate_tree">,
): Promise<ResultOf<"navigate_tree">> {
  return moveInTree(session, summarize ? "branch_summary" : "turn", async (timeline, signal) => {
    const { history } = session.conversation;
    const target = entryOf(history, targetId);
    const editorText = promptTextOf(target);
    const leafId = editorText === undefined ? target.id : target.parentId;
    const left = prepareBranchSummary(history, leafId);
    const preparation = { ...left, ...asked, targetId, userWantsSummary: summarize };
    const decision = await session.extensions.hooks.events.decide({ type: "session_before_tree", preparation, signal });
    if (decision?.cancel) return CANCELLED;

    const { customInstructions, replaceInstructions, label } = { ...asked, ...decision };
    const write = async (): Promise<BranchSummaryResult> =>
      (await import("../run/summaries.ts")).summarizeLeftBranch(
        session,
        left,
        { customInstructions, replaceInstructions },
        signal,
      );
    const made = summarize && left.messages.length > 0 ? (decision?.summary ?? (await write())) : undefined;
    const files = restoreFiles ? await timeline.restoreFiles(leafId) : undefined;

    const fromHook = made === decision?.summary;
    const summaryId = made && history.branchWithSummary(leafId, made.summary, made.details, fromHook, made.usage);
    if (!summaryId) timeline.moveLeaf(leafId);
    if (label) history.appendLabelChange(summaryId ?? target.id, label);
    return { ...DONE, editorText, files };
  });
}

export function moveInTree<Result>(
  session: SessionParts,
  phase: "turn" | "branch_summary",
  move: (timeline: Timeline, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  return session.exclusively(phase, async (signal) => {
    const { conversation, project, harness, extensions } = session;
    const { history } = conversation;
    await conversation.undo.leaveJobs();
    const oldLeafId = history.getLeafId();
    const result = await move(new Timeline(history, project.config.agentDir), signal);
    if (result === CANCELLED) return result;
    const summaryEntry = summaryAtLeaf(history);
    // What the model saw of the files belongs to the branch that was left.
    conversation.seen.clear();
    session.runner.letRest();
    conversation.inbox.logAgain();
    harness.toolbox.record();
    conversation.transcript.announceContext("branch");
    const moved = { oldLeafId, newLeafId: history.getLeafId(), summaryEntry, fromExtension: summaryEntry?.fromHook };
    await extensions.hooks.events.emit({ type: "session_tree", ...moved });
    await extensions.catchUp();
    return result;
  });
}

function summaryAtLeaf(history: SessionManager): BranchSummaryEntry | undefined {
  for (const entry of history.recentBranch()) {
    if (entry.type !== "label") return entry.type === "branch_summary" ? entry : undefined;
  }
  return undefined;
}

export function entryOf(history: SessionManager, id: string): SessionEntry {
  const entry = history.getEntry(id);
  if (!entry) throw new UserError(`This session has no entry with the id "${id}".`);
  return entry;
}

export function promptTextOf(entry: SessionEntry): string | undefined {
  return entry.type === "message" && entry.message.role === "user" ? typedText(entry.message) : undefined;
}
