import path from "node:path";
import { StringDecoder } from "node:string_decoder";
import picomatch from "picomatch";
import { UserError } from "../base/errors.ts";
import { deferred, within } from "../base/sleep.ts";
import { formatSize } from "../base/truncate.ts";
import { MAX_GITIGNORE_BYTES } from "../git/gitignore.ts";
import { withSlashes } from "../platform/paths.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { gitignoreIn } from "./ignored.ts";

const COMMON = ["--no-config", "--hidden", "--glob=!.git", "--no-messages", "--path-separator=/", "--null"];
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
  const satisfied = deferred();
  let isSatisfied = false;
  let partial = "";
  let errors = "";
  let isHidden: ((file: string) => boolean) | undefined;
  // Every record starts with a file's name.
  const take = (record: string): boolean =>
    isHidden?.(path.join(cwd, record.split("\0", 1)[0] ?? "")) || onRecord(record);
  const running = await workspace.start(["rg", ...COMMON, ...(await ignoreFlags(workspace, cwd)), ...args], {
    cwd,
    onUnconfined(test) {
      isHidden = test;
    },
    onOutput(chunk) {
      if (isSatisfied) return;
      const records = (partial + decoder.write(Buffer.from(chunk))).split(separator);
      partial = records.pop() ?? "";
      isSatisfied = !records.every(take);
      if (isSatisfied) satisfied.resolve();
    },
    onErrorOutput(chunk) {
      errors = (errors + Buffer.from(chunk)).slice(0, MAX_ERROR_CHARACTERS);
    },
  });
  await within(Promise.race([running.ended, satisfied.promise]), Infinity, signal);
  if (isSatisfied || signal?.aborted) running.stop();
  // How a search ends does not matter once it has given enough.
  if (isSatisfied && !signal?.aborted) return;
  const { exitCode, note } = await running.ended;
  signal?.throwIfAborted();
  const isFine = exitCode === 0 || (errors === "" && (exitCode === 1 || exitCode === ERROR_STATUS));
  if (!isFine) {
    throw new UserError(
      `The search failed: ${errors.trim() || `ripgrep ended with status ${exitCode}`} ${note ?? ""}`.trim(),
    );
  }
}

async function ignoreFlags(workspace: Workspace, folder: string): Promise<string[]> {
  const { rules, isInRepository, tooLarge } = await gitignoreIn(workspace, folder);
  // ripgrep would spend many seconds on its rules.
  if (tooLarge)
    throw new UserError(
      `${tooLarge} is over ${formatSize(MAX_GITIGNORE_BYTES)}. Shorten it, or search with rg --no-ignore in a command.`,
    );
  return [
    // This makes .gitignore hold outside a repository. Inside one, it would let in the rules from above its top.
    ...(isInRepository ? [] : ["--no-require-git"]),
    // Whoever asks for an ignored folder wants to see inside it.
    ...(rules.ignores(folder, true) ? ["--no-ignore-parent"] : []),
  ];
}

/**
 * Used in place of ripgrep's --glob, which would bring ignored files back. A glob matches at any depth, unless it
 * starts with `./`. A leading `!` inverts it.
 */
export function globMatcher(glob: string): (name: string) => boolean {
  const isInverted = glob.startsWith("!");
  const pattern =
    withSlashes(glob)
      .slice(isInverted ? 1 : 0)
      .replace(/\/$/, "") || "*";
  const matches = picomatch(/^(\.\/|\*\*\/)/.test(pattern) ? pattern : `**/${pattern}`, { dot: true });
  return (name) => matches(name) !== isInverted;
}
