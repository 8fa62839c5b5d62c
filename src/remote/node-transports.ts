import net from "node:net";
import path from "node:path";
import type { WebSocket } from "ws";
import type { Transport } from "./link.ts";
import { sendInPieces, webSocketUrl } from "./websocket.ts";

/** How long a closed connection has to send what is waiting. */
const LINGER_MS = 1000;
/** macOS takes no longer path for a socket, and Linux only a little. */
const MAX_SOCKET_PATH_BYTES = 103;

export function socketTransport(socket: net.Socket): Transport {
  return {
    send: (bytes, onSent) => void socket.write(bytes, onSent),
    close() {
      socket.end();
      setTimeout(() => socket.destroy(), LINGER_MS).unref();
    },
    listen: ({ onData, onClose }) =>
      void socket
        .on("data", onData)
        .on("error", onClose)
        .on("close", () => onClose()),
  };
}

export function wsTransport(socket: WebSocket): Transport {
  return {
    send: (bytes, onSent) => sendInPieces(bytes, (piece, isLast) => socket.send(piece, isLast ? onSent : undefined)),
    close() {
      socket.close();
      setTimeout(() => socket.terminate(), LINGER_MS).unref();
    },
    listen: ({ onData, onClose }) =>
      void socket
        .on("message", onData)
        .on("error", onClose)
        .on("close", () => onClose()),
  };
}

/** Calls `use`, which must bind or connect at once, with a name for the socket that is short enough. */
export function withSocketName<Result>(file: string, use: (name: string) => Result): Result {
  if (Buffer.byteLength(file) <= MAX_SOCKET_PATH_BYTES) return use(file);
  const home = process.cwd();
  process.chdir(path.dirname(file));
  try {
    return use(`./${path.basename(file)}`);
  } finally {
    process.chdir(home);
  }
}

export function dialSocket(file: string): Promise<Transport> {
  return new Promise((resolve, reject) => {
    const socket = withSocketName(file, (name) => net.connect(name));
    socket.once("connect", () => resolve(socketTransport(socket))).once("error", reject);
  });
}

/** `ca` is a certificate to trust, in PEM. */
export async function dialWs(url: string, ca?: string): Promise<Transport> {
  const { WebSocket } = await import("ws");
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(webSocketUrl(url), { ca, handshakeTimeout: 10_000 });
    socket.once("open", () => resolve(wsTransport(socket))).once("error", reject);
  });
}
