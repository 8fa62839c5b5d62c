import fs from "node:fs";
import path from "node:path";
import { type ConfigEdit, readConfigFile, updateConfigFile } from "../../base/config-file.ts";
import type { OAuthCredentials } from "./sign-in.ts";

export interface ApiKeyCredential {
  type: "api_key";
  key?: string;
  /** Settings for this provider that take the place of environment variables. */
  env?: Record<string, string>;
}

/** `clientId` names the client that Belay signed in as. A sign-in without one was made by pi or an extension. */
export type OAuthCredential = { type: "oauth"; clientId?: string } & OAuthCredentials;
export type Credential = ApiKeyCredential | OAuthCredential;
type AuthFile = Record<string, Credential | undefined>;

export const AUTH_SCHEMA = {
  type: "object",
  additionalProperties: {
    type: "object",
    required: ["type"],
    properties: {
      type: { type: "string" },
      key: { type: "string" },
      env: { type: "object", additionalProperties: { type: "string" } },
      access: { type: "string" },
      expires: { type: "number" },
    },
    additionalProperties: true,
  },
};

/** Where Belay's credential goes when the provider's own key holds a sign-in that pi made. */
const besidePi = (provider: string): string => `belay:${provider}`;

function keyIn(file: AuthFile, provider: string): string {
  const keys = Object.keys(file);
  const exact = [besidePi(provider), provider].find((key) => keys.includes(key));
  return exact ?? keys.find((key) => key.toLowerCase() === provider) ?? provider;
}

/** auth.json, which pi and other Belay processes may change at any time. */
export class AuthStore {
  readonly file: string;
  private entries: AuthFile = {};
  private version = "";

  constructor(agentDir: string) {
    this.file = path.join(agentDir, "auth.json");
    this.reload();
  }

  /** Costs one `stat` when nothing has changed. */
  reload(): void {
    const stat = fs.statSync(this.file, { throwIfNoEntry: false });
    const version = stat ? `${stat.ino} ${stat.mtimeMs} ${stat.size}` : "";
    if (version === this.version) return;
    this.entries = readConfigFile<AuthFile>(this.file, AUTH_SCHEMA).value;
    this.version = version;
  }

  get(provider: string): Credential | undefined {
    return this.entries[keyIn(this.entries, provider)];
  }

  all(): Credential[] {
    return Object.values(this.entries).flatMap((credential) => credential ?? []);
  }

  /** With `keepForeign`, a sign-in that Belay did not make stays where it is. */
  save(provider: string, credential: Credential, { keepForeign }: { keepForeign: boolean }): Promise<void> {
    return this.update((file) => {
      const key = keyIn(file, provider);
      const old = file[key];
      if (old?.type === "oauth" && !old.clientId && keepForeign) return [[[besidePi(provider)], credential]];
      return [
        [[key], old?.type === "api_key" && credential.type === "api_key" ? { ...old, ...credential } : credential],
      ];
    });
  }

  remove(provider: string): Promise<void> {
    return this.update((file) => [[[keyIn(file, provider)], undefined]]);
  }

  /** `change` sees the credential as it is under the lock, and returns undefined to leave it so. */
  modify(provider: string, change: (current?: Credential) => Promise<Credential | undefined>): Promise<void> {
    return this.update(async (file) => {
      const key = keyIn(file, provider);
      const changed = await change(file[key]);
      return changed ? [[[key], changed]] : [];
    });
  }

  private async update(plan: (file: AuthFile) => ConfigEdit[] | Promise<ConfigEdit[]>): Promise<void> {
    await updateConfigFile(this.file, plan, { mode: 0o600 });
    this.reload();
  }
}
