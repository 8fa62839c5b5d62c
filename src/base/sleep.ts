/** A longer delay would overflow Node's timers and fire at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Waits, or stops waiting when `signal` aborts. Resolves to whether the whole time passed. */
export function sleep(ms: number, signal?: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve(false);
    const finish = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", finish);
      resolve(!signal?.aborted);
    };
    const timer = setTimeout(finish, ms);
    signal?.addEventListener("abort", finish);
  });
}

/** Waits for `work`, but no longer than `ms` or until `signal` aborts. */
export async function within(work: Promise<unknown>, ms: number, signal?: AbortSignal): Promise<void> {
  const done = new AbortController();
  const finish = (): void => done.abort();
  work.then(finish, finish);
  await sleep(Math.max(0, ms), AbortSignal.any([done.signal, signal ?? done.signal]));
}

/** Never resolves: to race against work that takes no signal. */
export function rejectOnAbort(signal: AbortSignal): Promise<never> {
  return new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
}

export interface Deferred<Value> {
  promise: Promise<Value>;
  resolve(value: Value): void;
}

/** `Promise.withResolvers`, which Node 20 lacks. */
export function deferred<Value = void>(): Deferred<Value> {
  let resolve: (value: Value) => void = () => {};
  const promise = new Promise<Value>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}
