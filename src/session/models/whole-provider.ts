import fs from "node:fs";
import type { LoginCallbacks } from "../../ai/auth/sign-in.ts";
import type { Credential } from "../../ai/auth/store.ts";
import { refusal } from "../../ai/refusal.ts";
import type { ModelRegistry } from "../../ai/registry.ts";
import { messageOf, UserError } from "../../base/errors.ts";
import { expandHome } from "../../base/paths.ts";
import type { AuthInteraction, ExtensionProviderConfig, ModelAuth, Provider } from "../../extensions/models.ts";
import { addSecret } from "../tools/known-secrets.ts";
import { credentialOf } from "./live-list.ts";

/** A provider that is one object, as the configuration that the registry takes. */
export function configOfProvider(provider: Provider, registry: ModelRegistry): ExtensionProviderConfig {
  if (typeof provider?.id !== "string" || !provider.auth || !provider.getModels || !provider.streamSimple) {
    throw new TypeError("registerProvider takes a name and a configuration, or a provider from createProvider.");
  }
  const { id, name, headers, auth } = provider;
  const { oauth } = auth;
  const ctx = {
    env: async (variable: string) => registry.env[variable],
    fileExists: async (file: string) => fs.existsSync(expandHome(file)),
  };

  async function resolve(
    credential: Credential | undefined,
    signal = new AbortController().signal,
  ): Promise<{ auth: ModelAuth; env?: Record<string, string> } | undefined> {
    const resolved =
      credential?.type === "oauth"
        ? oauth && { auth: await oauth.toAuth(credential) }
        : await auth.apiKey?.resolve({ ctx, credential, signal });
    if (resolved?.auth.apiKey) addSecret(registry, resolved.auth.apiKey);
    return resolved;
  }

  return {
    name,
    headers,
    models: [...provider.getModels()],
    needsKey: true,
    oauth: oauth && {
      name: oauth.name,
      login: (callbacks) => oauth.login(interactionOf(callbacks)),
      refreshToken: (credential, signal) => oauth.refresh(credential, signal),
      getApiKey: ({ access }) => access,
    },
    async refreshModels({ credential: given, ...context }) {
      const resolved = await resolve(given, context.signal);
      if (!given && (await context.publish({}))) registry.registerProvider(id, { needsKey: !resolved });
      const credential = given ?? (resolved && { type: "api_key", key: resolved.auth.apiKey });
      if (resolved || !context.allowNetwork)
        await provider.refreshModels?.({ ...context, credential, baseUrl: context.baseUrl ?? provider.baseUrl });
      const models = provider.getModels();
      return [...(provider.filterModels?.(models, credential ?? registry.credentials.store.get(id)) ?? models)];
    },
    async *streamSimple(model, context, options = {}) {
      try {
        const resolved = await resolve(await credentialOf(registry, id), options.signal);
        if (!resolved) throw new UserError(`There is no credential for ${id}. Sign in with /login.`);
        const { apiKey, headers, baseUrl = model.baseUrl } = resolved.auth;
        const env = { ...options.env, ...resolved.env };
        options = { ...options, apiKey, env, headers: { ...headers, ...options.headers } };
        model = { ...model, baseUrl };
      } catch (error) {
        return yield* refusal(model, { kind: "auth", message: messageOf(error) });
      }
      yield* provider.streamSimple(model, context, options);
    },
  };
}

function interactionOf(callbacks: LoginCallbacks): AuthInteraction {
  return {
    signal: callbacks.signal ?? new AbortController().signal,
    async prompt({ options, ...prompt }) {
      const answer = options
        ? await callbacks.onSelect({ ...prompt, options })
        : await callbacks.onPrompt({ ...prompt, secret: prompt.type === "secret" });
      if (answer === undefined) throw new UserError("The sign-in was cancelled.");
      return answer;
    },
    notify(event) {
      if (event.type === "auth_url") callbacks.onAuth(event);
      else if (event.type === "device_code") callbacks.onDeviceCode(event);
      else callbacks.onProgress?.(event.message);
    },
  };
}
