import path from "node:path";
import type { ToolCall, ToolCallContent, ToolCallUpdate, ToolKind } from "@agentclientprotocol/sdk";
import type { InputContent } from "../../ai/messages.ts";
import { fenced } from "../../base/format.ts";
import { fieldsOf } from "../../base/schema.ts";
import { resolveUserPath } from "../../config/folders.ts";
import type { RunningTool } from "../../protocol/state.ts";

interface Result {
  content: InputContent[];
  details?: unknown;
}

const KINDS = new Map<string, ToolKind>([
  ["read", "read"],
  ["ls", "read"],
  ["write", "edit"],
  ["edit", "edit"],
  ["grep", "search"],
  ["find", "search"],
  ["bash", "execute"],
  ["web_fetch", "fetch"],
  ["todo", "think"],
]);

/** Editors draw text as Markdown, in which a tool's output must stay text. */
export const codeBlock = (text: string, language?: string): string => fenced(text.trimEnd(), language);

export const textContent = (text: string): ToolCallContent => ({ type: "content", content: { type: "text", text } });

function fileOf({ args }: RunningTool, cwd: string): string | undefined {
  return typeof args.path === "string" ? resolveUserPath(cwd, args.path) : undefined;
}

function titleOf(call: RunningTool, cwd: string): string {
  const { toolName, args } = call;
  if (toolName === "bash" && typeof args.command === "string") return args.command;
  const file = fileOf(call, cwd);
  const subject = [args.pattern, args.url, file?.startsWith(cwd + path.sep) ? path.relative(cwd, file) : file];
  return [toolName, ...subject.filter((part) => typeof part === "string")].join(" ");
}

export function describeCall(call: RunningTool, cwd: string): ToolCall {
  const { toolCallId, toolName, args } = call;
  const file = fileOf(call, cwd);
  const line = Number.isInteger(args.offset) && Number(args.offset) > 0 ? Number(args.offset) : undefined;
  return {
    toolCallId,
    name: toolName,
    title: titleOf(call, cwd),
    kind: KINDS.get(toolName) ?? "other",
    status: "in_progress",
    locations: file ? [{ path: file, line }] : [],
    rawInput: args,
  };
}

export function outputOf({ content }: Result): ToolCallContent[] {
  return content.flatMap((block): ToolCallContent[] => {
    if (block.type === "text") return block.text ? [textContent(codeBlock(block.text))] : [];
    return [{ type: "content", content: { type: "image", data: block.data, mimeType: block.mimeType } }];
  });
}

export function describeResult(call: RunningTool, result: Result, isError: boolean, cwd: string): ToolCallUpdate {
  const { toolCallId } = call;
  if (isError) return { toolCallId, status: "failed", content: outputOf(result) };
  const file = fileOf(call, cwd);
  const details = fieldsOf(result.details);
  const diffs = file ? diffsOf(file, details) : [];
  const line = details.firstChangedLine;
  return {
    toolCallId,
    status: "completed",
    content: diffs.length > 0 ? diffs : outputOf(result),
    locations: file && typeof line === "number" ? [{ path: file, line }] : undefined,
  };
}

/** A diff for each changed part of the file, taken from the stored result so that a loaded session has them too. */
function diffsOf(file: string, { patch, diff }: Record<string, unknown>): ToolCallContent[] {
  if (patch && typeof patch === "string") {
    const hunks = patch.split(/\n@@[^\n]*/).slice(1);
    return hunks.map((hunk) => ({
      type: "diff",
      path: file,
      oldText: sideOf(hunk, "-") || null,
      newText: sideOf(hunk, "+"),
    }));
  }
  // A very large change has no patch, only the start of a listing.
  return diff && typeof diff === "string" ? [textContent(codeBlock(diff, "diff"))] : [];
}

/** The text before ("-") or after ("+") one hunk of a unified diff. */
function sideOf(hunk: string, sign: "-" | "+"): string {
  const rows = hunk.split("\n");
  const lacksNewline = (index: number): boolean => rows[index + 1]?.startsWith("\\") === true;
  return rows
    .map((row, index) => (row[0] === sign || row[0] === " " ? row.slice(1) + (lacksNewline(index) ? "" : "\n") : ""))
    .join("");
}
