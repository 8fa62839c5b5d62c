export interface OAuthCredentials {
  access: string;
  refresh: string;
  /** When `access` stops working, in milliseconds since the epoch. */
  expires: number;
  [more: string]: unknown;
}

/** What a sign-in needs from a front end. The names are those that pi's extensions call. */
export interface LoginCallbacks {
  /** Show this address, or open it in a browser. */
  onAuth(info: { url: string; instructions?: string }): void;
  /** Show this code and where to type it. */
  onDeviceCode(info: { userCode: string; verificationUri: string }): void;
  /** Ask for a line of text. `signal` aborts when the answer is no longer needed. */
  onPrompt(prompt: { message: string; placeholder?: string; secret?: boolean; signal?: AbortSignal }): Promise<string>;
  /** Resolves to the chosen id, or to undefined if the user declines. */
  onSelect(prompt: { message: string; options: { id: string; label: string }[] }): Promise<string | undefined>;
  onProgress?(message: string): void;
  signal?: AbortSignal;
}

export interface OAuthProvider {
  name: string;
  login(callbacks: LoginCallbacks): Promise<OAuthCredentials>;
  refreshToken(credentials: OAuthCredentials, signal: AbortSignal): Promise<OAuthCredentials>;
  getApiKey(credentials: OAuthCredentials): string;
}
