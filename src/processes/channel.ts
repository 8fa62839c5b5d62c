import type { Socket } from "node:net";
import { messageOf, UserError } from "../base/errors.ts";

type Methods<Side> = { [Name in keyof Side]: (...args: never[]) => unknown };
type Request = { method: string; args: unknown[]; id?: number };
type Reply = { id: number; value?: unknown; error?: string };

/** Past this much that the other side has not taken, `tell` asks its caller to hold back. */
const BACKLOG_BYTES = 1024 ** 2;
/** A frame is two lengths, a message as JSON, and the bytes that were its last argument, if any were. */
const HEADER_BYTES = 8;

/**
 * Calls between two processes, in both directions and in order. The socket can be replaced without losing any.
 * Arguments and results are JSON, but the last argument of `tell` may be a Buffer that is not empty.
 */
export class Channel<Remote extends Methods<Remote>> {
  /** Called when there is room again after `tell` has returned false. */
  onRoom: (() => void) | undefined;
  readonly #local: Record<string, (...args: unknown[]) => unknown>;
  readonly #unanswered = new Map<number, { frame: Buffer; settle(reply: Omit<Reply, "id">): void }>();
  #unsent: Buffer[] = [];
  #unsentBytes = 0;
  #socket: Socket | undefined;
  #lastId = 0;

  constructor(local: object) {
    this.#local = local as never;
  }

  /** Sends what has waited, and asks again what the last peer left unanswered. */
  connect(socket: Socket): void {
    this.#socket = socket;
    let unread: Buffer = Buffer.alloc(0);
    socket.on("error", () => {}).on("drain", () => this.onRoom?.());
    socket.on("data", (chunk: Buffer) => {
      unread = unread.length > 0 ? Buffer.concat([unread, chunk]) : chunk;
      while (unread.length >= HEADER_BYTES && unread.length >= unread.readUInt32LE()) {
        const [end, textEnd] = [unread.readUInt32LE(), unread.readUInt32LE(4)];
        const message: Request | Reply = JSON.parse(unread.toString("utf8", HEADER_BYTES, textEnd));
        if ("method" in message && end > textEnd) message.args.push(unread.subarray(textEnd, end));
        unread = unread.subarray(end);
        if ("method" in message) void this.#serve(message, socket);
        else this.#unanswered.get(message.id)?.settle(message);
      }
    });
    for (const frame of this.#unsent.splice(0)) socket.write(frame);
    for (const { frame } of this.#unanswered.values()) socket.write(frame);
    this.#unsentBytes = 0;
    this.onRoom?.();
  }

  /** From now on calls wait for the next socket. */
  hold(): void {
    this.#socket = undefined;
  }

  /** Fails every call that is waiting for an answer. */
  abandon(error: string): void {
    for (const { settle } of this.#unanswered.values()) settle({ error });
  }

  /** A call with no answer. False if the other side is behind. */
  tell<Name extends keyof Remote & string>(method: Name, ...args: Parameters<Remote[Name]>): boolean {
    const last: unknown = args.at(-1);
    const frame = Buffer.isBuffer(last)
      ? frameOf({ method, args: args.slice(0, -1) }, last)
      : frameOf({ method, args });
    if (this.#socket) return this.#socket.write(frame) || this.#socket.writableLength < BACKLOG_BYTES;
    this.#unsent.push(frame);
    this.#unsentBytes += frame.length;
    return this.#unsentBytes < BACKLOG_BYTES;
  }

  ask<Name extends keyof Remote & string>(
    method: Name,
    ...args: Parameters<Remote[Name]>
  ): Promise<Awaited<ReturnType<Remote[Name]>>> {
    const id = ++this.#lastId;
    const frame = frameOf({ method, args, id });
    this.#socket?.write(frame);
    return new Promise((resolve, reject) => {
      const settle = ({ value, error }: Omit<Reply, "id">): void => {
        this.#unanswered.delete(id);
        if (error === undefined) resolve(value as never);
        else reject(new UserError(error));
      };
      this.#unanswered.set(id, { frame, settle });
    });
  }

  async #serve({ method, args, id }: Request, socket: Socket): Promise<void> {
    const run = async (): Promise<unknown> => this.#local[method]?.(...args);
    if (id === undefined) return void (await run());
    const reply = await run().then(
      (value) => ({ id, value }),
      (error: unknown) => ({ id, error: messageOf(error) }),
    );
    socket.write(frameOf(reply));
  }
}

function frameOf(message: Request | Reply, bytes?: Buffer): Buffer {
  const text = JSON.stringify(message);
  const textEnd = HEADER_BYTES + Buffer.byteLength(text);
  const frame = Buffer.allocUnsafe(textEnd + (bytes?.length ?? 0));
  frame.writeUInt32LE(frame.length);
  frame.writeUInt32LE(textEnd, 4);
  frame.write(text, HEADER_BYTES);
  bytes?.copy(frame, textEnd);
  return frame;
}
