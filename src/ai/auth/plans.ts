/** How to sign in to one provider. No row holds a client id: that belongs to whoever registered it. */
export type Plan = { name: string; tokenUrl: string; scope?: string } & (
  | {
      /** "key" is OpenRouter's form of PKCE, which needs no client id and yields an API key. */
      flow: "pkce" | "key";
      authorizeUrl: string;
      /** The loopback address that the vendor's clients are registered with. Port 0 takes any free one. */
      redirectUrl: string;
      /** The token endpoint takes JSON rather than a form. */
      json?: boolean;
    }
  | { flow: "device"; deviceUrl: string }
);

export const PLANS: ReadonlyMap<string, Plan> = new Map<string, Plan>(
  Object.entries({
    openrouter: {
      name: "OpenRouter",
      flow: "key",
      authorizeUrl: "https://openrouter.ai/auth",
      tokenUrl: "https://openrouter.ai/api/v1/auth/keys",
      redirectUrl: "http://localhost:0/callback",
      json: true,
    },
    "openai-codex": {
      name: "ChatGPT plan",
      flow: "pkce",
      authorizeUrl: "https://auth.openai.com/oauth/authorize",
      tokenUrl: "https://auth.openai.com/oauth/token",
      redirectUrl: "http://localhost:1455/auth/callback",
      scope: "openid profile email offline_access",
    },
    anthropic: {
      name: "Claude plan",
      flow: "pkce",
      authorizeUrl: "https://claude.ai/oauth/authorize",
      tokenUrl: "https://platform.claude.com/v1/oauth/token",
      redirectUrl: "http://localhost:0/callback",
      scope: "user:profile user:inference",
      json: true,
    },
    "github-copilot": {
      name: "GitHub Copilot",
      flow: "device",
      deviceUrl: "https://github.com/login/device/code",
      tokenUrl: "https://github.com/login/oauth/access_token",
      scope: "read:user",
    },
    "kimi-coding": {
      name: "Kimi Code",
      flow: "device",
      deviceUrl: "https://auth.kimi.com/api/oauth/device_authorization",
      tokenUrl: "https://auth.kimi.com/api/oauth/token",
    },
  }),
);
