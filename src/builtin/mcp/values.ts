import { exec } from "node:child_process";
import type { Host } from "./host.ts";

/** Long enough to unlock a password manager. */
const COMMAND_TIMEOUT_MS = 60_000;
const REFERENCE = /\$(?:([$!])|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})/g;

/** Belay's own variables, less the provider keys that commands do not get either. */
export function inheritedEnv({ modelRegistry, settings }: Host): NodeJS.ProcessEnv {
  const withheld = modelRegistry.secretVariables().filter((name) => !settings.sandbox.passEnv?.includes(name));
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !withheld.includes(name)));
}

/** Runs a `!command`, or expands variables. Errors name the value by `what`, since its text may hold a secret. */
export async function resolveValue(value: string, what: string, signal?: AbortSignal): Promise<string> {
  if (!value.startsWith("!")) {
    return value.replace(REFERENCE, (_, escaped, bare, braced) => {
      const text = escaped ?? process.env[bare ?? braced];
      if (text === undefined) throw new Error(`${what} refers to $${bare ?? braced}, which is not set`);
      return text;
    });
  }
  return new Promise((resolve, reject) => {
    exec(value.slice(1), { signal, timeout: COMMAND_TIMEOUT_MS }, (error, stdout) =>
      error
        ? reject(new Error(`the command for ${what} failed; run it in a shell to see why`))
        : resolve(stdout.trim()),
    ).stdin?.end();
  });
}

/** An entry's `env` or `headers`. One at a time, since a command may ask the user to unlock something. */
export async function resolveValues(values: object = {}, signal?: AbortSignal): Promise<Record<string, string>> {
  const resolved: [string, string][] = [];
  for (const [name, value] of Object.entries(values))
    resolved.push([name, await resolveValue(String(value), name, signal)]);
  return Object.fromEntries(resolved);
}
