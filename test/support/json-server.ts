import http from "node:http";
import { serveOnLoopback } from "./loopback.ts";

/**
 * A loopback server that is closed after the test. `routes` maps a path to a JSON value, or to a function of the
 * recorded request and the response that returns one or ends the response itself. `fields` is a JSON or form body.
 */
export async function jsonServer(routes) {
  const requests = [];
  const server = http.createServer(async (incoming, response) => {
    const text = Buffer.concat(await incoming.toArray()).toString();
    const fields = text.startsWith("{") ? JSON.parse(text) : Object.fromEntries(new URLSearchParams(text));
    const request = { path: incoming.url.split("?")[0], headers: incoming.headers, fields };
    requests.push(request);
    const route = routes[request.path];
    if (route === undefined) return response.writeHead(404).end();
    const value = typeof route === "function" ? await route(request, response) : route;
    if (!response.headersSent) response.end(JSON.stringify(value));
  });
  return { url: await serveOnLoopback(server), requests };
}

/** A route that answers as Chat Completions does. */
export const chatReply =
  (content, promptTokens = 10) =>
  (_request, response) => {
    const chunk = {
      choices: [{ index: 0, delta: { content }, finish_reason: "stop" }],
      usage: { prompt_tokens: promptTokens, completion_tokens: 1 },
    };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  };
