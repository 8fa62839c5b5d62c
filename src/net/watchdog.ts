import { MAX_TIMER_MS } from "../base/sleep.ts";

/** Servers send keep-alives while a model thinks in silence, so those buy this many idle periods, and no more. */
const KEEP_ALIVE_PERIODS = 3;

/** Aborts a request whose server has stalled. It counts only time spent waiting, so a slow reader is no stall. */
export class Watchdog {
  /** What the server did, once it has stalled. */
  stalled: string | undefined;
  readonly #idleMs: number;
  readonly #onStall: () => void;
  #fruitlessMs = 0;
  #since = 0;
  /** Set while the server is waited for. */
  #deadline: number | undefined;
  /** A deadline only moves on, so one timer serves for many packets. */
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** An `idleMs` of 0 sets no limit. */
  constructor(idleMs: number, onStall: () => void) {
    this.#idleMs = idleMs;
    this.#onStall = onStall;
  }

  /** The wait for the server begins. `progressed` says whether its last bytes added to the reply. */
  wait(progressed: boolean): void {
    if (this.#idleMs <= 0) return;
    if (progressed) this.#fruitlessMs = 0;
    this.#since = Date.now();
    this.#deadline = this.#since + Math.min(this.#idleMs, this.#patienceMs - this.#fruitlessMs);
    if (!this.#timer || this.#deadline <= this.#since) this.#check();
  }

  pause(): void {
    this.#deadline = undefined;
    this.#fruitlessMs += Date.now() - this.#since;
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  get #patienceMs(): number {
    return this.#idleMs * KEEP_ALIVE_PERIODS;
  }

  #check(): void {
    this.stop();
    this.#timer = undefined;
    if (this.#deadline === undefined) return;
    const left = this.#deadline - Date.now();
    if (left > 0) this.#timer = setTimeout(() => this.#check(), Math.min(left, MAX_TIMER_MS));
    else {
      const isSilent = this.#deadline - this.#since >= this.#idleMs;
      this.stalled = isSilent
        ? `nothing for ${this.#idleMs / 1000} s`
        : `only keep-alives for ${this.#patienceMs / 1000} s`;
      this.#onStall();
    }
  }
}
