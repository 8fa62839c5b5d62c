// A throwaway home and project, and the one way to run a program in them.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { codeOf } from "../src/base/errors.ts";

/** Bubblewrap's arguments for a read-only machine with its own processes and /tmp. */
const CONFINEMENT = "--ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --unshare-pid --die-with-parent".split(" ");
const KEPT_STDERR_CHARS = 2000;

export interface Program {
  command: string[];
  stdin: string;
  env?: NodeJS.ProcessEnv;
  /** Kills the program and its process group. */
  signal: AbortSignal;
  onLine(line: string): void;
}

export interface Exit {
  /** Null when the program was killed. */
  status: number | null;
  stderr: string;
}

export function canConfine(): boolean {
  return spawnSync("bwrap", [...CONFINEMENT, "true"]).status === 0;
}

export class Box {
  readonly #root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "belay-eval-")));
  readonly #home = path.join(this.#root, "home");
  readonly #tmp = path.join(this.#root, "tmp");
  readonly #wrapper: string[];
  readonly project = path.join(this.#root, "project");
  readonly agentDir = path.join(this.#home, ".pi/agent");

  /** Programs in a confined box can write to nothing outside it. */
  constructor({ confined }: { confined: boolean }) {
    for (const folder of [this.project, this.agentDir, this.#tmp]) fs.mkdirSync(folder, { recursive: true });
    this.#wrapper = confined ? ["bwrap", ...CONFINEMENT, "--bind", this.#root, this.#root, "--"] : [];
  }

  async run({ command, stdin, env, signal, onLine }: Program): Promise<Exit> {
    signal.throwIfAborted();
    const [file = "", ...args] = [...this.#wrapper, ...command];
    const child = spawn(file, args, {
      cwd: this.project,
      env: { PATH: process.env.PATH, LANG: "C.UTF-8", ...env, HOME: this.#home, TMPDIR: this.#tmp },
      detached: true,
    });
    const stop = (): void => killGroup(child.pid);
    signal.addEventListener("abort", stop);
    // What the program left running would keep its output open.
    child.on("exit", stop);
    let stderr = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-KEPT_STDERR_CHARS);
    });
    createInterface({ input: child.stdout }).on("line", onLine);
    // A program that ends without reading its input is judged by its status.
    child.stdin.on("error", () => {}).end(stdin);
    try {
      const [status] = await once(child, "close");
      return { status, stderr };
    } finally {
      signal.removeEventListener("abort", stop);
    }
  }

  remove(): void {
    fs.rmSync(this.#root, { recursive: true, force: true, maxRetries: 5 });
  }
}

function killGroup(leader: number | undefined): void {
  try {
    if (leader) process.kill(-leader, "SIGKILL");
  } catch (error) {
    if (codeOf(error) !== "ESRCH") throw error;
  }
}
