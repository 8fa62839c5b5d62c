// Speaks HTTP to commands: as their proxy, and as the host itself where a login is to be added. It decides nothing.
import { once } from "node:events";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import https from "node:https";
import type { Socket } from "node:net";
import { finished } from "node:stream";
import tls from "node:tls";
import { codeOf, messageOf } from "../base/errors.ts";
import { Refusal } from "./access.ts";
import type { Authority } from "./authority.ts";
import { inspect } from "./changes.ts";
import { tunnel, type Way, withLargeReads } from "./dial.ts";
import { authorityOf, type Endpoint, endpointOf } from "./hosts.ts";
import { isStandIn, type Login, loginsFor } from "./logins.ts";
import { clientFor, lookupAmong, type Route, routeThrough, wasStale } from "./node-transport.ts";

export interface ProxyRules {
  /** The Proxy-Authorization that only this session's commands know. */
  password: string;
  /** Whether a connection without the password is served. It never gets a login. */
  admitsStrangers: boolean;
  logins: Login[];
  authority: Authority | undefined;
  /** `via` is the proxy that the command chose. Throws a `Refusal`. */
  wayTo(url: URL, via: URL | undefined): Promise<Way>;
  /** Throws a `Refusal`. */
  approve(change: string): Promise<void>;
  /** A program has rejected the certificate with which Belay answered for this host. */
  onDistrust(host: string, commandLine: string | undefined): void;
}

/** What is already settled about a connection. */
interface Visitor {
  /** The user's proxy, which the command thinks it has reached. */
  via?: URL;
  /** The host that the command thinks it has reached. */
  origin?: string;
  /** Of the program that connects. */
  commandLine?: string;
}

const TLS_HANDSHAKE = 0x16;
const HOP_BY_HOP = /^(?:connection|keep-alive|proxy-.*|te|upgrade|expect)$/i;
const REJECTION = /_ALERT_.*(?:_CA|CERTIFICATE)/;
const CONNECTED = "HTTP/1.1 200 Connected\r\n\r\n";
const CHALLENGE = 'Basic realm="Belay"';

export class ProxyServer {
  readonly #rules: ProxyRules;
  readonly #server = http.createServer({ requireHostHeader: false, keepAliveTimeout: 0, maxHeaderSize: 2 ** 17 });
  readonly #visitors = new WeakMap<Socket, Visitor>();
  readonly #keptAgents = { plain: agentOf(http, true), secure: agentOf(https, true) };

  constructor(rules: ProxyRules) {
    this.#rules = rules;
    this.#server.on("request", (request, response) =>
      this.#forward(request, response).catch((error: unknown) => {
        if (response.headersSent) response.destroy();
        else response.writeHead(statusOf(error), { "content-type": "text/plain" }).end(`${messageOf(error)}\n`);
      }),
    );
    this.#server.on("connect", (request, socket: Socket, head) =>
      this.#connect(request, socket, head).catch((error: unknown) => {
        socket.resume().end(`HTTP/1.1 ${statusOf(error)} Refused by Belay\r\n\r\n${messageOf(error)}\n`);
      }),
    );
  }

  serve(socket: Socket, visitor?: Visitor): void {
    if (visitor) this.#visitors.set(socket, visitor);
    this.#server.emit("connection", socket);
    socket.resume();
  }

  /** Answers as the host at `endpoint`, with or without TLS as the command begins. */
  async impersonate(socket: Socket, endpoint: Required<Endpoint>, { via, commandLine }: Visitor): Promise<void> {
    await once(socket, "readable");
    const first: Buffer | null = socket.read();
    if (!first) return void socket.destroy();
    socket.unshift(first);
    if (first[0] !== TLS_HANDSHAKE) return this.serve(socket, { via, origin: `http://${authorityOf(endpoint)}` });
    const secureContext = await this.#rules.authority?.contextFor(endpoint.host);
    const options = { secureContext, ALPNProtocols: ["http/1.1"], highWaterMark: socket.writableHighWaterMark };
    const secure = new tls.TLSSocket(socket, { isServer: true, ...options });
    secure.on(
      "error",
      (error) => REJECTION.test(codeOf(error) ?? "") && this.#rules.onDistrust(endpoint.host, commandLine),
    );
    this.serve(secure, { via, origin: `https://${authorityOf(endpoint)}` });
  }

  close(): void {
    for (const agent of Object.values(this.#keptAgents)) agent.destroy();
  }

  #isKnown({ socket, headers }: IncomingMessage): boolean {
    return this.#visitors.has(socket) || headers["proxy-authorization"] === this.#rules.password;
  }

  #mustLogIn(request: IncomingMessage): boolean {
    return !this.#rules.admitsStrangers && !this.#isKnown(request);
  }

  #hasLogin(endpoint: Endpoint): boolean {
    return this.#rules.logins.some(({ origin }) => authorityOf(endpointOf(new URL(origin))) === authorityOf(endpoint));
  }

  async #connect(request: IncomingMessage, socket: Socket, head: Buffer): Promise<void> {
    const endpoint = endpointOf(new URL(`https://${request.url}`));
    if (this.#mustLogIn(request))
      return void socket
        .resume()
        .end(`HTTP/1.1 407 Login needed\r\nproxy-authenticate: ${CHALLENGE}\r\nconnection: close\r\n\r\n`);
    const { via } = this.#visitors.get(socket) ?? {};
    const way = await this.#rules.wayTo(new URL(`${endpoint.port === 80 ? "http" : "https"}://${request.url}`), via);
    socket.unshift(head);
    if (!this.#hasLogin(endpoint) || !this.#isKnown(request)) return tunnel(socket, endpoint, way, CONNECTED);
    socket.write(CONNECTED);
    await this.impersonate(socket, endpoint, { via });
  }

  async #forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { via, origin } = this.#visitors.get(request.socket) ?? {};
    const url = new URL(origin && request.url?.startsWith("/") ? origin + request.url : (request.url ?? ""));
    if (this.#mustLogIn(request)) return void response.writeHead(407, { "proxy-authenticate": CHALLENGE }).end();
    const way = await this.#rules.wayTo(url, via);
    // A login that the command brought itself, as from the project's settings, stays.
    const getsLogin = this.#isKnown(request) && isStandIn(request.headers.authorization);
    const logins = getsLogin ? loginsFor(url, this.#rules.logins) : [];
    let incoming = await this.#pass(request, response, { url, way, logins });
    if (incoming.statusCode === 401 && request.method === "GET" && logins[0]?.renew) {
      incoming.resume();
      logins[0].renew(url.pathname);
      incoming = await this.#pass(request, response, { url, way, logins });
    }
    const passed = incoming.rawHeaders.filter((_, index, all) => !HOP_BY_HOP.test(all[index - (index % 2)] ?? ""));
    gather(request.socket);
    response.writeHead(incoming.statusCode ?? 502, passed).flushHeaders();
    incoming.on("data", () => gather(request.socket)).on("error", () => response.destroy());
    incoming.pipe(response);
  }

  /** Sends the request on, with the first of the logins that turns out to exist. Resolves to the host's answer. */
  async #pass(
    request: IncomingMessage,
    response: ServerResponse,
    { url, way, logins }: { url: URL; way: Way; logins: Login[] },
  ): Promise<IncomingMessage> {
    const headers = Object.fromEntries(Object.entries(request.headers).filter(([name]) => !HOP_BY_HOP.test(name)));
    let authorization: string | undefined;
    for (const login of logins) authorization ??= await login.authorization(url.pathname);
    const { change, body } = authorization ? await inspect(request, url) : {};
    if (change) await this.#rules.approve(change);
    // A host may close a kept connection just as it is taken up, so only what can be sent again gets one.
    const isRepeatable = /^(?:GET|HEAD)$/.test(request.method ?? "") && !hasBody(request);
    const kept = this.#keptAgents[url.protocol === "https:" ? "secure" : "plain"];
    const agent = isRepeatable ? kept : agentOf(clientFor(url), false);
    const direct = { agent, ...lookupAmong(way.addresses ?? []) };
    const [target, route]: Route = way.via ? await routeThrough(way.via, url) : [url, direct];
    const options = {
      ...route,
      method: request.method,
      // On a shared server, another Host would lead past the list, with the login.
      headers: { ...headers, ...route.headers, host: url.host, ...(authorization && { authorization }) },
      secureContext: target.protocol === "https:" ? this.#rules.authority?.userTrust() : undefined,
    };
    const outgoing = clientFor(target)
      .request(target, options)
      .on("error", () => {});
    finished(response, (error) => error && outgoing.destroy());
    if (body) outgoing.end(body);
    else request.pipe(outgoing);
    const [incoming] = await once(outgoing, "response").catch(async (error: unknown) => {
      if (!isRepeatable || !wasStale(outgoing, error) || response.destroyed) throw error;
      return [await this.#pass(request, response, { url, way, logins })];
    });
    // Node would take a reset for the end of an answer that has no length.
    outgoing.on("error", (error) => incoming.complete || incoming.destroy(error));
    return incoming;
  }
}

/** Node's parser copies a body's chunks, so they can be lent to it. */
function agentOf({ Agent }: typeof http | typeof https, keepAlive: boolean): http.Agent {
  const agent = new Agent({ keepAlive, noDelay: true });
  const connect = agent.createConnection.bind(agent);
  agent.createConnection = (options) => withLargeReads((reads) => connect({ ...options, ...reads }) as Socket);
  return agent;
}

/** Sends all that is written in this turn of the event loop at once, since TLS yields only 16 KB at a time. */
function gather(socket: Socket): void {
  if (socket.writableCorked) return;
  socket.cork();
  setImmediate(() => socket.uncork());
}

const hasBody = ({ headers }: IncomingMessage): boolean =>
  Number(headers["content-length"]) > 0 || "transfer-encoding" in headers;

const statusOf = (error: unknown): number => (error instanceof Refusal ? 403 : 502);
