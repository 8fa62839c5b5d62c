/** Hands values from callbacks to one `for await` consumer, in order. */
export class Channel<Value> implements AsyncIterable<Value> {
  private values: Value[] = [];
  private ended = false;
  private wake: (() => void) | undefined;
  private drainWaiters: (() => void)[] = [];
  private readonly onClose: (() => void) | undefined;

  /** `onClose` runs when the consumer stops reading. */
  constructor(onClose?: () => void) {
    this.onClose = onClose;
  }

  /** How many values are waiting for the consumer. */
  get backlog(): number {
    return this.values.length;
  }

  push(value: Value): void {
    if (this.ended) return;
    this.values.push(value);
    this.wake?.();
  }

  /** Lets the consumer finish once it has read what is waiting. */
  end(): void {
    this.ended = true;
    this.wake?.();
    this.releaseProducers();
  }

  /** Resolves when the consumer has taken the backlog. A producer that awaits it keeps the channel bounded. */
  drained(): Promise<void> {
    if (this.ended || this.values.length === 0) return Promise.resolve();
    return new Promise((resolve) => this.drainWaiters.push(resolve));
  }

  [Symbol.asyncIterator](): AsyncIterator<Value> {
    let batch: Value[] = [];
    let position = 0;
    return {
      next: async (): Promise<IteratorResult<Value>> => {
        while (position === batch.length) {
          if (this.values.length === 0 && this.ended) return { done: true, value: undefined };
          if (this.values.length === 0) await this.arrival();
          [batch, position, this.values, this.wake] = [this.values, 0, [], undefined];
          this.releaseProducers();
        }
        return { done: false, value: batch[position++] as Value };
      },
      return: async (): Promise<IteratorResult<Value>> => {
        this.values = [];
        this.end();
        this.onClose?.();
        return { done: true, value: undefined };
      },
    };
  }

  private arrival(): Promise<void> {
    return new Promise((resolve) => {
      this.wake = resolve;
    });
  }

  private releaseProducers(): void {
    if (this.drainWaiters.length > 0) for (const resolve of this.drainWaiters.splice(0)) resolve();
  }
}
