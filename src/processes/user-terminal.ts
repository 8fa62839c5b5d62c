import { StringDecoder } from "node:string_decoder";
import { Screens } from "../base/screens.ts";
import { deferred, within } from "../base/sleep.ts";
import type { SpawnRequest } from "../platform/spawner.ts";
import { SYSTEM } from "../platform/system.ts";
import { startOnTerminal, type TerminalForm, type TerminalProcess } from "../platform/terminal.ts";
import type { ProcessOutcome, RunningProcess, StartOptions } from "../workspace/workspace.ts";

/** A read is answered within the first. A reader that stays away for the second has gone. */
const [ANSWER_MS, ABSENCE_MS] = [2000, 10_000];
const KILL_AFTER_MS = 1000;
const MAX_UNREAD = 64 * 1024;

/** A command's pseudo-terminal, which one front end reads and types into. The command waits for a slow reader. */
export class UserTerminal {
  readonly #onAbandoned: () => void;
  readonly #stopped = deferred();
  #child: TerminalProcess | undefined;
  #unread = "";
  #news = deferred();
  #taken = deferred();
  #absence: NodeJS.Timeout | undefined;

  constructor(onAbandoned: () => void) {
    this.#onAbandoned = onAbandoned;
  }

  /** It counts as ended once its output has been read, or it was stopped. Exit codes are as a shell gives them. */
  async start(call: SpawnRequest, form: TerminalForm, { onOutput }: StartOptions): Promise<RunningProcess> {
    const decoder = new StringDecoder();
    const screens = new Screens();
    const child = await startOnTerminal(call, form, (chunk) => {
      const text = decoder.write(chunk);
      // What an editor draws on its own screen is no output of the command.
      onOutput(Buffer.from(screens.mainPartOf(text)));
      this.#unread += text;
      this.#news.resolve();
      return this.#unread.length < MAX_UNREAD;
    });
    this.#child = child;
    // The first read does not wait, so that a silent command gets its keys.
    this.#news.resolve();
    this.#expectReader();
    const ended = new Promise<ProcessOutcome>((resolve) =>
      child.onExit(async ({ exitCode, signal }) => {
        this.#child = undefined;
        if (this.#unread) await Promise.race([this.#taken.promise, this.#stopped.promise]);
        clearTimeout(this.#absence);
        this.#news.resolve();
        resolve({ exitCode: signal ? 128 + signal : exitCode });
      }),
    );
    return { ended, stop: () => this.#hangUp() };
  }

  /** What has been drawn since the last read, which may be nothing. Undefined once there will be no more. */
  async read(): Promise<string | undefined> {
    clearTimeout(this.#absence);
    if (this.#child) await within(this.#news.promise, ANSWER_MS);
    const output = this.#unread;
    this.#taken.resolve();
    [this.#unread, this.#news, this.#taken] = ["", deferred(), deferred()];
    if (!this.#child) return output || undefined;
    this.#child.resume();
    this.#expectReader();
    return output;
  }

  write(keys = "", size?: TerminalForm): void {
    if (size) this.#child?.resize(size.columns, size.rows);
    if (keys) this.#child?.write(keys);
  }

  #expectReader(): void {
    clearTimeout(this.#absence);
    this.#absence = setTimeout(this.#onAbandoned, ABSENCE_MS);
  }

  /** As when a window closes, so that git can remove its locks and an editor can save its text. */
  #hangUp(): void {
    this.#stopped.resolve();
    this.#child?.kill();
    // On Windows, naming a signal throws.
    if (SYSTEM.isPosix) setTimeout(() => this.#child?.kill("SIGKILL"), KILL_AFTER_MS).unref();
  }
}
