// Decides what a summary replaces. Nothing here asks a model.
import { toolCallsOf } from "../../ai/messages.ts";
import type { SessionEntry } from "../entries.ts";
import type { SessionMessage } from "../messages.ts";
import { contextEntriesOf, project } from "../projection.ts";
import type { ReadonlySessionManager } from "../session-view.ts";
import { detailsOf, type FileOperations, fileOperationsOf, requestsIn } from "./carried.ts";
import { estimateAllTokens, estimateContextTokens } from "./estimate.ts";
import type { CompactionSettings } from "./limits.ts";

export interface CompactionPreparation {
  /** Null when even the newest step is too large to keep. */
  firstKeptEntryId: string | null;
  /** Whole turns. */
  messagesToSummarize: SessionMessage[];
  /** The start of the turn that the cut falls in. */
  turnPrefixMessages: SessionMessage[];
  isSplitTurn: boolean;
  tokensBefore: number;
  /** An estimate of what stays. */
  keptTokens: number;
  previousSummary?: string;
  /** The part of `previousSummary` that a model wrote. */
  previousWritten?: string;
  /** The user's messages up to the cut, with those that earlier compactions carried. */
  requests: string[];
  fileOps: FileOperations;
  settings: CompactionSettings;
}

export interface BranchPreparation {
  targetId: string | null;
  oldLeafId: string | null;
  commonAncestorId: string | null;
  /** The branch being left, oldest first. */
  entriesToSummarize: SessionEntry[];
  messages: SessionMessage[];
  fileOps: FileOperations;
}

/** Takes scaled settings. Undefined if all that is not yet summarised fits in `keepRecentTokens`. */
export function prepareCompaction(
  history: ReadonlySessionManager,
  settings: CompactionSettings,
): CompactionPreparation | undefined {
  const { entries } = history.buildSessionProjection();
  const first = entries[0]?.sourceEntry;
  const previous = first?.type === "compaction" ? first : undefined;
  const visible = entries.slice(previous ? 1 : 0).filter((entry) => entry.messages.length > 0);
  const messages = visible.flatMap((entry) => entry.messages);
  const cut = Math.min(findCut(messages, settings), unansweredFrom(messages));
  if (cut === 0) return undefined;

  const dropped = messages.slice(0, cut);
  const isInsideTurn = messages[cut]?.role === "assistant";
  const turnStart = isInsideTurn ? dropped.findLastIndex((message) => message.role === "user") : -1;
  const carried = detailsOf(previous);
  const sources = visible.slice(0, cut).map((entry) => entry.sourceEntry);
  return {
    firstKeptEntryId: visible[cut]?.sourceEntry.id ?? null,
    messagesToSummarize: turnStart < 0 ? dropped : dropped.slice(0, turnStart),
    turnPrefixMessages: turnStart < 0 ? [] : dropped.slice(turnStart),
    isSplitTurn: turnStart >= 0,
    tokensBefore: estimateContextTokens(history),
    keptTokens: estimateAllTokens(messages.slice(cut)),
    previousSummary: previous?.summary,
    previousWritten: previous?.summary.slice(0, carried.writtenLength),
    requests: [...carried.requests, ...requestsIn(dropped)],
    fileOps: fileOperationsOf(previous ? [previous, ...sources] : sources, dropped),
    settings,
  };
}

/** What is left behind when the leaf moves to `targetId`. `messages` is empty if there is nothing to summarise. */
export function prepareBranchSummary(history: ReadonlySessionManager, targetId: string | null): BranchPreparation {
  const isLive = history.buildContextEntries().some((entry) => entry.id === targetId);
  // A live target is an ancestor of the leaf, so the rest of the tree can stay on disk.
  const shared = new Set(targetId === null || isLive ? [targetId] : history.getBranch(targetId).map(({ id }) => id));
  const left: SessionEntry[] = [];
  let commonAncestorId: string | null = null;
  for (const entry of history.recentBranch()) {
    if (shared.has(entry.id)) {
      commonAncestorId = entry.id;
      break;
    }
    left.push(entry);
  }
  left.reverse();
  const keepsFromShared = (entry: SessionEntry): boolean =>
    entry.type === "compaction" && !left.some(({ id }) => id === entry.firstKeptEntryId);
  const seen = contextEntriesOf(left.filter((entry) => !keepsFromShared(entry)));
  const messages = project(seen).flatMap((entry) => entry.messages);
  const fileOps = fileOperationsOf(seen, messages);
  return { targetId, oldLeafId: history.getLeafId(), commonAncestorId, entriesToSummarize: left, messages, fileOps };
}

/** A prompt that has had no reply is never summarised: an answer to its summary would pass for an answer to it. */
function unansweredFrom(messages: readonly SessionMessage[]): number {
  const answered = messages.findLastIndex(
    (message) => message.role === "assistant" && !["error", "aborted"].includes(message.stopReason),
  );
  const prompt = messages.findLastIndex((message) => message.role === "user");
  return prompt > answered ? prompt : messages.length;
}

/** The index of the first message to keep. */
function findCut(messages: readonly SessionMessage[], settings: CompactionSettings): number {
  const { keepRecentTokens, maxKeptTokens = Infinity } = settings;
  let cut = messages.length;
  let kept = 0;
  for (const start of stepStarts(messages)) {
    const step = messages.slice(start, cut);
    kept += estimateAllTokens(step);
    if (kept <= keepRecentTokens) cut = start;
    else if (cut < messages.length) break;
    else {
      // The model has yet to act on the newest step, so that stays unless it alone is the trouble.
      const isTheTrouble = start === 0 || kept > maxKeptTokens;
      return isTheTrouble ? cut : start;
    }
  }
  return cut;
}

/** Where a cut may fall, newest first: anywhere but between a call and its result. */
function* stepStarts(messages: readonly SessionMessage[]): Generator<number> {
  const calledAt = new Map<string, number>();
  const needs = messages.map((message, index) => {
    for (const call of message.role === "assistant" ? toolCallsOf(message) : []) calledAt.set(call.id, index);
    return message.role === "toolResult" ? (calledAt.get(message.toolCallId) ?? index - 1) : index;
  });
  let earliestNeeded = Infinity;
  for (let index = messages.length - 1; index >= 0; index--) {
    earliestNeeded = Math.min(earliestNeeded, needs[index] ?? index);
    if (earliestNeeded >= index || index === 0) yield index;
  }
}
