// Node's modules are fetched when first used, so this file also loads in a browser.
import type { ClientRequest, IncomingMessage } from "node:http";
import type { RequestOptions } from "node:https";
import type { TcpNetConnectOpts } from "node:net";
import { codeOf } from "../base/errors.ts";
import { sleep } from "../base/sleep.ts";
import { agentThrough, bareHost, isSocks, loginForProxy, proxyFor } from "./proxy.ts";
import type { HttpRequest, HttpResponse, Transport } from "./transport.ts";

/** How long the unread end of a response may take to arrive before its connection is given up. */
const DRAIN_MS = 1000;
/**
 * A model sends a packet for each token, and waking up for each costs far more than reading it. So once a response has
 * shown itself to be a long trickle, packets are left to gather in the kernel for less than a frame's time.
 */
const PACE_MS = 40;
const UNPACED_CHUNKS = 32;
const TRICKLE_BYTES = 32 * 1024;
/** Node abandons an address after 250 ms, which on a slow line is before any can answer. */
const ATTEMPT_MS = 1500;
/** Makes the socket stop reading as soon as we do. */
const NO_READ_AHEAD = { readableHighWaterMark: 1 };

/** What to pass to Node to send a request. Its `headers` go on top of the request's own. */
export type Route = [url: URL, options: RequestOptions];

/** Resolves when the connection of the last whole response can be used again. Only the next request waits for that. */
let freeing: Promise<unknown> | undefined;

export const nodeTransport: Transport = async (request) => {
  await freeing;
  const url = new URL(request.url);
  const via = proxyFor(url, request.proxy);
  if (request.addresses) return exchange(url, await pinnedRoute(url, request.addresses, via), request);
  return via ? exchange(...(await routeThrough(via, url)), request) : exchange(url, {}, request);
};

/** An HTTP proxy is handed a plain request as it is. All else is tunnelled. */
export async function routeThrough(via: URL, url: URL): Promise<Route> {
  if (url.protocol === "https:" || isSocks(via)) return [url, { agent: await agentThrough(via) }];
  const headers = { host: url.host, ...loginForProxy(via) };
  return [new URL(via.origin), { path: url.origin + url.pathname + url.search, headers }];
}

async function pinnedRoute(url: URL, addresses: string[], via: URL | undefined): Promise<RequestOptions> {
  if (!via) return { agent: false, ...lookupAmong(addresses) };
  const servername = process.getBuiltinModule("net").isIP(bareHost(url)) ? undefined : url.hostname;
  return { agent: await agentThrough(via), hostname: addresses[0], servername, headers: { host: url.host } };
}

export const clientFor = (url: URL): typeof import("node:http") | typeof import("node:https") =>
  url.protocol === "https:" ? process.getBuiltinModule("https") : process.getBuiltinModule("http");

/** The options that make a connection try these addresses in turn, in place of looking its host up. */
export function lookupAmong(addresses: string[]): Pick<TcpNetConnectOpts, "lookup" | "autoSelectFamilyAttemptTimeout"> {
  const answers = addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
  return {
    // A connection that fails at once must not do so before its caller can listen for that.
    lookup: (_name, { all }, found) =>
      setImmediate(() => (all ? found(null, answers) : found(null, addresses[0] ?? "", answers[0]?.family))),
    autoSelectFamilyAttemptTimeout: ATTEMPT_MS,
  };
}

/** Whether a request that got no answer met a kept connection which the server had just closed. */
export const wasStale = (request: ClientRequest, error: unknown): boolean =>
  request.reusedSocket && ["ECONNRESET", "EPIPE"].includes(codeOf(error) ?? "");

function exchange(url: URL, route: RequestOptions, request: HttpRequest): Promise<HttpResponse> {
  const { method, body, signal, isPaced = false } = request;
  const options = {
    ...route,
    ...(isPaced && NO_READ_AHEAD),
    method,
    headers: { ...request.headers, ...route.headers },
  };
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    let incoming: IncomingMessage | undefined;
    const outgoing = clientFor(url).request(url, options, (response) => {
      incoming = response;
      const entries = Object.entries(response.headers).map(([name, value]) => [name, String(value)]);
      resolve({
        status: response.statusCode ?? 0,
        headers: Object.fromEntries(entries),
        body: chunksOf(response, isPaced),
      });
    });
    const abort = (): void => {
      reject(signal?.reason);
      (incoming ?? outgoing).destroy(signal?.reason);
    };
    signal?.addEventListener("abort", abort);
    outgoing.on("close", () => signal?.removeEventListener("abort", abort));
    outgoing.on("error", (error) => {
      if (!incoming && wasStale(outgoing, error)) resolve(exchange(url, route, request));
      else reject(error);
    });
    outgoing.end(body);
  });
}

/** A reader that stops at the stream's last event leaves the connection fit for the next request. */
async function* chunksOf(response: IncomingMessage, isPaced: boolean): AsyncGenerator<Uint8Array> {
  try {
    let count = 0;
    for await (const chunk of response.iterator({ destroyOnReturn: false })) {
      yield chunk;
      if (isPaced && ++count > UNPACED_CHUNKS && chunk.length < TRICKLE_BYTES && !response.complete)
        await sleep(PACE_MS);
    }
  } catch (error) {
    // What arrived before the connection broke may be the whole reply.
    for (let rest = response.read(); rest; rest = response.read()) yield rest;
    throw error;
  } finally {
    if (!response.destroyed) release(response);
  }
}

function release(response: IncomingMessage): void {
  const closed = new Promise((resolve) => response.on("close", resolve).resume());
  if (response.complete) freeing = closed;
  else {
    response.socket.unref();
    const timer = setTimeout(() => response.destroy(), DRAIN_MS).unref();
    response.on("close", () => clearTimeout(timer));
  }
}
