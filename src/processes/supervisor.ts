import fs from "node:fs";
import type { Readable } from "node:stream";
import { ReadStream } from "node:tty";
import { codeOf, messageOf } from "../base/errors.ts";
import { shortId } from "../base/ids.ts";
import type { Watcher } from "../journal/watcher.ts";
import { startReaper } from "../platform/reaper.ts";
import type { Reaper, Spawned, Spawner, SpawnRequest } from "../platform/spawner.ts";
import type { Ending, StartRequest } from "./protocol.ts";
import { type Marked, Standby } from "./standby.ts";

/** How long output is still collected when a command has exited but a child of it holds the stream open. */
const STRAGGLER_MS = 50;
/** How often groups that outlived their command are checked, so that a reused id is not taken for one of ours. */
const RECHECK_MS = 10_000;

const TIDY_AFTER_MS = 2;
const END_OF_INPUT = "\x04";

export interface Audience {
  /** False asks for a pause until `resume` is called. */
  output(id: string, isError: boolean, chunk: Buffer): boolean;
  ended(id: string, ending: Ending): void;
}

export interface SupervisorParts {
  spawner: Spawner;
  audience: Audience;
  watcher: Watcher | undefined;
  keepsJobs: boolean;
}

/** Inside an owner: starts each command in a group of its own, passes on its output, and sees to it that it ends. */
export class Supervisor {
  readonly #parts: SupervisorParts;
  /** An environment variable that every descendant inherits. Its value numbers the command. */
  readonly #marker = `BELAY_RUN_${shortId().toUpperCase()}`;
  readonly #groups = new Set<number>();
  readonly #running = new Map<string, { child: Marked; ended: Promise<void> }>();
  readonly #paused = new Set<Readable>();
  /** Ends the processes even if the owner is killed. */
  readonly #reaper: Reaper;
  readonly #standby = new Standby((request) => this.#spawn(request));
  #recheck: NodeJS.Timeout | undefined;
  #spawned = 0;
  #isClosed = false;

  constructor(parts: SupervisorParts) {
    this.#parts = parts;
    this.#reaper = startReaper({ marker: this.#marker, keepsJobs: parts.keepsJobs });
  }

  async start(id: string, given: StartRequest): Promise<number> {
    const { scrutiny, script, isRepeated } = given;
    const { audience, watcher } = this.#parts;
    const reviewed = scrutiny?.reviewed ? new RegExp(scrutiny.reviewed) : undefined;
    const watched = watcher && scrutiny && { rules: scrutiny.rules, reviewed, denied: [], pid: 0 };
    const unfollow = watched && watcher.follow(watched);
    const request = this.#spawnRequestFor(given);
    const child =
      (await this.#standby.take(request)) ??
      (await this.#spawn(request).catch((error) => {
        unfollow?.();
        const cause = fs.existsSync(request.cwd) ? (codeOf(error) ?? messageOf(error)) : `${request.cwd} is no folder`;
        throw new Error(`Cannot start ${request.argv[0]}: ${cause}.`);
      }));
    if (watched) watched.pid = child.pid;
    this.#groups.add(child.pid);
    this.#reaper.watch(this.#groups);
    // Not `end`, which would close the pipe a turn later.
    if (script !== undefined) child.input?.write(script, () => child.input?.destroy());
    const ended = this.#relay(id, child).then(async () => {
      const exit = await child.exited;
      // First, so that no write that follows the command's end is taken for the command's.
      watcher?.settle();
      audience.ended(id, { ...exit, denied: watched?.denied });
      this.#running.delete(id);
      child.input?.destroy();
      unfollow?.();
      // Not at once: the session needs the processor first, to send the result on.
      setTimeout(() => this.#tidy(isRepeated ? request : undefined), TIDY_AFTER_MS);
    });
    this.#running.set(id, { child, ended });
    return child.pid;
  }

  expect(request: StartRequest): void {
    this.#tidy(this.#spawnRequestFor(request));
  }

  type(id: string, text: string): void {
    const { input, output } = this.#running.get(id)?.child ?? {};
    if (!input?.writable) throw new Error("It takes no input. Start it again as a job to type into it.");
    // A terminal acts on the key itself.
    if (text.endsWith(END_OF_INPUT) && !(output instanceof ReadStream)) input.end(text.slice(0, -1));
    else input.write(text);
  }

  stop(id: string): void {
    const command = this.#running.get(id);
    if (command) this.#reaper.stop(command.child.pid, command.child.mark);
  }

  dismissStandby(): void {
    this.#standby.dismiss();
  }

  resume(): void {
    for (const stream of this.#paused) stream.resume();
    this.#paused.clear();
  }

  /** Whether no process that a command started is known to be alive. */
  isQuiet(): boolean {
    this.#publishGroups();
    if (this.#running.size > 0 || this.#groups.size > 0) return false;
    return !this.#parts.watcher?.hasProcessesBesides(this.#standby.pid);
  }

  /** Ends every process, unless jobs are kept. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#standby.dismiss();
    if (this.#parts.keepsJobs) return;
    this.#publishGroups();
    if (this.#groups.size === 0 && this.#running.size === 0) return this.#reaper.release();
    await Promise.all([this.#reaper.reap(), ...Array.from(this.#running.values(), ({ ended }) => ended)]);
  }

  #spawnRequestFor({ scrutiny, script: _script, isRepeated: _isRepeated, ...launch }: StartRequest): SpawnRequest {
    return { ...launch, isFiltered: Boolean(this.#parts.watcher && scrutiny) };
  }

  async #spawn(request: SpawnRequest): Promise<Marked> {
    const mark = String(++this.#spawned);
    const child = await this.#parts.spawner.spawn({ ...request, env: { ...request.env, [this.#marker]: mark } });
    child.input?.on("error", () => {});
    // Already now, so that a waiting shell's start need not wake the reaper.
    this.#reaper.watch([...this.#groups, child.pid]);
    return { ...child, mark };
  }

  #tidy(next: SpawnRequest | undefined): void {
    this.#publishGroups();
    if (next && !this.#isClosed) this.#standby.prepare(next);
  }

  /** Resolves when the command has exited and its output has been passed on. What its children write later is dropped. */
  async #relay(id: string, { output, errors, exited }: Spawned): Promise<void> {
    let stage: "running" | "exited" | "ended" = "running";
    const streams = errors ? [output, errors] : [output];
    const closed = streams.map((stream) => {
      stream.on("data", (chunk: Buffer) => {
        if (stage === "ended" || this.#parts.audience.output(id, stream === errors, chunk)) return;
        if (stage === "running") this.#paused.add(stream.pause());
      });
      return new Promise((resolve) => stream.on("error", () => {}).once("close", resolve));
    });
    await exited;
    stage = "exited";
    for (const stream of streams) stream.resume();
    await new Promise((resolve) => {
      // The extra turn reads what is already in the pipe, however late the timer fires.
      const timer = setTimeout(() => setImmediate(resolve), STRAGGLER_MS);
      void Promise.all(closed).then(() => resolve(clearTimeout(timer)));
    });
    stage = "ended";
  }

  #publishGroups(): void {
    for (const group of this.#groups) if (!this.#reaper.isAlive(group)) this.#groups.delete(group);
    this.#reaper.watch(this.#groups);
    clearTimeout(this.#recheck);
    if (this.#groups.size > this.#running.size) {
      this.#recheck = setTimeout(() => this.#publishGroups(), RECHECK_MS).unref();
    }
  }
}
