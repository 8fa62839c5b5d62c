// The one way from confined commands to other machines. The kernel stops a program as it connects, and `route` says
// where that connection goes instead. Where it cannot be redirected, proxy variables send the program here.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import net, { type AddressInfo, type Socket } from "node:net";
import { codeOf, messageOf } from "../base/errors.ts";
import { type HostAccess, Refusal } from "./access.ts";
import type { Authority } from "./authority.ts";
import { answeringAddress, tunnel, type Way } from "./dial.ts";
import { authorityOf, type Endpoint, endpointOf, isAddress, isThisMachine, labelOf } from "./hosts.ts";
import type { Login } from "./logins.ts";
import { hostsFile, StandInNames } from "./names.ts";
import { basicFrom, proxyFor } from "./proxy.ts";
import type { ProxyServer } from "./proxy-server.ts";
import { needsProxyVariables, proxyVariables, runtimeVariables } from "./proxy-variables.ts";
import type { Env } from "./tool-settings.ts";

export interface GatewayOptions {
  access: HostAccess;
  gating: Gating;
  logins: Login[];
  /** Needed if a login is for an HTTPS host. */
  authority?: Authority;
  /** Every proxy that the user has set up. Commands reach them only through the gateway. */
  proxies: URL[];
  /** Asks about a change that would be made with a login. Throws a `Refusal`. */
  approve(change: string, signal: AbortSignal): Promise<void>;
}

/** What can be done here with a connection that does not come through the proxy. */
export type Gating = "redirects" | "observes" | "none";

/** What the process that stops commands' connections must know. All ports are on loopback. */
export interface GatewayPorts {
  gateway: number;
  /** Connections to these go to `route` too. */
  diverted: number[];
}

export interface Connection {
  address: string;
  port: number;
  /** The port of the command's own socket. Absent for datagrams. */
  from?: number;
  /** Of the program that connects, with a NUL after each word. Absent for datagrams. */
  commandLine?: string;
  /** It is for the gateway of a process that had this session before. */
  isFormerGateway: boolean;
}

export type Routing = { address: string; port: number } | "ECONNREFUSED" | "EHOSTUNREACH" | "ENETUNREACH";

const DNS_PORT = 53;
const MAX_NOTES = 5;
/** How long a host's address is used again. A command stands still while one is being found. */
const ADDRESS_KEPT_MS = 60_000;
/** How much of a download may wait for a command. With Node's 16 KB, the host would be paused after every chunk. */
const WAITING_BYTES = 2 ** 20;
/** It takes no certificates from variables, so it would reject Belay's. */
const JAVA = /^(?:[^\0]*\/)?java\0/;
const NO_WAY_OUT =
  /not resolve|name resolution|Network is unreachable|UnknownHost|dns error|ENOTFOUND|EAI_AGAIN|ENETUNREACH|connect EPERM/i;
const USE_THE_PROXY = "In this sandbox, a program reaches other machines only through the proxy in https_proxy.";
const OWN_RESOLVER =
  "In this sandbox, a program with its own DNS client may not find allowed hosts. Run it with https_proxy=$BELAY_PROXY.";
const DATAGRAMS = "The sandbox lets no UDP leave this machine.";

const isSame = (one: Endpoint, other: Endpoint): boolean =>
  one.port === other.port && (one.host === other.host || (isThisMachine(one.host) && isThisMachine(other.host)));

export class Gateway {
  readonly #options: GatewayOptions;
  readonly #loginHosts: Required<Endpoint>[];
  readonly #localLogins: Required<Endpoint>[];
  readonly #password = randomBytes(16).toString("hex");
  readonly #listener = net.createServer({
    allowHalfOpen: true,
    pauseOnConnect: true,
    noDelay: true,
    highWaterMark: WAITING_BYTES,
  });
  readonly #names = new StandInNames((host, isGuess) => this.#mayExist(host, isGuess));
  readonly #hostsFile = hostsFile();
  readonly #sockets = new Set<Socket>();
  /** What to do with the connection that is about to come from each port. */
  readonly #expected = new Map<number | undefined, (socket: Socket) => Promise<void>>();
  /** The answers about changes hold until a command ends. */
  readonly #changes = new Map<string, Promise<void>>();
  readonly #ways = new Map<string, Promise<Way>>();
  /** The programs that have rejected Belay's certificate. They get the real host, and no login. */
  readonly #distrusting = new Set<string>();
  readonly #notes = new Set<string>();
  #commands = 0;
  /** Made when something first waits on behalf of the running commands. */
  #waiting: AbortController | undefined;
  #server: Promise<ProxyServer> | undefined;
  #namesPort = 0;
  #port = 0;
  #variables: Env | undefined;

  private constructor(options: GatewayOptions) {
    this.#options = options;
    this.#loginHosts = options.logins.map(({ origin }) => endpointOf(new URL(origin)));
    this.#localLogins = this.#loginHosts.filter(({ host }) => isThisMachine(host));
  }

  static async open(options: GatewayOptions): Promise<Gateway> {
    const gateway = new Gateway(options);
    gateway.#listener.on("connection", (socket) => gateway.#accept(socket));
    await once(gateway.#listener.listen(0, "127.0.0.1").unref(), "listening");
    gateway.#port = (gateway.#listener.address() as AddressInfo).port;
    gateway.#namesPort = await gateway.#names.listen();
    return gateway;
  }

  get variables(): Env {
    if (this.#variables) return this.#variables;
    const { env } = process;
    const { gating, authority } = this.#options;
    const proxy = this.#url;
    // Without `ndots:0`, a name with a search domain added would be tried first, and get a stand-in address.
    const steering =
      gating === "redirects"
        ? {
            RES_OPTIONS: "ndots:0",
            ...(needsProxyVariables(env) ? proxyVariables(proxy, false, env) : { BELAY_PROXY: proxy.href }),
          }
        : { ...proxyVariables(proxy, this.#localLogins.length > 0, env), ...runtimeVariables(proxy, env) };
    this.#variables = { ...steering, ...authority?.variables };
    return this.#variables;
  }

  get ports(): GatewayPorts {
    const { proxies, gating } = this.#options;
    const special = [...proxies.map(endpointOf), ...(gating === "redirects" ? this.#localLogins : [])];
    return { gateway: this.#port, diverted: [DNS_PORT, ...special.map(({ port }) => port)] };
  }

  /** Call it as a command starts, and its result as that ends, to get what the model should be told. */
  watch(): (hasFailed: boolean, output: string) => Promise<string[]> {
    this.#commands++;
    return async (hasFailed, output) => {
      if (--this.#commands === 0 && this.#waiting) {
        this.#waiting.abort();
        this.#waiting = undefined;
        // The questions that this withdraws leave their notes first.
        await new Promise(setImmediate);
      }
      this.#changes.clear();
      // Programs also aim a datagram socket at some address only to learn their own.
      if (!hasFailed) this.#notes.delete(DATAGRAMS);
      if (hasFailed && this.#notes.size === 0 && NO_WAY_OUT.test(output))
        this.#note(this.variables.BELAY_PROXY ? OWN_RESOLVER : USE_THE_PROXY);
      const notes = [...this.#notes];
      this.#notes.clear();
      return notes;
    };
  }

  /** Never rejects. */
  async route({ address, port, from, commandLine = "", isFormerGateway }: Connection): Promise<Routing> {
    const endpoint = { host: this.#hostAt(address, port), port };
    const isLocal = isThisMachine(address);
    if (from === undefined) {
      if (port === DNS_PORT) return { address: "127.0.0.1", port: this.#namesPort };
      if (!isLocal) this.#note(DATAGRAMS);
      return isLocal ? { address, port } : "ENETUNREACH";
    }
    const takeOver = (handle: (socket: Socket) => Promise<void>): Routing => {
      if (this.#options.gating === "redirects") this.#expected.set(from, handle);
      return { address: "127.0.0.1", port: this.#port };
    };
    const via = this.#proxyAt(endpoint);
    if (via || isFormerGateway) return takeOver(async (socket) => (await this.#proxyServer()).serve(socket, { via }));
    try {
      const way = await this.#wayForConnection(endpoint);
      const withLogin = this.#loginHosts.find((one) => isSame(one, endpoint));
      if (withLogin && !JAVA.test(commandLine) && !this.#distrusting.has(commandLine))
        return takeOver(async (socket) => (await this.#proxyServer()).impersonate(socket, withLogin, { commandLine }));
      const [real = address] = isLocal ? [] : (way.addresses ?? []);
      // A stand-in is an IPv4 address, and the socket that the command made for it cannot reach an IPv6 one.
      const canGoItself = !way.via && (address.includes(":") || !real.includes(":"));
      return canGoItself ? { address: real, port } : takeOver((socket) => tunnel(socket, endpoint, way));
    } catch (error) {
      return error instanceof Refusal ? "ECONNREFUSED" : "EHOSTUNREACH";
    }
  }

  async close(): Promise<void> {
    this.#waiting?.abort();
    this.#listener.close();
    this.#names.close();
    for (const socket of this.#sockets) socket.destroy();
    (await this.#server)?.close();
  }

  get #url(): URL {
    return new URL(`http://belay:${this.#password}@127.0.0.1:${this.#port}`);
  }

  get #whileCommandsRun(): AbortController {
    this.#waiting ??= new AbortController();
    return this.#waiting;
  }

  #accept(socket: Socket): void {
    this.#sockets.add(socket.unref());
    socket.on("error", () => {}).on("close", () => this.#sockets.delete(socket));
    const expected = socket.remoteAddress === "127.0.0.1" ? this.#expected.get(socket.remotePort) : undefined;
    if (expected) this.#expected.delete(socket.remotePort);
    (expected?.(socket) ?? this.#proxyServer().then((server) => server.serve(socket))).catch(() => socket.destroy());
  }

  #proxyServer(): Promise<ProxyServer> {
    const { logins, authority } = this.#options;
    this.#server ??= import("./proxy-server.ts").then(
      ({ ProxyServer }) =>
        new ProxyServer({
          password: basicFrom(this.#url),
          // Java heeds a proxy but cannot log in to one. Where it has no other way, it gets all but the logins.
          admitsStrangers: this.#options.gating !== "redirects",
          logins,
          authority,
          wayTo: (url, via) =>
            this.#kept(`${url.protocol}${url.host} ${via}`, () => this.#wayTo(url, via ?? proxyFor(url))),
          approve: (change) => this.#approve(change),
          onDistrust: (host, commandLine) => this.#onDistrust(host, commandLine),
        }),
    );
    return this.#server;
  }

  /** For a program that connects by itself, and so can be given only one address. */
  #wayForConnection(endpoint: Required<Endpoint>): Promise<Way> {
    const authority = authorityOf(endpoint);
    return this.#kept(authority, async () => {
      const url = new URL(`${endpoint.port === 80 ? "http" : "https"}://${authority}`);
      const via = proxyFor(url);
      // Proxies seldom carry other protocols than the web's, so those take one only for a name that is unknown here.
      const way = await this.#wayTo(url, [80, 443].includes(endpoint.port) ? via : undefined).catch(
        (error: unknown) => {
          if (error instanceof Refusal || !via) throw error;
          return this.#wayTo(url, via);
        },
      );
      const address = way.via ? undefined : await answeringAddress(endpoint, way.addresses ?? []);
      return address ? { addresses: [address] } : way;
    });
  }

  /** A host that is permitted stays so. A refusal is not kept. */
  #kept(key: string, find: () => Promise<Way>): Promise<Way> {
    const kept = this.#ways.get(key);
    if (kept) return kept;
    const way = find();
    const forget = (): void => void this.#ways.delete(key);
    way.then(() => setTimeout(forget, ADDRESS_KEPT_MS).unref(), forget);
    this.#ways.set(key, way);
    return way;
  }

  async #wayTo(url: URL, via: URL | undefined): Promise<Way> {
    const endpoint = endpointOf(url);
    try {
      const local = this.#localAddressesOf(endpoint);
      const attempt = { signal: AbortSignal.any([this.#whileCommandsRun.signal]), isProxied: via !== undefined };
      const addresses = local ?? (await this.#options.access.addressesFor(endpoint, attempt));
      const leadsOn = (host: string): boolean =>
        this.#proxyAt({ ...endpoint, host }) !== undefined || (endpoint.port === DNS_PORT && isThisMachine(host));
      if ([endpoint.host, ...(addresses ?? [])].some(leadsOn))
        throw new Refusal(`The sandbox refused ${labelOf(endpoint)}, which would lead on to any host.`);
      return { via: local ? undefined : via, addresses };
    } catch (error) {
      if (error instanceof Refusal) this.#note(error.message);
      else if (!proxyFor(url)) {
        const cause =
          codeOf(error) === "ENOTFOUND" ? "no such host exists" : `looking it up failed (${messageOf(error)})`;
        this.#note(`The sandbox allows ${endpoint.host}, but ${cause}.`);
      }
      throw error;
    }
  }

  /** The user's own names for this machine count too, unless one is also the name of an allowed host elsewhere. */
  #localAddressesOf(endpoint: Endpoint): string[] | undefined {
    const { host } = endpoint;
    if (isThisMachine(host)) return isAddress(host) ? [host] : ["127.0.0.1", "::1"];
    const addresses = this.#hostsFile.flatMap(({ address, name }) => (name === host ? address : []));
    return addresses.length > 0 && addresses.every(isThisMachine) && !this.#options.access.isAllowed(endpoint)
      ? addresses
      : undefined;
  }

  /** The name that a command looked up to get this address, or else the address. */
  #hostAt(address: string, port: number): string {
    if (isThisMachine(address)) return address;
    const names = [
      this.#names.nameAt(address) ?? [],
      ...this.#hostsFile.map((line) => (line.address === address ? line.name : [])),
    ].flat();
    return [...names, address].find((host) => this.#options.access.isAllowed({ host, port })) ?? names[0] ?? address;
  }

  #proxyAt(endpoint: Endpoint): URL | undefined {
    return this.#options.proxies.find((url) => isSame(endpointOf(url), endpoint));
  }

  #mayExist(host: string, isGuess: boolean): boolean {
    if (isGuess) return this.#options.access.isAllowed({ host });
    try {
      if (!this.#options.proxies.some(({ hostname }) => hostname === host)) this.#options.access.checkEarly({ host });
      return true;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.#note(error.message);
      return false;
    }
  }

  #approve(change: string): Promise<void> {
    const answer = this.#changes.get(change) ?? this.#options.approve(change, this.#whileCommandsRun.signal);
    this.#changes.set(change, answer);
    answer.catch((error: unknown) => error instanceof Refusal && this.#note(error.message));
    return answer;
  }

  #onDistrust(host: string, commandLine: string | undefined): void {
    if (commandLine) this.#distrusting.add(commandLine);
    const remedy = commandLine ? "Run it again unchanged to connect without the login" : "Make it trust $SSL_CERT_FILE";
    this.#note(
      `A program rejected the certificate with which the sandbox adds the user's login for ${host}. ${remedy}.`,
    );
  }

  #note(text: string): void {
    if (this.#notes.size < MAX_NOTES) this.#notes.add(text);
  }
}
