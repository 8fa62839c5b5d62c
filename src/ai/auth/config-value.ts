import { UserError } from "../../base/errors.ts";
import { trustedEnv } from "../../base/programs.ts";

export type Env = Record<string, string | undefined>;

/** Long enough to unlock a password manager. */
const COMMAND_TIMEOUT_MS = 60_000;
const REFERENCE = /\$(?:([$!])|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})/g;

const isCommand = (value: string): boolean => value.startsWith("!");

/** The variables that a key or header refers to. */
export function variablesIn(value: string): string[] {
  if (isCommand(value) || !value.includes("$")) return [];
  return [...value.matchAll(REFERENCE)].flatMap((match) => match[2] ?? match[3] ?? []);
}

export const unsetVariableIn = (value: string, env: Env): string | undefined =>
  variablesIn(value).find((name) => !env[name]);

/** The text that a value stands for, if that is known without running a command. */
export function expandValue(value: string, env: Env): string | undefined {
  if (isCommand(value) || unsetVariableIn(value, env)) return undefined;
  return value.replace(REFERENCE, (_, escaped, bare, braced) => escaped ?? env[bare ?? braced]).trim();
}

/** `what` names the value in errors, which never quote a command or its output: either may hold the secret. */
export async function resolveValue(value: string, env: Env, what: string, signal?: AbortSignal): Promise<string> {
  if (isCommand(value)) return runCommand(value.slice(1), env, what, signal);
  const expanded = expandValue(value, env);
  if (expanded !== undefined) return expanded;
  throw new UserError(`${what} refers to $${unsetVariableIn(value, env)}, which is not set. Set it and run again.`);
}

async function runCommand(command: string, env: Env, what: string, signal?: AbortSignal): Promise<string> {
  const { exec } = await import("node:child_process");
  return new Promise((resolve, reject) => {
    const child = exec(
      command,
      { env: trustedEnv(env), signal, windowsHide: true, timeout: COMMAND_TIMEOUT_MS },
      (error, stdout) => {
        if (!error && stdout.trim()) return resolve(stdout.trim());
        const cause = error?.killed ? "did not finish" : error ? `failed with status ${error.code}` : "printed nothing";
        reject(new UserError(`${what} comes from a command that ${cause}. Run it in a shell to see why.`));
      },
    );
    child.stdin?.end();
  });
}
