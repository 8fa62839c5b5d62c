import { createHash, randomBytes } from "node:crypto";
import { awaitReturn, listen } from "../../base/browser-return.ts";
import { ExitStatus, UserError } from "../../base/errors.ts";
import type { Plan } from "./plans.ts";
import type { LoginCallbacks } from "./sign-in.ts";
import type { Credential } from "./store.ts";
import { credentialFrom, post, refused } from "./token.ts";

const randomText = (): string => randomBytes(32).toString("base64url");

/** OpenRouter is not documented to return a `state`, so there it is part of the path. */
const carries = (address: URL, state: string): boolean =>
  address.searchParams.get("state") === state || address.pathname.endsWith(`/${state}`);

/** Takes the whole address that the browser ended on, `CODE#STATE`, or the bare code. */
function readPasted(text: string, state: string): URLSearchParams {
  const [code = "", given = state] = text.split("#");
  const address = URL.parse(text);
  if (address ? carries(address, state) : given === state)
    return address?.searchParams ?? new URLSearchParams({ code });
  throw new UserError("That address belongs to another sign-in. Start again and use the new link.", ExitStatus.failed);
}

/** The authorization-code flow with PKCE. */
export async function signInWithBrowser(
  plan: Plan & { flow: "pkce" | "key" },
  clientId: string,
  callbacks: LoginCallbacks,
  proxy?: string,
): Promise<Credential> {
  const [verifier, state] = [randomText(), randomText()];
  const listener = await listen(plan.redirectUrl, (target) => carries(target, state)).catch(() => {
    const { port } = new URL(plan.redirectUrl);
    throw new UserError(`Port ${port}, which this sign-in needs, is in use. Close the other sign-in and try again.`);
  });
  const { tokenUrl, json, scope = "" } = plan;
  const client = { client_id: clientId, redirect_uri: listener.redirectUrl };
  const method = { code_challenge_method: "S256" };
  try {
    const request = new URLSearchParams({
      ...(plan.flow === "key"
        ? { callback_url: `${listener.redirectUrl}/${state}` }
        : { response_type: "code", ...client, scope, state }),
      code_challenge: createHash("sha256").update(verifier).digest("base64url"),
      ...method,
    });
    callbacks.onAuth({ url: `${plan.authorizeUrl}?${request}` });
    const message = "If the browser is on another machine, paste the address that it ends on";
    const returned = await awaitReturn(
      listener,
      { ask: (signal) => callbacks.onPrompt({ message, signal }), read: (text) => readPasted(text, state) },
      callbacks.signal,
    );
    const code = returned.get("code");
    if (!code) throw refused(plan.authorizeUrl, Object.fromEntries(returned));

    const proof = { code, code_verifier: verifier };
    const how = { json, proxy, signal: callbacks.signal };
    if (plan.flow === "key") {
      const answer = await post(tokenUrl, { ...proof, ...method }, how);
      if (typeof answer.key !== "string") throw refused(tokenUrl, answer);
      // A stored key may be a command or refer to variables; one that a server sent is only ever text.
      return { type: "api_key", key: answer.key.replace(/\$|^!/g, "$$$&") };
    }
    const grant = { grant_type: "authorization_code", ...proof, ...client, ...(json && { state }) };
    return credentialFrom(await post(tokenUrl, grant, how), { clientId, tokenUrl, json });
  } finally {
    listener.close();
  }
}
