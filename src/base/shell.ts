import { shellQuote } from "./format.ts";

/** With a pager, the model would get only the pages that the user looked at. */
export const NO_PAGER = { PAGER: "cat", GIT_PAGER: "cat" };

/**
 * Goes before a script that has a terminal. As in the user's own shell, what it leaves running is then not hung up on
 * at its end. The second trap keeps the shell there until then, and the first since nobody could resume a stopped job.
 */
export const AS_TYPED = "set -m; trap '' TSTP; trap : EXIT; ";

/** For a command's environment: nobody is there to answer an editor, a pager or a password prompt. */
export const UNATTENDED = {
  TERM: "dumb",
  EDITOR: "true",
  VISUAL: "true",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  ...NO_PAGER,
  GH_PAGER: "cat",
  MANPAGER: "cat",
};

const GIT_REFUSAL = "echo 'No editor can open, since this command has no terminal.' >&2; false";

/** For the user's own command, which must fail rather than go on as if its editor had opened. */
export const NO_EDITOR = {
  // Not every program gives these to a shell, but each names the one that it cannot find.
  EDITOR: "no-editor-without-a-terminal",
  VISUAL: "no-editor-without-a-terminal",
  GIT_EDITOR: GIT_REFUSAL,
  GIT_SEQUENCE_EDITOR: GIT_REFUSAL,
};

/** POSIX shell code that sets these variables, and unsets those without a value. Names that no shell takes are left out. */
export function shellCodeSetting(variables: Record<string, string | undefined>): string {
  return Object.entries(variables)
    .filter(([name]) => /^[A-Za-z_]\w*$/.test(name))
    .map(([name, value]) => (value === undefined ? `unset ${name}\n` : `export ${name}=${shellQuote(String(value))}\n`))
    .join("");
}
