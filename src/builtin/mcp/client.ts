// Everything that needs the MCP library at run time is reached through here, so that it loads with the first server.
import { pathToFileURL } from "node:url";
import {
  Client,
  type ClientOptions,
  InsufficientScopeError,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { codeOf, messageOf } from "../../base/errors.ts";
import { sleep, within } from "../../base/sleep.ts";
import { truncateLine } from "../../base/truncate.ts";
import { VERSION } from "../../base/version.ts";
import { authorizationFor } from "./authorization.ts";
import type { Server } from "./config.ts";
import { updateCredentials, usesOAuth } from "./credentials.ts";
import { fetchFor } from "./fetch.ts";
import { type Host, SignInRequired } from "./host.ts";
import { StdioTransport } from "./stdio.ts";
import { resolveValues } from "./values.ts";

const STATELESS_PROTOCOL = "2026-07-28";
const RETRY_DELAYS_MS = [250, 1000];
const FAREWELL_MS = 500;

export interface LinkOptions {
  server: Server;
  host: Host;
  timeout: number;
  /** Aborts the attempt to connect. */
  signal: AbortSignal;
  log(text: string): void;
  onListChange(): void;
}

/** One conversation with a server, from its handshake to its end. */
export class Link {
  readonly client: Client;
  private readonly transport: Transport;
  private readonly options: LinkOptions;

  private constructor(options: LinkOptions, transport: Transport, isStateless: boolean) {
    this.options = options;
    this.transport = transport;
    this.client = new Client({ name: "belay", version: VERSION }, clientOptions(options, isStateless));
    this.client.setRequestHandler("roots/list", () => ({ roots: [{ uri: pathToFileURL(options.host.cwd).href }] }));
    this.client.setNotificationHandler("notifications/message", ({ params: { level, data } }) =>
      options.log(`${level}: ${typeof data === "string" ? data : JSON.stringify(data)}\n`),
    );
  }

  /** Starts with `initialize`, since an older server can break on anything else, and goes stateless if it is refused. */
  static async open(options: LinkOptions): Promise<Link> {
    const { server, signal, timeout } = options;
    let isStateless = server.config.protocol === STATELESS_PROTOCOL;
    let refusal: unknown;
    for (const delays = [...RETRY_DELAYS_MS]; ; ) {
      const link = new Link(options, await transportFor(options), isStateless);
      // The handshake's last message has no time limit, and heeds no signal.
      const abandon = (): void => void (server.config.url && link.close());
      try {
        signal.addEventListener("abort", abandon);
        await link.client.connect(link.transport, { signal, timeout });
        return link;
      } catch (error) {
        const failure = await link.explain(refusal ?? error);
        await link.close();
        const status = error instanceof SdkHttpError ? error.status : 0;
        const delay = status === 408 || status === 429 || status >= 500 ? delays.shift() : undefined;
        if (delay && (await sleep(delay, signal))) continue;
        if (isStateless || signal.aborted || !(error instanceof ProtocolError || status === 400)) throw failure;
        isStateless = true;
        refusal = error;
      } finally {
        signal.removeEventListener("abort", abandon);
      }
    }
  }

  /** Why the conversation ended by itself. */
  get ending(): string {
    return (this.transport instanceof StdioTransport && this.transport.ending) || "the connection closed";
  }

  /** The server no longer knows this conversation, so it has not acted on the request. */
  isForgotten(error: unknown): boolean {
    return error instanceof SdkHttpError && error.status === 404 && this.transport.sessionId !== undefined;
  }

  /** The library's error in words that the user or the model can act on. */
  async explain(error: unknown): Promise<Error> {
    const { server, host, timeout } = this.options;
    if (error instanceof SignInRequired) return error;
    if (error instanceof InsufficientScopeError && usesOAuth(server)) {
      await updateCredentials(host.agentDir, server, (now) => now && { ...now, missingScope: error.requiredScope });
      return new SignInRequired({ resourceMetadataUrl: error.resourceMetadataUrl });
    }
    if (error instanceof SdkHttpError && error.status === 401 && usesOAuth(server)) return new SignInRequired({});
    const code = error instanceof SdkError ? error.code : undefined;
    if (code === SdkErrorCode.RequestTimeout) return new Error(`it gave no answer in ${timeout / 1000} seconds`);
    if (code === SdkErrorCode.ConnectionClosed) return new Error(this.ending);
    const status = error instanceof SdkHttpError ? `HTTP ${error.status}: ` : "";
    return new Error(status + truncateLine(messageOf(error) || (codeOf(error) ?? "it failed"), 2000).text);
  }

  async close(): Promise<void> {
    if (this.transport instanceof StreamableHTTPClientTransport) {
      await within(this.transport.terminateSession(), FAREWELL_MS);
    }
    await this.transport.close();
  }
}

function clientOptions({ onListChange, log }: LinkOptions, isStateless: boolean): ClientOptions {
  const changes = { autoRefresh: false, debounceMs: 0, onChanged: onListChange };
  return {
    capabilities: { roots: {} },
    versionNegotiation: { mode: isStateless ? { pin: STATELESS_PROTOCOL } : "legacy" },
    listChanged: { tools: changes, prompts: changes },
    logger: { warn: (...words) => log(`${words.join(" ")}\n`) },
    // A result that strays from its schema still tells the model what the call did.
    jsonSchemaValidator: {
      getValidator: () => (data) => ({ valid: true, data: data as never, errorMessage: undefined }),
    },
  };
}

async function transportFor({ server, host, log, signal }: LinkOptions): Promise<Transport> {
  const { url, headers } = server.config;
  if (!url) return new StdioTransport(server.config, host, log, signal);
  return new StreamableHTTPClientTransport(new URL(url), {
    fetch: fetchFor(host),
    requestInit: { headers: await resolveValues(headers, host, signal) },
    authProvider: authorizationFor(server, host),
    redirectPolicy: "same-origin",
    onInsufficientScope: "throw",
  });
}
