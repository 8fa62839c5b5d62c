import { plainText } from "../../base/plain-text.ts";
import { sleep } from "../../base/sleep.ts";
import type { Plan } from "./plans.ts";
import type { LoginCallbacks } from "./sign-in.ts";
import type { OAuthCredential } from "./store.ts";
import { credentialFrom, post, refused } from "./token.ts";

/** RFC 8628's default pause between polls, and what each `slow_down` adds. */
const POLL_SECONDS = 5;
const DEFAULT_LIFETIME_SECONDS = 900;

/** Shows a code to type on the vendor's site, and polls until the user has. */
export async function signInWithDeviceCode(
  { deviceUrl, tokenUrl, scope }: Plan & { flow: "device" },
  clientId: string,
  callbacks: LoginCallbacks,
  proxy?: string,
): Promise<OAuthCredential> {
  const { signal } = callbacks;
  const start = await post(deviceUrl, { client_id: clientId, ...(scope && { scope }) }, { proxy, signal });
  const page = String(start.verification_uri_complete ?? start.verification_uri);
  if (typeof start.device_code !== "string" || !/^https?:\/\//.test(page)) throw refused(deviceUrl, start);
  callbacks.onDeviceCode({ userCode: plainText(String(start.user_code)), verificationUri: new URL(page).href });

  const grant = {
    grant_type: "urn:ietf:params:oauth:grant-type:device_code",
    device_code: start.device_code,
    client_id: clientId,
  };
  const deadline = Date.now() + (Number(start.expires_in) || DEFAULT_LIFETIME_SECONDS) * 1000;
  for (let seconds = Number(start.interval) || POLL_SECONDS; Date.now() < deadline; ) {
    await sleep(seconds * 1000, signal);
    signal?.throwIfAborted();
    const answer = await post(tokenUrl, grant, { proxy, signal });
    if (answer.error === "slow_down") seconds += POLL_SECONDS;
    else if (answer.error !== "authorization_pending") return credentialFrom(answer, { clientId, tokenUrl });
  }
  throw refused(tokenUrl, { error: "the code has expired" });
}
