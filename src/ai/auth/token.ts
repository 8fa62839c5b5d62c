import { ExitStatus, messageOf, UserError } from "../../base/errors.ts";
import { plainText } from "../../base/plain-text.ts";
import { isRecord, parseJson } from "../../base/schema.ts";
import { readText, request } from "../http/request.ts";
import type { OAuthCredential } from "./store.ts";

/** A sign-in keeps these, so that its refresh token only ever goes back to the server that issued it. */
export interface Client {
  clientId: string;
  tokenUrl: string;
  json?: boolean;
}

export interface Connection {
  proxy?: string;
  signal?: AbortSignal;
}

export type Answer = Record<string, unknown>;

const ANSWER_TIMEOUT_MS = 30_000;
/** For a token without an end: the latest time that a `Date` can hold. */
const NEVER = 8.64e15;

/** Some servers report an OAuth error under status 200, so callers look at the answer rather than the status. */
export async function post(
  url: string,
  fields: Record<string, string>,
  how: Connection & { json?: boolean },
): Promise<Answer> {
  const timeout = AbortSignal.timeout(ANSWER_TIMEOUT_MS);
  const type = how.json ? "application/json" : "application/x-www-form-urlencoded";
  const response = await request(url, {
    headers: { accept: "application/json", "content-type": type },
    body: how.json ? JSON.stringify(fields) : new URLSearchParams(fields).toString(),
    signal: AbortSignal.any([timeout, how.signal ?? timeout]),
    proxy: how.proxy,
  }).catch((error) => {
    how.signal?.throwIfAborted();
    throw new UserError(
      timeout.aborted ? `${new URL(url).host} did not answer. Try again.` : messageOf(error),
      ExitStatus.failed,
    );
  });
  const body = parseJson(await readText(response));
  return { ...(response.status >= 300 && { error: `status ${response.status}` }), ...(isRecord(body) && body) };
}

export function refused(url: string, answer: Answer): UserError {
  const detail = answer.error_description ?? (isRecord(answer.error) ? answer.error.message : answer.error);
  const reason = plainText(String(detail ?? "an answer without a token")).slice(0, 200);
  return new UserError(`${new URL(url).host} refused the sign-in (${reason}). Sign in again.`, ExitStatus.failed);
}

export function credentialFrom(answer: Answer, client: Client, earlierRefresh = ""): OAuthCredential {
  if (typeof answer.access_token !== "string") throw refused(client.tokenUrl, answer);
  const seconds = Number(answer.expires_in);
  return {
    type: "oauth",
    access: answer.access_token,
    refresh: typeof answer.refresh_token === "string" ? answer.refresh_token : earlierRefresh,
    expires: seconds > 0 ? Date.now() + seconds * 1000 : NEVER,
    ...client,
  };
}
