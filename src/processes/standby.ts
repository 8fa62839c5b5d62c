import { statsAt } from "../base/stats.ts";
import type { Spawned, SpawnRequest } from "../platform/spawner.ts";

/** A process, with the value of the variable that marks it and its descendants. */
export interface Marked extends Spawned {
  mark: string;
}

/**
 * Starts the next command's shell while the model is still thinking, since entering the sandbox and starting bash take
 * longer than most commands. The shell waits for its script, and ends if its input does.
 */
export class Standby {
  readonly #spawn: (request: SpawnRequest) => Promise<Marked>;
  #waiting: { key: string; shell: Promise<Marked | undefined>; pid?: number } | undefined;

  constructor(spawn: (request: SpawnRequest) => Promise<Marked>) {
    this.#spawn = spawn;
  }

  /** The id of the waiting shell's session. */
  get pid(): number | undefined {
    return this.#waiting?.pid;
  }

  prepare(request: SpawnRequest): void {
    const key = keyOf(request);
    if (this.#waiting?.key === key) return;
    this.dismiss();
    this.#waiting = { key, shell: this.#spawn(request).catch(() => undefined) };
    const waiting = this.#waiting;
    void waiting.shell.then(async (shell) => {
      waiting.pid = shell?.pid;
      await shell?.exited;
      if (this.#waiting === waiting) this.dismiss();
    });
  }

  /** The waiting shell, if it is just what `request` would start now. */
  async take(request: SpawnRequest): Promise<Marked | undefined> {
    const waiting = this.#waiting;
    if (waiting?.key !== keyOf(request)) return undefined;
    this.#waiting = undefined;
    return waiting.shell;
  }

  dismiss(): void {
    void this.#waiting?.shell.then((shell) => {
      for (const stream of [shell?.input, shell?.output]) stream?.destroy();
    });
    this.#waiting = undefined;
  }
}

/** A folder that was replaced has the same name, and the shell would be left in the old one. */
function keyOf(request: SpawnRequest): string {
  const folder = statsAt(`${request.cwd}/`);
  return JSON.stringify([request, folder?.ino, folder?.birthtimeMs]);
}
