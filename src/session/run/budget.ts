import { EventEmitter, once } from "node:events";
import type { StreamFn, StreamOptions } from "../../ai/contract.ts";
import { type Context, emptyUsage } from "../../ai/messages.ts";
import type { Model } from "../../ai/model.ts";
import { preparePrompt } from "../../ai/prompt.ts";
import { refusal } from "../../ai/refusal.ts";
import { calculateCost } from "../../ai/usage.ts";

/** A reply with less room than this would be cut off before it was of use. */
const LEAST_REPLY_TOKENS = 1024;

const dollars = (amount: number): string => `$${amount.toFixed(4)}`;

/**
 * Keeps a run and its children within `--max-cost`. Each request first reserves the most that it can cost, which
 * assumes that the provider's cache has lapsed and that the reply uses its whole output limit.
 */
export class Budget {
  #refusal: string | undefined;
  /** What had been spent when the last reply ended. The history learns of a reply's cost a little later. */
  #charged = 0;
  readonly #underWay = new Set<{ reservation: number }>();
  readonly #releases = new EventEmitter().setMaxListeners(0);
  readonly #limit: number;
  readonly #stored: () => number;

  /** `stored` reads the dollars that the history shows the run to have spent. */
  constructor(limit: number, stored: () => number) {
    this.#limit = limit;
    this.#stored = stored;
  }

  /** Why there must be no further request, if so. */
  get exhausted(): string | undefined {
    return this.#refusal ?? (this.#spent >= this.#limit ? this.#stopped : undefined);
  }

  /** Gives each request an output limit that the budget can pay for, or fails it unsent. */
  guard(stream: StreamFn): StreamFn {
    return (model, context, options = {}) => this.#ask(stream, model, context, options);
  }

  async *#ask(stream: StreamFn, model: Model, context: Context, options: StreamOptions): ReturnType<StreamFn> {
    const { estimatedTokens, maxTokens, cache } = preparePrompt(model, context, options);
    const worstCost = (output: number): number => {
      const cacheWrite1h = cache === "long" && model.cost.cacheWrite > 0 ? estimatedTokens : 0;
      const prompts = [{ input: estimatedTokens }, { cacheWrite: estimatedTokens, cacheWrite1h }];
      return Math.max(...prompts.map((prompt) => calculateCost(model, { ...emptyUsage(), ...prompt, output }).total));
    };
    // Other requests will give back most of what they reserved. An aborted one passes, and its stream reports that.
    const { signal } = options;
    while (this.#underWay.size > 0 && worstCost(maxTokens) > this.#left && !signal?.aborted)
      await once(this.#releases, "release", { signal }).catch(() => {});

    const least = worstCost(Math.min(maxTokens, LEAST_REPLY_TOKENS));
    if (least > this.#left && !signal?.aborted)
      this.#refusal ??= `${this.#stopped} The next request could cost ${dollars(least)} or more, which is over what is left.`;
    if (this.#refusal) return yield* refusal(model, this.#refusal);

    const affordable = Math.floor((this.#left - worstCost(0)) / (worstCost(1) - worstCost(0)));
    const isShortened = worstCost(maxTokens) > this.#left && !signal?.aborted;
    const request = { reservation: worstCost(isShortened ? affordable : maxTokens) };
    const release = (): boolean => this.#underWay.delete(request) && this.#releases.emit("release");
    this.#underWay.add(request);
    try {
      for await (const event of stream(isShortened ? { ...model, maxTokens: affordable } : model, context, options)) {
        const reply = event.type === "done" ? event.message : event.type === "error" ? event.error : undefined;
        if (reply) {
          this.#charged = this.#spent + reply.usage.cost.total;
          // An extension that hears of the reply may start a child, which must not wait for this request.
          release();
        }
        yield event;
      }
    } finally {
      release();
    }
  }

  get #spent(): number {
    return Math.max(this.#charged, this.#stored());
  }

  get #left(): number {
    return [...this.#underWay].reduce((left, { reservation }) => left - reservation, this.#limit - this.#spent);
  }

  get #stopped(): string {
    return `Stopped after spending ${dollars(this.#spent)} (--max-cost).`;
  }
}
