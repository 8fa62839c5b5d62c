import { shellQuote } from "./format.ts";

/** POSIX shell code that sets these variables, and unsets those without a value. Names that no shell takes are left out. */
export function shellCodeSetting(variables: Record<string, string | undefined>): string {
  return Object.entries(variables)
    .filter(([name]) => /^[A-Za-z_]\w*$/.test(name))
    .map(([name, value]) => (value === undefined ? `unset ${name}\n` : `export ${name}=${shellQuote(String(value))}\n`))
    .join("");
}
