import path from "node:path";
import { resolveUserPath } from "./folders.ts";
import { isSkillFile } from "./skills.ts";

/** `!glob` excludes; `+path` and `-path` switch one file on and off. */
export const isFilter = (entry: string): boolean => /^[!+-]/.test(entry);

export const isGlob = (entry: string): boolean => /[*?]|\{.*,/.test(entry);

/** A skill, and an extension with an index file, also go by the name of their folder. */
function aliasesOf(file: string): string[] {
  return isSkillFile(file) || path.parse(file).name === "index" ? [file, path.dirname(file)] : [file];
}

/** Whether a `+path` or `-path` entry is about `file`. */
export function isSwitchFor(entry: string, file: string, base: string): boolean {
  if (!/^[+-]/.test(entry)) return false;
  return entry.slice(1) === file || aliasesOf(file).includes(resolveUserPath(base, entry.slice(1)));
}

/** What the `+path` and `-path` entries say of `file`, if anything. Off outranks on. */
export function switchOf(entries: string[], file: string, base: string): boolean | undefined {
  const switches = entries.filter((entry) => isSwitchFor(entry, file, base));
  return switches.length > 0 ? switches.every((entry) => entry.startsWith("+")) : undefined;
}

/** Tests files against globs, which may give a file's name, its path from `base`, or a folder that holds it. */
async function matcherOf(globs: string[], base: string): Promise<(file: string) => boolean> {
  if (globs.length === 0) return () => false;
  const { default: picomatch } = await import("picomatch");
  const trimmed = globs.map((glob) => (glob.startsWith("~") ? resolveUserPath(base, glob) : glob).replace(/\/$/, ""));
  const matches = picomatch(
    trimmed.flatMap((glob) => (glob ? [glob, `${glob}/**`] : [])),
    { dot: true },
  );
  return (file) =>
    aliasesOf(file).some((alias) =>
      [alias, path.relative(base, alias), path.basename(alias)].some((name) => matches(name)),
    );
}

/** Plain entries choose files, `!glob` takes some away, and the switches have the last word. */
export async function filterOf(
  entries: string[],
  base: string,
): Promise<(file: string, byDefault?: boolean) => boolean> {
  const chosen = entries.filter((entry) => !isFilter(entry));
  const isChosen = await matcherOf(chosen, base);
  const isExcluded = await matcherOf(
    entries.flatMap((entry) => (entry.startsWith("!") ? [entry.slice(1)] : [])),
    base,
  );
  return (file, byDefault = chosen.length === 0) =>
    switchOf(entries, file, base) ?? ((byDefault || isChosen(file)) && !isExcluded(file));
}
