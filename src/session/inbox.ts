import { MessageQueue } from "../agent/queue.ts";
import { type InputContent, textOf, type UserMessage } from "../ai/messages.ts";
import { ExitStatus, UserError } from "../base/errors.ts";
import type { BashExecutionMessage, CustomMessage } from "../history/messages.ts";
import type { CommandOf } from "../protocol/commands.ts";
import type { Disposition } from "../protocol/results.ts";
import type { AgentSession } from "./agent-session.ts";

export type Input = UserMessage | CustomMessage;
export type Delivery = "steer" | "followUp";
type Prompt = Omit<CommandOf<"prompt">, "type" | "streamingBehavior">;

/** Everything that waits to enter the conversation. Nothing may come between a call and its result. */
export class Inbox {
  private readonly queues = { steer: new MessageQueue<Input>(), followUp: new MessageQueue<Input>() };
  private asides: (CustomMessage | BashExecutionMessage)[] = [];
  private readonly session: AgentSession;

  constructor(session: AgentSession) {
    this.session = session;
  }

  get size(): number {
    return this.queues.steer.items.length + this.queues.followUp.items.length;
  }

  /** Starts a run with the prompt or, in a busy session, queues it as `whenBusy` says. */
  async submit(prompt: Prompt, whenBusy?: Delivery): Promise<Disposition> {
    return this.deliver(await this.compose(prompt), whenBusy);
  }

  /** Queues the prompt even in an idle session, where it waits for the next run. */
  async enqueue(prompt: Prompt, delivery: Delivery): Promise<Disposition> {
    return this.queue(await this.compose(prompt), delivery);
  }

  deliver(message: Input, whenBusy?: Delivery): Disposition {
    const { work, runner } = this.session;
    if (work.isIdle) {
      runner.start([message]);
      return "started";
    }
    if (whenBusy) return this.queue(message, whenBusy);
    throw new UserError(
      'The session is busy. Set streamingBehavior to "steer" or "followUp" to queue the message.',
      ExitStatus.failed,
    );
  }

  /** Stores a message that asks for no reply: at once, or before the next request if a run is going. */
  mention(message: CustomMessage | BashExecutionMessage): void {
    this.asides.push(message);
    if (!this.session.runner.isRunning) this.storeAsides();
  }

  storeAsides(): void {
    for (const message of this.asides.splice(0)) {
      this.session.feed.emit({ type: "message_start", message });
      this.session.store(message);
    }
  }

  take(delivery: Delivery): Input[] {
    const { steeringMode, followUpMode } = this.session.settings;
    const queue = this.queues[delivery];
    queue.mode = delivery === "steer" ? steeringMode : followUpMode;
    const taken = queue.take();
    if (taken.length > 0) this.announce();
    return taken;
  }

  /** What the next run would start with. */
  takeNext(): Input[] {
    return this.take(this.queues.steer.items.length > 0 ? "steer" : "followUp");
  }

  clear(): { steering: string[]; followUp: string[] } {
    const texts = this.texts();
    if (this.queues.steer.clear().length + this.queues.followUp.clear().length > 0) this.announce();
    return texts;
  }

  private queue(message: Input, delivery: Delivery): Disposition {
    this.queues[delivery].add(message);
    this.announce();
    return "queued";
  }

  private texts(): { steering: string[]; followUp: string[] } {
    const textsOf = ({ items }: MessageQueue<Input>): string[] =>
      items.filter(({ role }) => role === "user").map(typedText);
    return { steering: textsOf(this.queues.steer), followUp: textsOf(this.queues.followUp) };
  }

  private announce(): void {
    this.session.feed.emit({ type: "queue_update", ...this.texts() });
  }

  /** What the user typed is the first block; attachments and images follow it. */
  private async compose({ message, images = [], attachments = [], pastes }: Prompt): Promise<UserMessage> {
    const content: InputContent[] = [{ type: "text", text: message }];
    for (const { path, firstLine, lastLine } of attachments) {
      const { readAttachment } = await import("../tools/attachment.ts");
      const lines = firstLine ? { start: firstLine, end: lastLine } : undefined;
      content.push(...(await readAttachment(this.session.workbench.user, path, lines)));
    }
    content.push(...images);
    if (content.length === 1 && message.trim() === "")
      throw new UserError("The prompt is empty. Say what you want done.");
    return { role: "user", content, timestamp: Date.now(), ...(pastes?.length ? { pastes } : {}) };
  }
}

/** A user message without its attachments, as it would be typed again. */
export function typedText({ content }: Input): string {
  return textOf(typeof content === "string" ? content : content.slice(0, 1));
}

/** Something that Belay itself tells the model. */
export function note(customType: string, content: string, display: boolean): CustomMessage {
  return { role: "custom", customType: `belay.${customType}`, content, display, timestamp: Date.now() };
}
