import { type IPty, spawn } from "@lydell/node-pty";
import { isAlive } from "../base/process.ts";
import { HAS_SYSTEM_CALLS } from "./spawn.ts";
import type { SpawnRequest } from "./spawner.ts";

const TICK_MS = 20;

export interface TerminalForm {
  columns: number;
  rows: number;
  /** The value of TERM. */
  name?: string;
}

export type TerminalProcess = Pick<IPty, "write" | "resize" | "resume" | "kill" | "onExit">;

/** With what node-pty has and its types leave out. */
type Pty = IPty & { fd: number; ptsName: string; setEncoding(encoding: string): void };

/** Starts a program on a pseudo-terminal. If `onOutput` returns false, the program waits until `resume` is called. */
export async function startOnTerminal(
  { argv: [program = "", ...args], cwd, env }: SpawnRequest,
  { columns, rows, name }: TerminalForm,
  onOutput: (chunk: Buffer) => boolean,
): Promise<TerminalProcess> {
  const linux = HAS_SYSTEM_CALLS ? await import("./linux/terminal-ends.ts") : undefined;
  const child = spawn(program, args, { cwd, env, name, cols: columns, rows }) as Pty;
  const ends = linux && new linux.TerminalEnds(child.fd, child.ptsName);
  // The last bytes come from `ends`, so the stream must not hold back a part of a character.
  if (ends) child.setEncoding("latin1");
  let hasEnded = false;
  child.onData((data) => onOutput(Buffer.from(data, ends ? "latin1" : "utf8")) || hasEnded || child.pause());
  // Soon after the program's end, node-pty drops whatever has not been read.
  const tick = setInterval(() => {
    hasEnded = !isAlive(child.pid);
    if (!hasEnded) return ends?.type("");
    clearInterval(tick);
    child.resume();
    process.nextTick(() => ends?.drain(onOutput));
  }, TICK_MS);
  return Object.assign(child, ends && { write: (keys: string) => ends.type(keys) });
}
