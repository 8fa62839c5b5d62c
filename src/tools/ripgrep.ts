import { StringDecoder } from "node:string_decoder";
import picomatch from "picomatch";
import { UserError } from "../base/errors.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** Hidden files count, and .gitignore holds outside a repository too. */
const COMMON = ["--no-config", "--hidden", "--no-require-git", "--no-messages", "--path-separator=/", "--null"];
const MAX_ERROR_CHARACTERS = 2000;
/** ripgrep's status for a bad pattern, and also for a file that it could not read, about which it keeps quiet. */
const ERROR_STATUS = 2;

export interface Search {
  args: string[];
  cwd: string;
  separator: "\n" | "\0";
  /** Returns false to end the search. */
  onRecord(record: string): boolean;
  signal: AbortSignal | undefined;
}

export async function ripgrep(workspace: Workspace, { args, cwd, separator, onRecord, signal }: Search): Promise<void> {
  const decoder = new StringDecoder();
  const satisfied = new AbortController();
  let partial = "";
  let errors = "";
  const running = await workspace.start(["rg", ...COMMON, "--glob=!.git", ...args], {
    cwd,
    onOutput(chunk) {
      if (satisfied.signal.aborted) return;
      const records = (partial + decoder.write(Buffer.from(chunk))).split(separator);
      partial = records.pop() ?? "";
      if (!records.every(onRecord)) satisfied.abort();
    },
    onErrorOutput(chunk) {
      errors = (errors + Buffer.from(chunk)).slice(0, MAX_ERROR_CHARACTERS);
    },
  });
  const stop = (): void => running.stop();
  for (const reason of [satisfied.signal, signal]) {
    if (reason?.aborted) stop();
    reason?.addEventListener("abort", stop);
  }
  const { exitCode, note } = await running.ended;
  signal?.removeEventListener("abort", stop);
  signal?.throwIfAborted();
  const isFine = exitCode === 0 || (errors === "" && (exitCode === 1 || exitCode === ERROR_STATUS));
  if (!isFine && !satisfied.signal.aborted) {
    throw new UserError(
      `The search failed: ${errors.trim() || `ripgrep ended with status ${exitCode}`} ${note ?? ""}`.trim(),
    );
  }
}

/**
 * Used in place of ripgrep's --glob, which would bring ignored files back. A glob matches at any depth, unless it
 * starts with `./`. A leading `!` inverts it.
 */
export function globMatcher(glob: string): (name: string) => boolean {
  const isInverted = glob.startsWith("!");
  const pattern = glob.slice(isInverted ? 1 : 0).replace(/\/$/, "") || "*";
  const matches = picomatch(/^(\.\/|\*\*\/)/.test(pattern) ? pattern : `**/${pattern}`, { dot: true });
  return (name) => matches(name) !== isInverted;
}
