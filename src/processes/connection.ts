import { spawn } from "node:child_process";
import { connect, type Socket } from "node:net";
import { UserError } from "../base/errors.ts";
import { shortId } from "../base/ids.ts";
import { workerPath } from "../base/package.ts";
import { type Deferred, deferred } from "../base/sleep.ts";
import { Channel } from "./channel.ts";
import type { View } from "./namespaces.ts";
import type { Ending, OwnerAddress, OwnerCalls, SessionCalls, StartRequest } from "./protocol.ts";

const LOST = "The process that runs Belay's commands ended unexpectedly. The next command starts a new one.";
const KILLED: Ending = { exitCode: null, signal: "SIGKILL" };

export type OnOutput = (chunk: Uint8Array, isError: boolean) => void;

/** What decides the calls that an owner has stopped. */
export type Judge = Pick<SessionCalls, "review" | "route">;

export interface Followed {
  id: string;
  ended: Promise<Ending>;
  write(text: string): Promise<void>;
  stop(): void;
}

/** One session's line to one owner. It keeps this process alive only while an answer or a command's end is awaited. */
export class Connection {
  isLost = false;
  readonly channel: Channel<OwnerCalls>;
  readonly #socket: Socket;
  readonly #followed = new Map<string, { onOutput: OnOutput; ended: Deferred<Ending> }>();
  #entered: { question: string; words: string[] } | undefined;
  #awaited = 0;
  #whyLost = LOST;

  private constructor(socket: Socket, judge: Judge) {
    const calls: SessionCalls = {
      output: (id, isError, chunk) => this.#followed.get(id)?.onOutput(chunk, isError),
      ended: (id, ending) => this.#followed.get(id)?.ended.resolve(ending),
      namespacesEnded: () => {
        this.#entered = undefined;
      },
      failed: (cause) => {
        this.#whyLost = `No command can run, because a part of Belay did not load (${cause}). Install Belay again, with its optional dependencies.`;
      },
      ...judge,
    };
    this.#socket = socket.unref();
    this.channel = new Channel(calls);
    this.channel.connect(socket);
    socket.on("close", () => {
      this.isLost = true;
      this.channel.abandon(this.#whyLost);
      for (const { ended } of this.#followed.values()) ended.resolve(KILLED);
    });
  }

  /** Starts an owner. It gets none of this process's variables: they hold keys, and some slow Node down or load code. */
  static toNew(keepJobs: boolean, judge: Judge): Connection {
    const { SystemRoot, ELECTRON_RUN_AS_NODE, LD_LIBRARY_PATH } = process.env;
    const needed = { SystemRoot, ELECTRON_RUN_AS_NODE, LD_LIBRARY_PATH };
    const child = spawn(process.execPath, ["--max-semi-space-size=1", "--v8-pool-size=1", workerPath("owner")], {
      cwd: "/",
      env: { ...needed, UV_THREADPOOL_SIZE: "1", BELAY_KEEP_JOBS: keepJobs ? "1" : undefined },
      detached: true,
      windowsHide: true,
      // On Windows, a write to a plain pipe waits for the read that is pending on it.
      stdio: ["ignore", "ignore", "ignore", "overlapped"],
    });
    const line = child.stdio[3] as Socket;
    child.on("error", () => line.destroy()).unref();
    return new Connection(line, judge);
  }

  static toWaiting({ socket, token }: OwnerAddress, judge: Judge): Connection {
    const line = connect(socket);
    line.write(token);
    return new Connection(line, judge);
  }

  readonly ask: Channel<OwnerCalls>["ask"] = (method, ...args) =>
    this.isLost ? Promise.reject(new UserError(this.#whyLost)) : this.#awaiting(this.channel.ask(method, ...args));

  /** Asks only if something has changed, which spares each command a round trip. */
  async enter(view: View, cwd: string): Promise<string[]> {
    const question = JSON.stringify([view, cwd]);
    if (this.#entered?.question === question) return this.#entered.words;
    const words = await this.ask("enter", view, cwd);
    this.#entered = { question, words };
    return words;
  }

  async start(request: StartRequest, onOutput: OnOutput): Promise<Followed & { pid: number }> {
    const command = this.follow(shortId(), onOutput);
    try {
      return { ...command, pid: await this.ask("start", command.id, request) };
    } catch (error) {
      this.#followed.get(command.id)?.ended.resolve(KILLED);
      throw error;
    }
  }

  follow(id: string, onOutput: OnOutput): Followed {
    const ended = deferred<Ending>();
    this.#followed.set(id, { onOutput, ended });
    return {
      id,
      ended: this.#awaiting(ended.promise).finally(() => this.#followed.delete(id)),
      write: (text) => this.ask("type", id, text),
      stop: () => void this.channel.tell("stop", id),
    };
  }

  /** The commands that still run are someone else's now, and do not end here. */
  hangUp(): void {
    this.#followed.clear();
    this.#socket.destroy();
  }

  #awaiting<Value>(work: Promise<Value>): Promise<Value> {
    if (this.#awaited++ === 0) this.#socket.ref();
    return work.finally(() => --this.#awaited === 0 && this.#socket.unref());
  }
}
