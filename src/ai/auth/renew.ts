import { UserError } from "../../base/errors.ts";
import type { OAuthProvider } from "./sign-in.ts";
import type { AuthStore, OAuthCredential } from "./store.ts";
import { credentialFrom, post } from "./token.ts";

const RENEWAL_TIMEOUT_MS = 30_000;

interface Renewal {
  /** An extension's own way to renew. */
  oauth?: OAuthProvider;
  proxy?: string;
}

/**
 * A refresh token works once, so this runs under the lock of auth.json and yields to a process that was faster.
 * It takes no abort signal: giving up after the server has answered would lose the only copy of the new token.
 */
export async function renewSignIn(
  store: AuthStore,
  provider: string,
  stale: OAuthCredential,
  renewal: Renewal,
): Promise<OAuthCredential> {
  await store.modify(provider, async (current) =>
    current?.type === "oauth" && current.access === stale.access ? exchange(current, renewal) : undefined,
  );
  const renewed = store.get(provider);
  if (renewed?.type === "oauth") return renewed;
  throw new UserError(`The ${provider} sign-in was removed. Run \`belay auth login ${provider}\`.`);
}

async function exchange(old: OAuthCredential, { oauth, proxy }: Renewal): Promise<OAuthCredential> {
  if (oauth) return { ...old, ...(await oauth.refreshToken(old, AbortSignal.timeout(RENEWAL_TIMEOUT_MS))) };
  const client = { clientId: String(old.clientId), tokenUrl: String(old.tokenUrl), json: old.json === true };
  const fields = { grant_type: "refresh_token", refresh_token: old.refresh, client_id: client.clientId };
  const answer = await post(client.tokenUrl, fields, { json: client.json, proxy });
  return { ...old, ...credentialFrom(answer, client, old.refresh) };
}
