// Opens connections to hosts that have been permitted.
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import net, { type Socket } from "node:net";
import { codeOf } from "../base/errors.ts";
import { authorityOf, type Endpoint, endpointOf } from "./hosts.ts";
import { clientFor, lookupAmong } from "./node-transport.ts";
import { agentThrough, isSocks, loginForProxy } from "./proxy.ts";

/** A permitted way to a host: through the user's proxy, or else to these addresses. */
export interface Way {
  via?: URL;
  addresses?: string[];
}

/** The command cannot time out while its connection is being routed, so the search for an address must. */
const PROBE_MS = 4000;
const READ_BYTES = 2 ** 20;

/**
 * Makes a socket that reads into one large buffer, which costs a fraction of a stream's many small ones. A chunk is
 * only lent: whoever keeps one must copy it, or pause the socket, which under TLS is not enough.
 */
export function withLargeReads(connect: (options: net.ConnectOpts) => Socket): Socket {
  const buffer = Buffer.allocUnsafe(READ_BYTES);
  const callback = (length: number): boolean => {
    const chunk = buffer.subarray(0, length);
    if (!socket.readableFlowing || socket.readableLength > 0) return socket.push(Buffer.from(chunk));
    socket.emit("data", chunk);
    return true;
  };
  const socket = connect({ onread: { buffer, callback } });
  return socket;
}

/** Joins a command's connection to a host, with `greeting` first. Each side may finish sending while the other goes on. */
export async function tunnel(command: Socket, endpoint: Required<Endpoint>, way: Way, greeting = ""): Promise<void> {
  const host = await (way.via ? dialThrough(way.via, endpoint) : dial(endpoint, way.addresses ?? []));
  if (command.destroyed) return void host.destroy();
  command.write(greeting);
  command.on("error", () => breakOff(host)).on("close", () => host.destroySoon());
  command.pipe(host.unref());
  host.on("error", () => breakOff(command));
  host.on("end", () => {
    // Node takes a reset that arrives together with data for an end. An empty write brings it out.
    if (host.writable && host.writableLength === 0) host.write("");
    if (codeOf(host.errored) !== "ECONNRESET") command.end();
  });
  host.on("data", (chunk) => {
    command.write(chunk, () => command.writableLength === 0 && host.resume());
    if (command.writableLength > 0) host.pause();
  });
}

/** An orderly close would pass a part off as the whole. Node cannot reset a connection under TLS. */
function breakOff(socket: Socket): void {
  if (socket.writableEnded || "encrypted" in socket) socket.destroySoon();
  else socket.resetAndDestroy();
}

/** With no addresses, the host is looked up. */
async function dial(endpoint: Required<Endpoint>, addresses?: string[]): Promise<Socket> {
  const options = { ...endpoint, ...(addresses && lookupAmong(addresses)), allowHalfOpen: true, noDelay: true };
  const host = withLargeReads((reads) => net.connect({ ...options, ...reads }));
  await once(host, "connect");
  return host;
}

async function dialThrough(via: URL, endpoint: Required<Endpoint>): Promise<Socket> {
  const path = authorityOf(endpoint);
  if (isSocks(via)) {
    const { SocksClient } = await import("socks");
    const { proxy } = (await agentThrough(via)) as import("socks-proxy-agent").SocksProxyAgent;
    return (await SocksClient.createConnection({ proxy, command: "connect", destination: endpoint })).socket;
  }
  const headers = { host: path, ...loginForProxy(via) };
  // Large reads are not safe to tunnel under TLS.
  const plain = via.protocol === "http:" && (await dial(endpointOf(via)));
  const route = plain ? { createConnection: () => plain } : { agent: false };
  const request = clientFor(via)
    .request(via.origin, { method: "CONNECT", path, headers, ...route })
    .end();
  const [{ statusCode }, socket, head] = (await once(request, "connect")) as [IncomingMessage, Socket, Buffer];
  socket.unshift(Buffer.from(head));
  if (statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`The user's proxy answered ${statusCode} for ${path}.`);
}

/** A command knows one stand-in for all of a host's addresses, so it cannot try them in turn. This finds one that answers. */
export async function answeringAddress(endpoint: Required<Endpoint>, addresses: string[]): Promise<string | undefined> {
  if (addresses.length < 2) return addresses[0];
  const socket = net.connect({ ...endpoint, ...lookupAmong(addresses) });
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(PROBE_MS) });
    return socket.remoteAddress;
  } catch {
    return addresses[0];
  } finally {
    socket.destroy();
  }
}
