import fs from "node:fs";
import { Socket } from "node:net";
import { sleep } from "../base/sleep.ts";
import type { Descriptor } from "./parcel.ts";
import type { HandedProcesses } from "./processes.ts";
import { isGroupAlive, type Reaper, reaperOn, stopCommand } from "./reaper.ts";
import type { Outcome, RunningProcess, StartOptions } from "./workspace.ts";

/** Only a parent is told when a process ends, so these are looked at this often. */
const POLL_MS = 200;
const STRAYS_POLL_MS = 5000;

/** The processes that another Belay process started and handed over. They now end when this one does. */
export class InheritedProcesses {
  readonly #handed: HandedProcesses[];
  readonly #streams = new Map<Descriptor, Socket>();
  readonly #watchdogs: { groups: Set<number>; reaper: Reaper }[] = [];
  readonly #closing = new AbortController();
  #closed: Promise<void> | undefined;
  /** Resolves when none of them is left. */
  readonly gone: Promise<void>;

  constructor(handed: HandedProcesses[]) {
    this.#handed = handed;
    for (const { streams, watchdog, groups } of handed) {
      for (const fd of streams)
        this.#streams.set(
          fd,
          new Socket({ fd, writable: false }).on("error", () => {}),
        );
      if (watchdog === undefined) continue;
      this.#watchdogs.push({ groups: new Set(groups), reaper: reaperOn(new Socket({ fd: watchdog })) });
    }
    this.gone = this.#watch();
  }

  get isAlive(): boolean {
    const hasGroups = this.#watchdogs.some(({ groups }) => [...groups].some(isGroupAlive));
    return hasGroups || anyProcessHas(this.#handed.map(({ marker }) => marker));
  }

  /** Follows a command from here on. Undefined if it was not running. */
  attach(pid: number | undefined, { onOutput }: StartOptions): RunningProcess | undefined {
    for (const { marker, running } of this.#handed) {
      const command = running.find((each) => each.pid === pid);
      if (!command) continue;
      const output = this.#streams.get(command.output ?? -1)?.on("data", onOutput);
      const ended = untilEnded(command.pid).then((): Outcome => {
        output?.off("data", onOutput).resume();
        return { exitCode: null };
      });
      return { pid, ended, stop: () => stopCommand(`${marker}=${command.number}`, command.pid) };
    }
    return undefined;
  }

  /** Discards the output that nothing has attached to, so that its writers are not held up. */
  drainTheRest(): void {
    for (const stream of this.#streams.values()) stream.resume();
  }

  close(): Promise<void> {
    this.#closing.abort();
    this.#closed ??= Promise.all(this.#watchdogs.map(({ reaper }) => reaper.reap())).then(() => {
      for (const stream of this.#streams.values()) stream.destroy();
    });
    return this.#closed;
  }

  async #watch(): Promise<void> {
    do {
      // The id of a group that has ended may be given to a stranger.
      for (const { groups, reaper } of this.#watchdogs) {
        for (const group of groups) if (!isGroupAlive(group)) groups.delete(group);
        reaper.watch(groups);
      }
    } while (this.isAlive && (await sleep(STRAYS_POLL_MS, this.#closing.signal)));
  }
}

async function untilEnded(pid: number): Promise<void> {
  while (isRunning(pid)) await sleep(POLL_MS);
  // What it wrote last is still in the pipe.
  await sleep(POLL_MS);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0) && !/\) Z [^)]*$/.test(readProc(pid, "stat"));
  } catch {
    return false;
  }
}

function anyProcessHas(variables: string[]): boolean {
  const ids = fs.existsSync("/proc/self") ? fs.readdirSync("/proc").filter((name) => /^\d/.test(name)) : [];
  return ids.map((id) => readProc(id, "environ")).some((text) => variables.some((name) => text.includes(`${name}=`)));
}

function readProc(pid: number | string, name: string): string {
  try {
    return fs.readFileSync(`/proc/${pid}/${name}`, "latin1");
  } catch {
    return "";
  }
}
