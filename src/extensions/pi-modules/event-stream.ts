import type { AssistantMessageEvent } from "../../ai/contract.ts";
import type { AssistantMessage } from "../../ai/messages.ts";
import { Channel } from "../../base/channel.ts";

/** pi's streams are pushed, and offer their last event's result whether or not anybody reads them. */
export class EventStream<Event, Result = Event> extends Channel<Event> {
  readonly #isLast: (event: Event) => boolean;
  readonly #resultOf: (event: Event) => Result;
  #settle: (result: Result) => void = () => {};
  readonly #result = new Promise<Result>((resolve) => {
    this.#settle = resolve;
  });

  constructor(isLast: (event: Event) => boolean, resultOf: (event: Event) => Result) {
    super();
    this.#isLast = isLast;
    this.#resultOf = resultOf;
  }

  override push(event: Event): void {
    super.push(event);
    if (this.#isLast(event)) this.end(this.#resultOf(event));
  }

  override end(result?: Result): void {
    if (result !== undefined) this.#settle(result);
    super.end();
  }

  result(): Promise<Result> {
    return this.#result;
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
