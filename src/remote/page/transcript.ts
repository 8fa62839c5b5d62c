import { textOf } from "../../ai/messages.ts";
import { plural } from "../../base/format.ts";
import { preformatted } from "../../export/draw/html.ts";
import { drawMessage } from "../../export/draw/messages.ts";
import { ToolPairs } from "../../export/draw/tool-view.ts";
import type { SessionMessage } from "../../history/messages.ts";
import type { SessionState } from "../../protocol/state.ts";
import { button, drawn, element, fill, whenChanged } from "./dom.ts";

/** How many messages a long session opens with, and how many more each press shows. */
const PAGE_LENGTH = 200;
const LIVE_OUTPUT_LINES = 12;

/** The messages, drawn as the export draws them. Only those that changed are drawn again. */
export class Transcript {
  readonly root: HTMLElement;
  private readonly earlier = button("", () => this.showEarlier(), "earlier");
  private readonly finished = element("div");
  private readonly reply = element("div");
  private readonly output = element("div");
  private messages: SessionMessage[] = [];
  /** The index of the first message on the page. */
  private first = 0;

  constructor() {
    this.earlier.hidden = true;
    this.root = element("div", { className: "transcript" }, this.earlier, this.finished, this.reply, this.output);
  }

  show({ messages, streaming, runningTools, phase, questions }: SessionState): void {
    if (messages !== this.messages) this.showMessages(messages);
    this.showReply(streaming?.message);
    this.showOutput(runningTools);
    // In the export, a call without a result never got one.
    const word = questions.length > 0 ? "waiting" : phase === "idle" ? "no result" : "running";
    const pending = [this.nodeAt(lastReplyBefore(messages, messages.length)), this.reply];
    for (const outcome of pending.flatMap((node) => [...(node?.querySelectorAll(".unanswered .outcome") ?? [])])) {
      outcome.textContent = word;
    }
  }

  private readonly showReply = whenChanged((message: SessionMessage | undefined) =>
    redraw(this.reply, message ? drawSafely(message, new ToolPairs([])) : ""),
  );

  private readonly showOutput = whenChanged((tools: SessionState["runningTools"]) => {
    const texts = tools.map(({ partialResult }) => textOf(partialResult?.content ?? []).trimEnd()).filter(Boolean);
    fill(
      this.output,
      ...texts.map((text) => drawn(preformatted(text.split("\n").slice(-LIVE_OUTPUT_LINES).join("\n")))),
    );
  });

  private showMessages(messages: SessionMessage[]): void {
    const isExtension = this.messages.length > 0 && messages[this.messages.length - 1] === this.messages.at(-1);
    // A result is drawn with its call, in the reply before it.
    const from = isExtension ? lastReplyBefore(messages, this.messages.length) : undefined;
    this.messages = messages;
    if (from === undefined) this.startAt(messages.length - PAGE_LENGTH);
    else this.drawFrom(Math.max(from, this.first));
  }

  private showEarlier(): void {
    this.startAt(this.first - PAGE_LENGTH);
  }

  private startAt(index: number): void {
    this.first = Math.max(0, index);
    this.earlier.hidden = this.first === 0;
    this.earlier.textContent = `Show earlier (${plural(this.first, "message")})`;
    fill(this.finished);
    this.drawFrom(this.first);
  }

  private drawFrom(start: number): void {
    const messages = this.messages.slice(start);
    const pairs = new ToolPairs(messages);
    for (const [offset, message] of messages.entries()) {
      redraw(this.nodeAt(start + offset) ?? this.finished.appendChild(element("div")), drawSafely(message, pairs));
    }
  }

  private nodeAt(index: number): Element | undefined {
    return this.finished.children[index - this.first];
  }
}

function lastReplyBefore(messages: SessionMessage[], end: number): number {
  let index = end - 1;
  while (index > 0 && messages[index]?.role !== "assistant") index--;
  return index;
}

/** What the reader has unfolded stays so. */
function redraw(node: Element, html: string): void {
  const wasOpen = Array.from(node.querySelectorAll("details"), ({ open }) => open);
  node.innerHTML = html;
  for (const [index, details] of node.querySelectorAll("details").entries()) details.open ||= wasOpen[index] === true;
}

/** A stored message can be of any shape, and one that is wrong must not take the others with it. */
function drawSafely(message: SessionMessage, pairs: ToolPairs): string {
  try {
    return drawMessage(message, pairs);
  } catch {
    return '<p class="note">A message that cannot be shown</p>';
  }
}
