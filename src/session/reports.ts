// Answers to commands that only look.
import fs from "node:fs";
import { textOf } from "../ai/messages.ts";
import { fullName } from "../ai/model.ts";
import { UserError } from "../base/errors.ts";
import { stateDirOf } from "../config/folders.ts";
import { estimateTextTokens, estimateTokens } from "../history/compaction/estimate.ts";
import { readerOf, readLines, withFile } from "../history/lines.ts";
import type { SessionMessage } from "../history/messages.ts";
import { parseEntry } from "../history/parse.ts";
import type { CommandOf } from "../protocol/commands.ts";
import type { ResultOf, StoredSession } from "../protocol/results.ts";
import type { ContextUsage, SessionFacts } from "../protocol/state.ts";
import type { AgentSession } from "./agent-session.ts";
import { sessionsRootOf } from "./storage.ts";

const MAX_LISTED_FILES = 500_000;
/** How much of a stored session's end is read, and how much of each message is given. */
const ENDING = { bytes: 64 * 1024, length: 1000 };

export function factsOf(session: AgentSession): SessionFacts {
  const { history, settings, models, workbench, options } = session;
  const isOneShot = options.mode === "print" || options.mode === "json";
  return {
    sessionId: history.getSessionId(),
    sessionFile: history.getSessionFile() ?? null,
    // Finding the name can mean reading a whole long session, for a front end that never shows it.
    sessionName: (isOneShot ? options.name : history.getSessionName()) ?? null,
    cwd: workbench.confined.workspace.cwd,
    phase: session.work.phase,
    model: models.model ?? null,
    thinkingLevel: models.thinkingLevel,
    scopedModels: models.scope.map(({ model }) => fullName(model)),
    steeringMode: settings.steeringMode,
    followUpMode: settings.followUpMode,
    autoCompactionEnabled: settings.compaction.enabled,
    cost: history.totalCost() ?? session.spent,
    contextUsage: contextUsageOf(session) ?? null,
    sandbox: workbench.site.mode,
    projectTrusted: session.config.trust === "trusted",
    jobs: workbench.jobs.list().map(({ id, command, state, stoppedBy, exitCode = null, startedAt }) => {
      return {
        id: String(id),
        command,
        status: state === "running" ? state : stoppedBy ? "stopped" : "exited",
        exitCode,
        startedAt,
      };
    }),
  };
}

export function contextUsageOf(session: AgentSession): ContextUsage | undefined {
  const contextWindow = session.models.model?.contextWindow;
  if (!contextWindow) return undefined;
  const tokens = session.contextTokens();
  return { tokens, contextWindow, percent: (100 * tokens) / contextWindow };
}

export function stateOf(session: AgentSession): ResultOf<"get_state"> {
  const {
    model,
    thinkingLevel,
    steeringMode,
    followUpMode,
    sessionFile,
    sessionId,
    sessionName,
    autoCompactionEnabled,
    phase,
  } = factsOf(session);
  return {
    model: model ?? undefined,
    thinkingLevel,
    isStreaming: session.runner.isRunning,
    isCompacting: phase === "compaction",
    steeringMode,
    followUpMode,
    sessionFile: sessionFile ?? undefined,
    sessionId,
    sessionName: sessionName ?? undefined,
    autoCompactionEnabled,
    messageCount: session.messages.length,
    pendingMessageCount: session.inbox.size,
  };
}

export function statsOf(session: AgentSession): ResultOf<"get_session_stats"> {
  const { history } = session;
  return {
    sessionFile: history.getSessionFile(),
    sessionId: history.getSessionId(),
    ...history.totals(),
    contextUsage: contextUsageOf(session),
  };
}

export function entriesSince({ history }: AgentSession, since?: string): ResultOf<"get_entries"> {
  const entries = history.getEntries();
  const start = since === undefined ? 0 : entries.findIndex((entry) => entry.id === since) + 1;
  if (since !== undefined && start === 0) throw new UserError(`This session has no entry with the id "${since}".`);
  return { entries: entries.slice(start), leafId: history.getLeafId() };
}

export function lastAssistantText(messages: SessionMessage[]): string | undefined {
  const reply = messages.findLast((message) => message.role === "assistant" && textOf(message.content).trim() !== "");
  return reply?.role === "assistant" ? textOf(reply.content) : undefined;
}

export function contextPartsOf(session: AgentSession): ResultOf<"get_context_parts"> {
  const tokens = new Map([
    ["System prompt", estimateTextTokens(session.systemPrompt)],
    ["Tool definitions", session.toolbox.tokens],
  ]);
  for (const message of session.messages) {
    const name = partNameOf(message);
    tokens.set(name, (tokens.get(name) ?? 0) + estimateTokens(message));
  }
  return {
    contextWindow: session.models.required().contextWindow,
    parts: [...tokens].map(([name, count]) => ({ name, tokens: count })),
  };
}

function partNameOf(message: SessionMessage): string {
  if (message.role === "toolResult") return `${message.toolName} results`;
  if (message.role === "assistant") return "Replies";
  return message.role.endsWith("Summary") ? "Summaries" : "Your messages";
}

export async function listSessions(
  { config, options }: AgentSession,
  { words, all, limit = 100 }: CommandOf<"list_sessions">,
): Promise<ResultOf<"list_sessions">> {
  const { searchSessions } = await import("../history/search/search.ts");
  const folders = { sessionsRoot: sessionsRootOf(config, options), stateDir: stateDirOf(config.agentDir) };
  const found = await searchSessions({ ...folders, words, limit, cwd: all ? undefined : config.cwd });
  return { sessions: found.map((each) => ({ ...each, ...endingOf(each.path), modified: Date.parse(each.modified) })) };
}

/** As far as the end of the file tells it, so that the cost does not grow with the session. */
function endingOf(file: string): Pick<StoredSession, "lastPrompt" | "lastReply"> {
  let lastReply: string | undefined;
  for (const line of lastLinesOf(file).reverse()) {
    const entry = parseEntry(line);
    if (entry?.type !== "message") continue;
    const { message } = entry;
    const start = (text: string): string => text.trim().slice(0, ENDING.length).toWellFormed();
    if (message.role === "user") return { lastPrompt: start(textOf(message.content)), lastReply };
    if (message.role !== "assistant") continue;
    lastReply ||= start((message.stopReason === "error" && message.errorMessage) || textOf(message.content));
  }
  return { lastReply };
}

function lastLinesOf(file: string): string[] {
  try {
    return withFile(file, (descriptor) => {
      const { size } = fs.fstatSync(descriptor);
      const lines = readLines(readerOf(descriptor), Math.max(0, size - ENDING.bytes), size);
      return Array.from(lines, ({ bytes }) => bytes.toString());
    });
  } catch {
    return [];
  }
}

export async function listFiles({ workbench }: AgentSession): Promise<ResultOf<"list_files">> {
  const { ripgrep } = await import("../tools/ripgrep.ts");
  const { workspace } = workbench.user;
  const files: string[] = [];
  const onRecord = (file: string): boolean => files.push(file) < MAX_LISTED_FILES;
  await ripgrep(workspace, { args: ["--files"], cwd: workspace.cwd, separator: "\0", onRecord, signal: undefined });
  return { files };
}
