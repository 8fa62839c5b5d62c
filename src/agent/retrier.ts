import type { AssistantMessage } from "../ai/messages.ts";
import { type RetryPolicy, retryDelay } from "../ai/retry.ts";
import { sleep } from "../base/sleep.ts";
import type { Recovery } from "./loop.ts";

/** Counts the failures of one request, and backs off between its attempts. */
export class Retrier {
  private attempts = 0;
  private waiting: AbortController | undefined;

  /** The wait before the next attempt, or undefined if the failure will not pass or the attempts are used up. */
  recover(failed: AssistantMessage, policy: RetryPolicy, signal: AbortSignal): Recovery | undefined {
    const delayMs = failed.failure && retryDelay(failed.failure, this.attempts + 1, policy);
    if (delayMs === undefined) return undefined;
    const waiting = new AbortController();
    this.waiting = waiting;
    return {
      retry: { attempt: ++this.attempts, maxAttempts: policy.maxRetries, delayMs },
      run: () => sleep(delayMs, AbortSignal.any([signal, waiting.signal])),
    };
  }

  /** Gives up the retry that is being waited for. */
  cancel(): void {
    this.waiting?.abort();
  }

  reset(): void {
    this.attempts = 0;
  }
}
