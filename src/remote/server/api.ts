// Plain HTTP routes, for scripts that need no events.
import type { IncomingMessage } from "node:http";
import { canParse, withinMemory } from "../../base/memory.ts";
import { isRecord, parseJson } from "../../base/schema.ts";
import { decodeText } from "../../base/text.ts";
import { parseClientMessage } from "../../protocol/client-schema.ts";
import { MAX_FRAME_BYTES } from "../../protocol/frames.ts";
import { type ErrorCode, ProtocolError, type RequestBody } from "../../protocol/wire.ts";
import { Lease } from "./lease.ts";
import type { LeasedSession } from "./leased-session.ts";
import type { LeasedSessions } from "./leased-sessions.ts";
import { identify } from "./peer.ts";
import { wireErrorOf } from "./responses.ts";

const ROUTE = /^\/v1\/sessions(?:\/([^/]+)(\/commands)?)?$/;
const STATUS: Partial<Record<ErrorCode, number>> = { unauthorized: 401, locked: 409, too_large: 413, internal: 500 };

export async function answerApi(
  sessions: LeasedSessions,
  path: string,
  request: IncomingMessage,
  isAuthorized: boolean,
): Promise<{ status: number; body: string }> {
  try {
    if (!isAuthorized) throw new ProtocolError("unauthorized", 'Send the token as "Authorization: Bearer TOKEN".');
    const route = routeOf(sessions, path, request);
    if (route) return { status: 200, body: JSON.stringify((await route()) ?? {}) };
    const error = { code: "invalid", message: "There is no such route. Start from GET /v1/sessions." };
    return { status: 404, body: JSON.stringify({ error }) };
  } catch (thrown) {
    const error = wireErrorOf(thrown);
    return { status: STATUS[error.code] ?? 400, body: JSON.stringify({ error }) };
  }
}

function routeOf(
  sessions: LeasedSessions,
  path: string,
  request: IncomingMessage,
): (() => Promise<unknown>) | undefined {
  const [isRoute, id = "", commands = ""] = ROUTE.exec(path) ?? [];
  const routes: Record<string, () => Promise<unknown>> = {
    "GET ": async () => ({ sessions: await sessions.host.list() }),
    "POST ": async () => {
      const { cwd, name } = checked("create", await readBody(request));
      return identify(await sessions.host.create({ cwd, name }));
    },
    "GET ID": () => withLease(sessions, id, async ({ state }) => state),
    "DELETE ID": () => sessions.stop(id),
    "POST ID/commands": async () => {
      const { command } = checked("command", { lease: id, command: await readBody(request) });
      return withLease(sessions, id, ({ handle }) => handle.send(command));
    },
  };
  return isRoute ? routes[`${request.method} ${id && "ID"}${commands}`] : undefined;
}

function checked<Type extends RequestBody["type"]>(type: Type, fields: object): RequestBody & { type: Type } {
  return parseClientMessage({ ...fields, type, id: 1 }) as RequestBody as RequestBody & { type: Type };
}

async function withLease(
  sessions: LeasedSessions,
  id: string,
  use: (session: LeasedSession) => Promise<unknown>,
): Promise<unknown> {
  const lease = await sessions.enter(id, "shared", (session) => new Lease("", "shared", session, () => {}));
  // It is sent no events, so none need be kept for it.
  lease.seen = Number.POSITIVE_INFINITY;
  return use(lease.session).finally(() => lease.release());
}

async function readBody(request: IncomingMessage): Promise<object> {
  const chunks: Buffer[] = [];
  const limit = withinMemory(MAX_FRAME_BYTES);
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size > limit) throw new ProtocolError("too_large", `The body is over ${limit} bytes.`);
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  if (!canParse(bytes)) throw new ProtocolError("too_large", "The body needs more memory than the server may use.");
  const body = size === 0 ? {} : parseJson(decodeText(bytes));
  if (!isRecord(body)) throw new ProtocolError("invalid", "The body must be a JSON object.");
  return body;
}
