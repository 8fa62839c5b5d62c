import { Lexer, marked, type Token } from "marked";
import type { AssistantMessage, InputContent } from "../ai/messages.ts";
import { fenced, plural, singleSpaced } from "../base/format.ts";
import { plainText } from "../base/plain-text.ts";
import type { SessionMessage } from "../history/messages.ts";
import { escapeHtml } from "./draw/html.ts";
import { isParsable } from "./draw/markdown.ts";
import { endingOf, SUMMARY_TITLES } from "./draw/messages.ts";
import { type ToolPairs, type ToolView, viewOfCommand, viewOfTool } from "./draw/tool-view.ts";
import type { Thread, Transcript } from "./transcript.ts";

const IMAGE_NOTE = "*(an image, not included)*";

/** GitHub-flavoured Markdown. `maxToolLines` shortens each tool's input and output, and says by how much. */
export function writeMarkdown({ title, facts, thread }: Transcript, maxToolLines = Number.POSITIVE_INFINITY): string {
  function writeThread({ steps, pairs }: Thread): string {
    let speaker = "";
    const parts = steps.map((step) => {
      if ("note" in step) return `*${literal(step.note)}*`;
      if ("branch" in step) return fold(`Another branch: ${inlineHtml(step.branch.title)}`, writeThread(step.branch));
      const { role } = step.message;
      const isNewSpeaker = role === "user" || (role === "assistant" && speaker !== role);
      if (isNewSpeaker) speaker = role;
      return join([
        isNewSpeaker ? (role === "user" ? "## User" : "## Assistant") : "",
        writeMessage(step.message, pairs),
      ]);
    });
    return join(parts);
  }

  function writeMessage(message: SessionMessage, pairs: ToolPairs): string {
    switch (message.role) {
      case "user":
        return writeContent(message.content).replace(/^/gm, "> ");
      case "assistant":
        return writeReply(message, pairs);
      case "toolResult":
        return pairs.isClaimed(message) ? "" : writeTool(viewOfTool(undefined, message));
      case "bashExecution":
        return writeTool(viewOfCommand(message));
      case "custom":
        return fold(inlineHtml(message.customType), writeContent(message.content));
      case "compactionSummary":
      case "branchSummary":
        return fold(SUMMARY_TITLES[message.role], contained(message.summary));
      default:
        return "";
    }
  }

  function writeReply(message: AssistantMessage, pairs: ToolPairs): string {
    const blocks = message.content.map((block) => {
      if (block.type === "toolCall") return writeTool(viewOfTool(block, pairs.resultOf(block)));
      if (block.type === "text") return contained(block.text);
      const isReadable = block.type === "thinking" && !block.redacted && block.thinking.trim();
      return isReadable ? fold("Thinking", contained(block.thinking)) : "";
    });
    const ending = endingOf(message);
    return join([...blocks, ending ? `**${literal(ending)}**` : ""]);
  }

  function writeTool({ name, subject, outcome, parts, images }: ToolView): string {
    const body = parts.map(({ text, language }) => {
      const lines = text.trimEnd().split("\n");
      const rest = lines.length - maxToolLines;
      return join([
        fence(lines.slice(0, maxToolLines).join("\n"), language),
        rest > 0 ? `*${plural(rest, "more line")}*` : "",
      ]);
    });
    const code = subject && ` <code>${inlineHtml(subject)}</code>`;
    return fold(`<b>${inlineHtml(name)}</b>${code} · ${outcome}`, join([...body, ...images.map(() => IMAGE_NOTE)]));
  }

  return `${join([`# ${literal(title)}`, literal(facts.join(" · ")), writeThread(thread)])}\n`;
}

const join = (parts: string[]): string => parts.filter(Boolean).join("\n\n");

const fold = (summary: string, body: string): string =>
  join([`<details><summary>${summary}</summary>`, body, "</details>"]);

/** A blank line would end the HTML block around it. */
const inlineHtml = (text: string): string => escapeHtml(text).replaceAll("\n", " ");

const literal = (text: string): string => singleSpaced(plainText(text)).replace(/[\\`*_[\]<>&#~|]/g, "\\$&");

function fence(source: string, language = ""): string {
  return fenced(plainText(source), /^[\w+#-]*/.exec(language)?.[0]);
}

function writeContent(content: string | InputContent[]): string {
  if (typeof content === "string") return contained(content);
  return join(content.map((block) => (block.type === "text" ? contained(block.text) : IMAGE_NOTE)));
}

/** Markdown that cannot affect what follows it: no HTML, no remote image, and no code block left open. */
function contained(source: string): string {
  const text = plainText(source);
  try {
    if (isParsable(text)) return Lexer.lex(text).map(containedBlock).join("").trim();
  } catch {
    // Nested too deeply to parse.
  }
  return fence(text);
}

function containedBlock(block: Token): string {
  if (block.type === "code") return `${fence(block.text, block.lang)}\n`;
  if (isInert([block])) return block.raw;
  const escaped = block.raw.replace(/\\.|`[^`\n]+`|(<|(?<=!)\[)/g, (match, active) => (active ? `\\${match}` : match));
  // Escaped HTML is Markdown again, and may hold the start of a code block.
  const isSafe = !/```|~~~/.test(escaped) && isInert(Lexer.lex(escaped));
  return isSafe ? escaped : `\n${fence(block.raw.trimEnd())}\n\n`;
}

function isInert(tokens: Token[]): boolean {
  let isActive = false;
  marked.walkTokens(tokens, (token) => {
    // Parsers differ on where a tag starts, and an image's address may be defined in another message.
    const isSuspectText = token.type === "text" && !token.tokens && /<[A-Za-z/!?]|!\[/.test(token.raw);
    isActive ||= token.type === "html" || token.type === "image" || isSuspectText;
  });
  return !isActive;
}
