// Leaving the current place: for another entry of the tree, or for another session.
import fs from "node:fs";
import { textOf } from "../ai/messages.ts";
import { UserError } from "../base/errors.ts";
import { resolveUserPath } from "../config/folders.ts";
import { prepareBranchSummary } from "../history/compaction/plan.ts";
import type { SessionEntry } from "../history/entries.ts";
import { importSession, SessionManager } from "../history/session-manager.ts";
import type { CommandOf } from "../protocol/commands.ts";
import type { ResultOf } from "../protocol/results.ts";
import type { AgentSession } from "./agent-session.ts";
import { typedText } from "./inbox.ts";
import { openStored, sessionDirOf } from "./storage.ts";
import { Timeline } from "./timeline.ts";

const DONE = { cancelled: false } as const;

export async function newSession(session: AgentSession, parentSession?: string): Promise<ResultOf<"new_session">> {
  const { cwd } = session.config;
  const { history } = session;
  await session.replaceHistory(() =>
    history.isPersisted()
      ? SessionManager.create(cwd, history.getSessionDir(), { parentSession })
      : SessionManager.inMemory(cwd),
  );
  return DONE;
}

export async function switchSession(session: AgentSession, sessionPath: string): Promise<ResultOf<"switch_session">> {
  const file = resolveUserPath(session.config.cwd, sessionPath);
  if (!fs.existsSync(file)) throw new UserError(`There is no session at ${file}. List them with belay sessions.`);
  if (file !== session.history.getSessionFile())
    await session.replaceHistory(() => openStored(file, session.config, session.options));
  return DONE;
}

export async function importFile(session: AgentSession, path: string): Promise<ResultOf<"import_session">> {
  const { config, options } = session;
  await session.replaceHistory(() =>
    importSession(resolveUserPath(config.cwd, path), config.cwd, sessionDirOf(config, options)),
  );
  return DONE;
}

export async function fork(
  session: AgentSession,
  entryId: string,
  position: "before" | "at",
): Promise<ResultOf<"fork">> {
  const entry = entryOf(session, entryId);
  const text = promptTextOf(entry);
  if (position === "before" && text === undefined)
    throw new UserError(`Entry ${entryId} is not a user message. See get_fork_messages.`);
  await session.replaceHistory(() => session.history.forkBranch(position === "at" ? entry.id : entry.parentId));
  return { ...DONE, text };
}

export async function clone(session: AgentSession): Promise<ResultOf<"clone">> {
  await session.replaceHistory(() => session.history.forkBranch(session.history.getLeafId()));
  return DONE;
}

/** Choosing a prompt goes to just before it, so that it can be changed and sent again. */
export function navigateTree(
  session: AgentSession,
  command: CommandOf<"navigate_tree">,
): Promise<ResultOf<"navigate_tree">> {
  return moveInTree(session, command.summarize ? "branch_summary" : "turn", async (timeline, signal) => {
    const { history } = session;
    const target = entryOf(session, command.targetId);
    const editorText = promptTextOf(target);
    const leafId = editorText === undefined ? target.id : target.parentId;
    const left = prepareBranchSummary(history, leafId);
    const wantsSummary = command.summarize && left.messages.length > 0;
    const made = wantsSummary
      ? await (await import("./summaries.ts")).summarizeLeftBranch(session, left, command.customInstructions, signal)
      : undefined;
    const files = command.restoreFiles ? await timeline.restoreFiles(leafId) : undefined;

    const summaryId = made && history.branchWithSummary(leafId, made.summary, made.details, false, made.usage);
    if (!summaryId) timeline.moveLeaf(leafId);
    if (command.label) history.appendLabelChange(summaryId ?? target.id, command.label);
    return { ...DONE, editorText, files };
  });
}

export function moveInTree<Result>(
  session: AgentSession,
  phase: "turn" | "branch_summary",
  move: (timeline: Timeline, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  return session.exclusively(phase, async (signal) => {
    const result = await move(new Timeline(session.history, session.config.agentDir), signal);
    // What the model saw of the files belongs to the branch that was left.
    session.workbench.confined.seen.clear();
    session.announceContext("branch");
    return result;
  });
}

export function forkPoints({ history }: AgentSession): ResultOf<"get_fork_messages">["messages"] {
  return history
    .getBranch()
    .flatMap((entry) =>
      entry.type === "message" && entry.message.role === "user"
        ? [{ entryId: entry.id, text: textOf(entry.message.content) }]
        : [],
    );
}

function entryOf({ history }: AgentSession, id: string): SessionEntry {
  const entry = history.getEntry(id);
  if (!entry) throw new UserError(`This session has no entry with the id "${id}".`);
  return entry;
}

function promptTextOf(entry: SessionEntry): string | undefined {
  return entry.type === "message" && entry.message.role === "user" ? typedText(entry.message) : undefined;
}
