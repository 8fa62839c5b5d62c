import type { ExtensionAPI, ExtensionContext, Settings } from "../../extensions/index.ts";

/** What a connection needs from the program around it: a session, or the `belay mcp` command. */
export interface Host extends Pick<ExtensionContext, "agentDir" | "cwd" | "modelRegistry"> {
  settings: Pick<Settings, "httpProxy" | "sandbox">;
  sandbox: { readonly network: boolean };
  spawn: ExtensionAPI["spawn"];
  addSecret: ExtensionAPI["addSecret"];
}

/** What a server said when it refused a request. */
export interface Challenge {
  resourceMetadataUrl?: URL;
  scope?: string;
}

export class SignInRequired extends Error {
  readonly challenge: Challenge;

  constructor(challenge: Challenge) {
    super("it needs a sign-in");
    this.challenge = challenge;
  }
}
