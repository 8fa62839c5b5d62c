import type { AssistantMessageEvent, StreamFn, StreamOptions } from "../../ai/contract.ts";
import { wholeModel } from "../../ai/given.ts";
import type { AssistantMessage } from "../../ai/messages.ts";
import type { Model } from "../../ai/model.ts";
import { refusal } from "../../ai/refusal.ts";
import { Channel } from "../../base/channel.ts";
import { messageOf } from "../../base/errors.ts";
import { deferred } from "../../base/sleep.ts";
import { type Transcript, toContext } from "../../extensions/transcript.ts";

export type PiStreamFn = (model: Model, context: Transcript, options?: StreamOptions) => AssistantMessageEventStream;

/** pi's streams are pushed, and offer their last event's result whether or not anybody reads them. */
export class EventStream<Event, Result = Event> extends Channel<Event> {
  readonly #isLast: (event: Event) => boolean;
  readonly #resultOf: (event: Event) => Result;
  readonly #result = deferred<Result | Promise<Result>>();

  constructor(isLast: (event: Event) => boolean, resultOf: (event: Event) => Result) {
    super();
    this.#isLast = isLast;
    this.#resultOf = resultOf;
  }

  override push(event: Event): void {
    super.push(event);
    if (this.#isLast(event)) this.end(this.#resultOf(event));
  }

  override end(result?: Result | Promise<Result>): void {
    if (result !== undefined) this.#result.resolve(result);
    super.end();
  }

  async result(): Promise<Result> {
    return this.#result.promise;
  }
}

export class AssistantMessageEventStream extends EventStream<AssistantMessageEvent, AssistantMessage> {
  constructor() {
    super(
      ({ type }) => type === "done" || type === "error",
      (event) => (event.type === "done" ? event.message : event.type === "error" ? event.error : event.partial),
    );
  }
}

/** Starts the request at once, as pi does; ours wait to be read. */
export function pushed(ask: StreamFn): PiStreamFn {
  return (given, transcript, options) => {
    const model = wholeModel(given);
    const events = new AssistantMessageEventStream();
    const pump = async (): Promise<void> => {
      for await (const event of ask(model, toContext(transcript), options)) {
        events.push(event);
        if (event.type === "done" || event.type === "error") return;
      }
      throw new Error("The model's stream ended without a done or error event.");
    };
    pump().catch(async (error: unknown) => {
      for await (const event of refusal(model, messageOf(error))) events.push(event);
    });
    return events;
  };
}
