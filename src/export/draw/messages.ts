import type { AssistantMessage, ImageContent, InputContent } from "../../ai/messages.ts";
import type { SessionMessage } from "../../history/messages.ts";
import { drawCode, drawDiff } from "./code.ts";
import { excerpt } from "./format.ts";
import { escapeHtml, folded, preformatted } from "./html.ts";
import { drawMarkdown } from "./markdown.ts";
import { type ToolPairs, type ToolView, viewOfCommand, viewOfTool } from "./tool-view.ts";

/** A diff up to this long is shown unfolded. */
const OPEN_DIFF_LINES = 40;
const STATUS_MARKS: Record<ToolView["status"], string> = { done: "✓", failed: "✗", unanswered: "…" };

export const SUMMARY_TITLES = {
  compactionSummary: "Earlier messages were summarized",
  branchSummary: "Summary of a branch that was left",
};

/** HTML for one message, or "" if it has nothing to show. `pairs` is made from the messages around it. */
export function drawMessage(message: SessionMessage, pairs: ToolPairs): string {
  switch (message.role) {
    case "user":
      return `<div class="user">${drawContent(message.content, drawPlain)}</div>`;
    case "assistant":
      return drawReply(message, pairs);
    case "toolResult":
      return pairs.isClaimed(message) ? "" : drawTool(viewOfTool(undefined, message));
    case "bashExecution":
      return drawTool(viewOfCommand(message));
    case "custom": {
      if (!message.display) return "";
      const title = `<div class="kind">${escapeHtml(message.customType)}</div>`;
      return `<div class="custom">${title}${drawContent(message.content, drawMarkdown)}</div>`;
    }
    case "compactionSummary":
    case "branchSummary":
      return folded("aside", SUMMARY_TITLES[message.role], drawMarkdown(message.summary));
    default:
      return "";
  }
}

/** Why a reply ended early, if it did. */
export function endingOf({ stopReason, errorMessage }: AssistantMessage): string | undefined {
  if (stopReason === "error") return typeof errorMessage === "string" ? errorMessage : "The request failed.";
  if (stopReason === "aborted") return "Stopped.";
  return stopReason === "length" ? "Cut off at the output limit." : undefined;
}

function drawReply(message: AssistantMessage, pairs: ToolPairs): string {
  const blocks = message.content.map((block) => {
    if (block.type === "toolCall") return drawTool(viewOfTool(block, pairs.resultOf(block)));
    if (block.type === "text") return block.text.trim() && drawMarkdown(block.text);
    if (block.type !== "thinking" || block.redacted || !block.thinking.trim()) return "";
    return folded("aside", `Thinking: ${escapeHtml(excerpt(block.thinking))}`, drawMarkdown(block.thinking));
  });
  const ending = endingOf(message);
  return blocks.join("") + (ending ? `<p class="ending">${escapeHtml(ending)}</p>` : "");
}

function drawTool({ name, subject, status, outcome, parts, images }: ToolView): string {
  const summary =
    `<span class="mark" role="img" aria-label="${status}">${STATUS_MARKS[status]}</span>` +
    `<b>${escapeHtml(name)}</b><span class="subject">${escapeHtml(subject)}</span>` +
    `<span class="outcome">${escapeHtml(outcome)}</span>`;
  const body = parts.map(({ text, language }) => {
    if (language === undefined) return preformatted(text);
    return language === "diff" ? drawDiff(text) : drawCode(text, language);
  });
  const hasShortDiff = parts.some(
    (part) => part.language === "diff" && part.text.split("\n").length <= OPEN_DIFF_LINES,
  );
  return folded(
    `tool ${status}`,
    summary,
    body.join("") + images.map(drawImage).join(""),
    hasShortDiff || images.length > 0,
  );
}

const drawPlain = (text: string): string => `<div class="plain">${escapeHtml(text.trim())}</div>`;

function drawContent(content: string | InputContent[], drawText: (text: string) => string): string {
  if (typeof content === "string") return drawText(content);
  const drawn = content.map((block) => {
    if (block.type === "image") return drawImage(block);
    return block.type === "text" ? drawText(block.text) : "";
  });
  return drawn.join("");
}

/** Only raster formats: an SVG is a document, and runs its scripts when opened on its own. */
function drawImage({ mimeType, data }: ImageContent): string {
  if (!/^image\/(?:png|jpeg|gif|webp|avif|bmp)$/i.test(mimeType) || /[^A-Za-z0-9+/=\s]/.test(data)) {
    return `<p class="note">An image (${escapeHtml(excerpt(mimeType))}) that cannot be shown</p>`;
  }
  return `<img alt="Attached image" src="data:${mimeType};base64,${data}">`;
}
