import { createHash, timingSafeEqual } from "node:crypto";
import { canParse, withinMemory } from "../../base/memory.ts";
import { VERSION } from "../../base/version.ts";
import { parseClientMessage } from "../../protocol/client-schema.ts";
import { type Frame, MAX_FRAME_BYTES, MAX_HELLO_BYTES } from "../../protocol/frames.ts";
import type { SessionHost } from "../../protocol/handle.ts";
import { type ClientMessage, PROTOCOL_VERSION, ProtocolError, type Welcome } from "../../protocol/wire.ts";
import { MessagePipe, type Transport } from "../message-pipe.ts";
import { LeasedSessions } from "./leased-sessions.ts";
import { Peer } from "./peer.ts";
import { failure, wireErrorOf } from "./responses.ts";

export interface ServerOptions {
  /** How long a silent client keeps its leases. */
  leaseMs?: number;
  /** What the welcome calls this release. */
  build?: string;
}

export const DEFAULT_LEASE_MS = 30_000;
const HELLO_WAIT_MS = 10_000;

/** Serves a host's sessions over any transport. */
export class SessionServer {
  readonly sessions: LeasedSessions;
  private readonly peers = new Map<string, Peer>();
  private readonly leaseMs: number;
  private readonly build: string;
  private readonly expiry: NodeJS.Timeout;

  constructor(host: SessionHost, { leaseMs = DEFAULT_LEASE_MS, build = VERSION }: ServerOptions = {}) {
    this.sessions = new LeasedSessions(host);
    this.leaseMs = leaseMs;
    this.build = build;
    // Input that waited while the process was busy is read first, or a client that spoke in time would be dismissed.
    this.expiry = setInterval(() => setImmediate(() => this.dismissSilent()), leaseMs / 4).unref();
  }

  /** Takes a connection. Only one that nobody but the user can make may go without a `token`. */
  accept(transport: Transport, token: string | null): void {
    let peer: Peer | undefined;
    const pipe: MessagePipe = new MessagePipe(transport, {
      onFrame: (frame) => {
        if (peer) return this.receive(frame, pipe, peer);
        peer = this.greet(frame, pipe, token);
        clearTimeout(deadline);
      },
      onFault: (error) => pipe.write({ type: "error", ...wireErrorOf(error) }),
      onDrain: () => peer?.wake(),
      onClose: () => clearTimeout(deadline),
    });
    pipe.reader.maxBytes = MAX_HELLO_BYTES;
    const deadline = setTimeout(() => pipe.close(), HELLO_WAIT_MS).unref();
  }

  /** Lets go of every client. The sessions are the host's to end. */
  async close(): Promise<void> {
    clearInterval(this.expiry);
    await Promise.all(Array.from(this.peers.values(), (peer) => this.dismiss(peer)));
  }

  private greet({ message, encoding }: Frame, pipe: MessagePipe, token: string | null): Peer {
    pipe.encoding = encoding;
    const hello = message.type === "hello" ? parseClientMessage(message) : undefined;
    if (hello?.type !== "hello") throw new ProtocolError("invalid", "The first message must be a hello.");
    if (token !== null && !isSameToken(hello.token ?? "", token)) {
      throw new ProtocolError("unauthorized", "The token is missing or wrong. Use the one that belay serve printed.");
    }
    pipe.reader.maxBytes = withinMemory(MAX_FRAME_BYTES);
    pipe.reader.hasRoomFor = canParse;
    const known = this.peers.get(hello.clientId ?? "");
    known?.moveTo(pipe);
    const peer = known ?? new Peer(this.sessions, pipe);
    this.peers.set(peer.id, peer);
    const { build, leaseMs } = this;
    pipe.write({ type: "welcome", version: PROTOCOL_VERSION, build, clientId: peer.id, leaseMs } satisfies Welcome);
    return peer;
  }

  private receive(frame: Frame, pipe: MessagePipe, peer: Peer): void {
    let message: ClientMessage;
    try {
      message = parseClientMessage(frame.message);
    } catch (error) {
      const requestId = frame.message.id;
      if (typeof requestId !== "number" || !Number.isSafeInteger(requestId) || requestId < 1) throw error;
      pipe.writeJson(failure(requestId, error));
      return;
    }
    if (message.type === "hello") throw new ProtocolError("invalid", "A connection has only one hello.");
    if (message.type === "ping") peer.ping(message);
    else void (message.type === "bye" ? this.dismiss(peer) : peer.answer(message));
  }

  private dismissSilent(): void {
    for (const peer of this.peers.values())
      if (performance.now() - peer.heardAt > this.leaseMs) void this.dismiss(peer);
  }

  private dismiss(peer: Peer): Promise<void> {
    this.peers.delete(peer.id);
    return peer.dismiss();
  }
}

/** Takes the same time wherever the two differ. */
export function isSameToken(given: string, token: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given), digest(token));
}
