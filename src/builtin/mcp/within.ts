import { sleep } from "../../base/sleep.ts";

/** Waits for `work`, but no longer than `ms` or until `signal` aborts. */
export async function within(work: Promise<unknown>, ms: number, signal?: AbortSignal): Promise<void> {
  const done = new AbortController();
  const finish = (): void => done.abort();
  work.then(finish, finish);
  await sleep(Math.max(0, ms), AbortSignal.any([done.signal, signal ?? done.signal]));
}
