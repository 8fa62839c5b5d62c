// How a sign-in's answer gets from the browser back to Belay.
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { rejectOnAbort } from "./sleep.ts";

export interface Listener {
  redirectUrl: string;
  /** The query that the browser came back with. */
  arrival: Promise<URLSearchParams>;
  close(): void;
}

/**
 * Waits on loopback for the browser, at the port of `address`, else at `port`, else at any.
 * A request that is not ours changes nothing.
 */
export async function listen(address: string, isOurs: (target: URL) => boolean, port = 0): Promise<Listener> {
  const url = new URL(address);
  const server = http.createServer();
  const arrival = new Promise<URLSearchParams>((resolve) => {
    server.on("request", (request, response) => {
      const target = URL.parse(request.url ?? "", address);
      response.setHeader("connection", "close");
      if (!target || !isOurs(target)) return void response.writeHead(404).end();
      response.setHeader("content-type", "text/plain; charset=utf-8");
      response.end("You can close this page and return to Belay.\n", () => resolve(target.searchParams));
    });
  });
  await once(server.listen(Number(url.port || port), url.hostname === "[::1]" ? "::1" : "127.0.0.1"), "listening");
  const isExact = Number(url.port) > 0;
  url.port = String((server.address() as AddressInfo).port);
  return { redirectUrl: isExact ? address : url.href, arrival, close: () => server.close().closeAllConnections() };
}

/**
 * The browser's return or, for a browser on another machine, what the user pastes: whichever is first.
 * An empty answer goes on waiting for the browser.
 */
export async function awaitReturn(
  { arrival }: Listener,
  paste: { ask(signal: AbortSignal): Promise<string>; read(text: string): URLSearchParams },
  cancel?: AbortSignal,
): Promise<URLSearchParams> {
  const finished = new AbortController();
  const signal = AbortSignal.any([finished.signal, cancel ?? finished.signal]);
  signal.throwIfAborted();
  const pasted = paste.ask(signal).then((text) => (text.trim() ? paste.read(text.trim()) : arrival));
  try {
    return await Promise.race([rejectOnAbort(signal), arrival, pasted]);
  } finally {
    finished.abort();
  }
}
