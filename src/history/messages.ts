import type { InputContent, Message, UserMessage } from "../ai/messages.ts";
import { blocksOf } from "../ai/messages.ts";

/** A command that the user ran with `!`. */
export interface BashExecutionMessage {
  role: "bashExecution";
  command: string;
  output: string;
  exitCode: number | undefined;
  cancelled: boolean;
  truncated: boolean;
  fullOutputPath?: string;
  /** Run with `!!`: the model never sees it. */
  excludeFromContext?: boolean;
  timestamp: number;
}

export interface CustomMessage<Details = unknown> {
  role: "custom";
  customType: string;
  content: string | InputContent[];
  display: boolean;
  details?: Details;
  timestamp: number;
}

export interface BranchSummaryMessage {
  role: "branchSummary";
  summary: string;
  fromId: string | null;
  timestamp: number;
}

export interface CompactionSummaryMessage {
  role: "compactionSummary";
  summary: string;
  tokensBefore: number;
  timestamp: number;
}

export type SessionMessage =
  Message | BashExecutionMessage | CustomMessage | BranchSummaryMessage | CompactionSummaryMessage;

/** Wires and estimates cache by identity, so a message converts to the same object every time. */
const converted = new WeakMap<SessionMessage, UserMessage>();

/** The messages as a model takes them. Those that it must not see, and unknown roles, are left out. */
export function convertToLlm(messages: readonly SessionMessage[]): Message[] {
  return messages.map(toLlmMessage).filter((message) => message !== undefined);
}

export function toLlmMessage(message: SessionMessage): Message | undefined {
  switch (message.role) {
    case "user":
    case "assistant":
    case "toolResult":
      return message;
    case "custom":
      return asUser(message, () => message.content);
    case "bashExecution":
      return message.excludeFromContext ? undefined : asUser(message, () => describeCommand(message));
    case "branchSummary":
      return asUser(message, () => framed("Another approach was tried from here and then left.", message.summary));
    case "compactionSummary":
      return asUser(message, () =>
        framed("The earlier part of this conversation no longer fits. Carry on from this record.", message.summary),
      );
    default:
      return undefined;
  }
}

function asUser(source: SessionMessage, contentOf: () => UserMessage["content"]): UserMessage {
  let message = converted.get(source);
  if (!message) {
    message = {
      role: "user",
      content: blocksOf({ content: contentOf() }),
      timestamp: source.timestamp,
    };
    converted.set(source, message);
  }
  return message;
}

function framed(lead: string, summary: string): string {
  return `${lead}\n\n<summary>\n${summary}\n</summary>`;
}

function describeCommand(run: BashExecutionMessage): string {
  const lines = ["I ran this command myself:", `$ ${run.command}`, run.output.trimEnd() || "[no output]"];
  if (run.cancelled) lines.push("[cancelled]");
  else if (run.exitCode) lines.push(`[exit ${run.exitCode}]`);
  if (run.truncated) lines.push(run.fullOutputPath ? `[cut; all of it is in ${run.fullOutputPath}]` : "[cut]");
  return lines.join("\n");
}
