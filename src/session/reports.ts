// Answers to commands that only look.
import { textOf } from "../ai/messages.ts";
import { fullName } from "../ai/model.ts";
import { UserError } from "../base/errors.ts";
import { withStubs } from "../history/clearing/stubs.ts";
import { estimateAllTokens, estimateTokens } from "../history/compaction/estimate.ts";
import type { SessionMessage } from "../history/messages.ts";
import type { ResultOf } from "../protocol/results.ts";
import type { ContextUsage, SessionFacts } from "../protocol/state.ts";
import type { SessionParts } from "./parts.ts";

const MAX_LISTED_FILES = 500_000;

export function factsOf(session: SessionParts): SessionFacts {
  const { models, options, tasks } = session;
  const { history } = session.conversation;
  const { config, settings, workspaces, jobs } = session.project;
  const isOneShot = options.mode === "print" || options.mode === "json";
  return {
    sessionId: history.getSessionId(),
    sessionFile: history.getSessionFile() ?? null,
    // Finding the name can mean reading a whole long session, for a front end that never shows it.
    sessionName: (isOneShot ? options.name : history.getSessionName()) ?? null,
    cwd: workspaces.get("confined").cwd,
    phase: tasks.phase,
    runId: tasks.id ?? null,
    model: models.model ?? null,
    thinkingLevel: models.thinkingLevel,
    scopedModels: models.scope.map(({ model }) => fullName(model)),
    steeringMode: settings.steeringMode,
    followUpMode: settings.followUpMode,
    autoCompactionEnabled: settings.compaction.enabled,
    cost: history.totalCost() ?? session.spent,
    contextUsage: contextUsageOf(session) ?? null,
    sandbox: workspaces.mode,
    projectTrusted: config.trust === "trusted",
    backgroundAgents: session.conversation.backgroundChildren.size,
    callForms: session.harness.toolbox.forms,
    jobs: jobs.list().map(({ id, command, state, stoppedBy, exitCode = null, startedAt }) => {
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

export function contextUsageOf(session: SessionParts): ContextUsage | undefined {
  const contextWindow = session.models.model?.contextWindow;
  if (!contextWindow) return undefined;
  const tokens = session.harness.contextTokens();
  return { tokens, contextWindow, percent: (100 * tokens) / contextWindow };
}

export function stateOf(session: SessionParts): ResultOf<"get_state"> {
  const { models } = session;
  const { settings } = session.project;
  const { history, transcript, inbox } = session.conversation;
  return {
    model: models.model,
    thinkingLevel: models.thinkingLevel,
    isStreaming: session.runner.isRunning,
    isCompacting: session.tasks.phase === "compaction",
    steeringMode: settings.steeringMode,
    followUpMode: settings.followUpMode,
    sessionFile: history.getSessionFile(),
    sessionId: history.getSessionId(),
    sessionName: history.getSessionName(),
    autoCompactionEnabled: settings.compaction.enabled,
    messageCount: transcript.messages.length,
    pendingMessageCount: inbox.size,
  };
}

export function statsOf(session: SessionParts): ResultOf<"get_session_stats"> {
  const { history } = session.conversation;
  return {
    sessionFile: history.getSessionFile(),
    sessionId: history.getSessionId(),
    ...history.totals(),
    contextUsage: contextUsageOf(session),
  };
}

export function entriesSince({ conversation: { history } }: SessionParts, since?: string): ResultOf<"get_entries"> {
  const entries = history.getEntries();
  const start = since === undefined ? 0 : entries.findIndex((entry) => entry.id === since) + 1;
  if (since !== undefined && start === 0) throw new UserError(`This session has no entry with the id "${since}".`);
  return { entries: entries.slice(start), leafId: history.getLeafId() };
}

export function forkPoints({ conversation: { history } }: SessionParts): ResultOf<"get_fork_messages">["messages"] {
  return history
    .getBranch()
    .flatMap((entry) =>
      entry.type === "message" && entry.message.role === "user"
        ? [{ entryId: entry.id, text: textOf(entry.message.content) }]
        : [],
    );
}

export function lastAssistantText(messages: SessionMessage[]): string | undefined {
  const reply = messages.findLast((message) => message.role === "assistant" && textOf(message.content).trim() !== "");
  return reply?.role === "assistant" ? textOf(reply.content) : undefined;
}

export function contextPartsOf(session: SessionParts): ResultOf<"get_context_parts"> {
  const tokens = new Map([
    ["System prompt", session.harness.prompt.tokens],
    ["Tool definitions", session.harness.toolbox.tokens],
  ]);
  const { entries } = session.conversation.history.buildSessionProjection();
  const whole = session.conversation.transcript.messages;
  const sent = withStubs(entries);
  const freed = estimateAllTokens(whole) - estimateAllTokens(sent);
  for (const message of sent) {
    const name = partNameOf(message);
    tokens.set(name, (tokens.get(name) ?? 0) + estimateTokens(message));
  }
  return {
    contextWindow: session.models.required().contextWindow,
    parts: [...tokens].map(([name, count]) => ({ name, tokens: count })),
    cleared:
      freed > 0
        ? { parts: sent.filter((message, index) => message !== whole[index]).length, tokens: freed }
        : undefined,
  };
}

function partNameOf(message: SessionMessage): string {
  if (message.role === "toolResult") return `${message.toolName} results`;
  if (message.role === "assistant") return "Replies";
  return message.role.endsWith("Summary") ? "Summaries" : "Your messages";
}

export async function listFiles({ project }: SessionParts): Promise<ResultOf<"list_files">> {
  const { ripgrep } = await import("../tools/ripgrep.ts");
  const workspace = project.workspaces.get("user");
  const files: string[] = [];
  const onRecord = (file: string): boolean => files.push(file) < MAX_LISTED_FILES;
  await ripgrep(workspace, { args: ["--files"], cwd: workspace.cwd, separator: "\0", onRecord, signal: undefined });
  return { files };
}
