import { type ImageContent, type ToolCall, type ToolResultMessage, textOf } from "../../ai/messages.ts";
import { plural, stringOf } from "../../base/format.ts";
import { fieldsOf } from "../../base/schema.ts";
import type { BashExecutionMessage, SessionMessage } from "../../history/messages.ts";
import { excerpt } from "./format.ts";

/** What there is to show of a tool call, in any format. */
export interface ToolView {
  name: string;
  subject: string;
  status: "done" | "failed" | "unanswered";
  /** A few words on how it went. */
  outcome: string;
  /** The language "diff" marks a change to a file; none marks plain output. */
  parts: { text: string; language?: string }[];
  images: ImageContent[];
}

const SUBJECT_KEYS = ["command", "pattern", "path", "url", "query"];
const SUBJECT_LENGTH = 100;

/** Either side may be missing: a call that was cut off, or a result whose call is on another branch. */
export function viewOfTool(call: ToolCall | undefined, result: ToolResultMessage | undefined): ToolView {
  const name = call?.name ?? stringOf(result?.toolName);
  const input = call?.arguments ?? {};
  const details = fieldsOf(result?.details);
  const output = result ? textOf(result.content) : "";
  const subjectKey = SUBJECT_KEYS.find((key) => stringOf(input[key]));
  const subject = stringOf(subjectKey && input[subjectKey]);
  const fileLanguage = stringOf(input.path).split(/[./]/).at(-1);
  const diff = stringOf(details.patch).replace(/^[\s\S]*?^(?=@@)/m, "") || stringOf(details.diff);

  const parts: ToolView["parts"] = [];
  if (diff && !result?.isError) {
    parts.push({ text: diff, language: "diff" });
  } else if (name === "write" && stringOf(input.content)) {
    parts.push({ text: stringOf(input.content), language: fileLanguage });
  } else if (Object.keys(input).some((key) => key !== subjectKey && key !== "timeout")) {
    parts.push({ text: JSON.stringify(input, undefined, 2), language: "json" });
  } else if (excerpt(subject, SUBJECT_LENGTH) !== subject) {
    parts.push({ text: subject, language: subjectKey === "command" ? "bash" : undefined });
  }
  if (output.trim())
    parts.push({ text: output, language: name === "read" && !result?.isError ? fileLanguage : undefined });

  return {
    name,
    subject: excerpt(subject, SUBJECT_LENGTH),
    status: !result ? "unanswered" : result.isError ? "failed" : "done",
    outcome: result ? outcomeOf(result, details.exitCode, diff, output) : "no result",
    parts,
    images: result?.content.filter((block) => block.type === "image") ?? [],
  };
}

function outcomeOf(result: ToolResultMessage, exitCode: unknown, diff: string, output: string): string {
  const count = (sign: string): number => diff.split("\n").filter((line) => line.startsWith(sign)).length;
  const seconds = typeof result.durationMs === "number" ? result.durationMs / 1000 : 0;
  const time = seconds >= 1 ? ` · ${seconds.toFixed(1)}s` : "";
  if (typeof exitCode === "number" && exitCode !== 0) return `exit ${exitCode}${time}`;
  if (result.isError) return `failed${time}`;
  if (diff) return `+${count("+")} -${count("-")}${time}`;
  return (output.trim() ? plural(output.trimEnd().split("\n").length, "line") : "done") + time;
}

/** A command that the user ran. */
export function viewOfCommand({ command, output, exitCode, cancelled, timestamp }: BashExecutionMessage): ToolView {
  const view = viewOfTool(
    { type: "toolCall", id: "", name: "you ran", arguments: { command } },
    {
      role: "toolResult",
      toolCallId: "",
      toolName: "",
      content: [{ type: "text", text: output }],
      details: { exitCode },
      isError: Boolean(cancelled || exitCode),
      timestamp,
    },
  );
  return cancelled ? { ...view, outcome: "cancelled" } : view;
}

/** Each call's result, and the results so claimed. Ids can repeat in a session, so only the latest reply is searched. */
export class ToolPairs {
  readonly #results = new Map<ToolCall, ToolResultMessage>();
  readonly #claimed = new Set<ToolResultMessage>();

  constructor(messages: Iterable<SessionMessage>) {
    let calls: ToolCall[] = [];
    for (const message of messages) {
      if (message.role === "assistant") calls = message.content.filter((block) => block.type === "toolCall");
      if (message.role !== "toolResult") continue;
      const call = calls.find((one) => one.id === message.toolCallId && !this.#results.has(one));
      if (!call) continue;
      this.#results.set(call, message);
      this.#claimed.add(message);
    }
  }

  resultOf(call: ToolCall): ToolResultMessage | undefined {
    return this.#results.get(call);
  }

  /** A result that is shown with its call needs no showing of its own. */
  isClaimed(result: ToolResultMessage): boolean {
    return this.#claimed.has(result);
  }
}
