import { UserError } from "../base/errors.ts";

export const QUEUE_MODES = ["one-at-a-time", "all"] as const;
export type QueueMode = (typeof QUEUE_MODES)[number];

const MAX_QUEUED_MESSAGES = 1000;

/** Messages that wait for their moment in a run. */
export class MessageQueue<Item> {
  mode: QueueMode = "one-at-a-time";
  private waiting: Item[] = [];

  get items(): readonly Item[] {
    return this.waiting;
  }

  add(item: Item): void {
    if (this.waiting.length >= MAX_QUEUED_MESSAGES) {
      throw new UserError(`${MAX_QUEUED_MESSAGES} messages are already queued. Wait for the run, or clear the queue.`);
    }
    this.waiting.push(item);
  }

  /** Removes what the mode lets into one turn. */
  take(): Item[] {
    return this.waiting.splice(0, this.mode === "all" ? this.waiting.length : 1);
  }

  clear(): Item[] {
    return this.waiting.splice(0);
  }
}
