import path from "node:path";
import {
  type AgentApp,
  type AgentContext,
  agent,
  type ClientCapabilities,
  type InitializeResponse,
  type LoadSessionResponse,
  type McpServer,
  PROTOCOL_VERSION,
  RequestError,
  type SessionInfo,
} from "@agentclientprotocol/sdk";
import { ExitStatus, messageOf, UserError } from "../../base/errors.ts";
import { sleep } from "../../base/sleep.ts";
import { VERSION } from "../../base/version.ts";
import type { SessionHandle } from "../../protocol/handle.ts";
import { configOptionsOf, setConfigOption } from "./config-options.ts";
import { ignoreClosure, Thread } from "./thread.ts";

export interface Opening {
  cwd: string;
  mcpServers?: McpServer[];
  /** A stored session of `cwd`; without one, the session is new. */
  sessionId?: string;
}

/** Where the editor's sessions come from. */
export interface AcpHost {
  /** Undefined if there is no such stored session. */
  open(opening: Opening): Promise<SessionHandle | undefined>;
  /** Newest first. */
  list(cwd: string | undefined, limit: number): Promise<SessionInfo[]>;
}

const INTRODUCTION: InitializeResponse = {
  protocolVersion: PROTOCOL_VERSION,
  agentInfo: { name: "belay", title: "Belay", version: VERSION },
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    mcpCapabilities: { http: true },
    sessionCapabilities: { list: {}, resume: {}, close: {} },
  },
};
const PAGE_SIZE = 100;
/** An extension may hold up the start, even with a question. The pickers then follow in an update. */
const START_WAIT_MS = 2000;
const JSON_RPC = { invalidParams: -32602, internalError: -32603 };

/** The agent's side of one connection to an editor. */
export class AcpAgent {
  readonly #host: AcpHost;
  readonly #threads = new Map<string, Thread>();
  #capabilities: ClientCapabilities = {};
  #opening: Promise<unknown> = Promise.resolve();

  constructor(host: AcpHost) {
    this.#host = host;
  }

  app(): AgentApp {
    return agent({ name: "belay" })
      .onRequest("initialize", ({ params }) => {
        this.#capabilities = params.clientCapabilities ?? {};
        return INTRODUCTION;
      })
      .onRequest("session/new", ({ params, client }) =>
        reported(async () => {
          const thread = await this.#open(params, client);
          return { sessionId: thread.id, ...(await introduce(thread)) };
        }),
      )
      .onRequest("session/load", ({ params, client }) =>
        reported(async () => {
          const thread = await this.#open(params, client);
          thread.follow();
          await thread.replay();
          return introduce(thread);
        }),
      )
      .onRequest("session/resume", ({ params, client }) =>
        reported(async () => introduce(await this.#open(params, client))),
      )
      .onRequest("session/list", ({ params }) =>
        reported(async () => {
          const start = Number(params.cursor ?? 0);
          if (!Number.isSafeInteger(start) || start < 0) throw new UserError("The cursor is not one that Belay gave.");
          const end = start + PAGE_SIZE;
          const sessions = await this.#host.list(params.cwd ?? undefined, end + 1);
          return { sessions: sessions.slice(start, end), nextCursor: sessions.length > end ? String(end) : undefined };
        }),
      )
      .onRequest("session/close", async ({ params }) => {
        const thread = this.#thread(params);
        this.#threads.delete(thread.id);
        await thread.close();
      })
      .onRequest("session/set_config_option", ({ params }) =>
        reported(async () => {
          const { handle } = this.#thread(params);
          await setConfigOption(handle, params.configId, String(params.value));
          return { configOptions: await configOptionsOf(handle) };
        }),
      )
      .onRequest("session/prompt", ({ params, signal }) =>
        reported(async () => {
          const thread = this.#thread(params);
          signal.addEventListener("abort", () => thread.cancel().catch(ignoreClosure));
          return { stopReason: await thread.prompt(params.prompt) };
        }),
      )
      .onNotification("session/cancel", ({ params }) => this.#threads.get(params.sessionId)?.cancel());
  }

  async close(): Promise<void> {
    await this.#opening;
    await Promise.all([...this.#threads.values()].map((thread) => thread.close()));
  }

  #thread({ sessionId }: { sessionId: string }): Thread {
    const thread = this.#threads.get(sessionId);
    if (!thread) throw RequestError.sessionNotFound(sessionId);
    return thread;
  }

  /** One at a time, so that a session that is asked for twice opens once. */
  #open(opening: Opening, client: AgentContext): Promise<Thread> {
    const { cwd, sessionId = "" } = opening;
    const opened = this.#opening.then(async () => {
      const known = this.#threads.get(sessionId);
      if (known) return known;
      if (!path.isAbsolute(cwd)) throw new UserError(`"${cwd}" is not an absolute path. Give the folder in full.`);
      const handle = await this.#host.open(opening);
      if (!handle) throw RequestError.sessionNotFound(sessionId);
      const thread = new Thread(handle, await handle.watch(), { client, capabilities: this.#capabilities });
      this.#threads.set(thread.id, thread);
      return thread;
    });
    this.#opening = Promise.allSettled([opened]);
    return opened;
  }
}

/** The answer to a request that opens a session. Its updates begin once that answer has been written. */
async function introduce(thread: Thread): Promise<LoadSessionResponse> {
  const configOptions = await Promise.race([
    configOptionsOf(thread.handle),
    sleep(START_WAIT_MS).then(() => undefined),
  ]);
  setImmediate(() => {
    thread.follow();
    thread.publish().catch(ignoreClosure);
  });
  return { configOptions };
}

/** Editors show an error's message, which the SDK would replace with "Internal error". */
async function reported<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof RequestError) throw error;
    const isBadInput = error instanceof UserError && error.exitStatus === ExitStatus.usage;
    throw new RequestError(isBadInput ? JSON_RPC.invalidParams : JSON_RPC.internalError, messageOf(error));
  }
}
