import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { codeOf, ExitStatus, messageOf, UserError } from "../../base/errors.ts";
import { shortId } from "../../base/ids.ts";
import { trustedEnv } from "../../base/programs.ts";
import { within } from "../../base/sleep.ts";
import { makePrivateFolder } from "../../base/write-file.ts";
import type { Workspace } from "../../extensions/index.ts";
import { withAnnouncements } from "./announcements.ts";
import { BOOTSTRAP, encodedCall, KEEPER, scriptLine } from "./scripts.ts";

/** These outrank the user's configuration: nobody can type a password, and commands get no way back to this machine. */
const OPTIONS = [
  "BatchMode=yes",
  "ConnectTimeout=20",
  "ServerAliveInterval=15",
  "RequestTTY=no",
  "RemoteCommand=none",
  "PermitLocalCommand=no",
  "ForwardAgent=no",
  "ForwardX11=no",
  "ClearAllForwardings=yes",
  "ControlPersist=no",
  "LogLevel=ERROR",
].flatMap((option) => ["-o", option]);

const KEPT_ERROR_CHARACTERS = 2000;
/** How often the keeper forgets process groups that have ended, so that a reused id is not taken for one of ours. */
const RECHECK_MS = 10_000;
const CLOSE_MS = 3000;

/** A script that has started on the other machine. */
export interface Script {
  ssh: ChildProcessWithoutNullStreams;
  /** Its process group there. */
  group: number;
  /** Its output and announcements, without whatever the login printed. */
  output: AsyncGenerator<Buffer | number>;
  ended: Promise<{ status: number | null; errors: string }>;
}

/** One login through the system's ssh, shared by every script. If it breaks, the next script logs in again. */
export class Connection {
  /** The environment variable that marks the commands of this connection. */
  readonly marker = `BELAY_RUN_${shortId().toUpperCase()}`;
  readonly #host: string;
  readonly #socketDir: string;
  #socket = "";
  #keeper: Promise<Script> | undefined;
  #isClosed = false;

  /** Whoever can open a socket in `socketDir` can use the login, so it must be hidden from confined commands. */
  constructor(host: string, socketDir: string) {
    this.#host = host;
    this.#socketDir = socketDir;
  }

  async start(script: string, args: readonly string[], onErrorOutput?: (chunk: Buffer) => void): Promise<Script> {
    await this.#ready(args);
    return this.#spawn("no", script, args, onErrorOutput);
  }

  /** The call that runs a script on a terminal there, when it is started on one here. */
  async terminalCall(script: string, args: string[]): ReturnType<Required<Workspace>["terminalCall"]> {
    await this.#ready(args);
    const argv = ["ssh", "-o", "RequestTTY=force", "-e", "none", ...this.#words("no"), encodedCall(script, args)];
    return { argv, cwd: this.#socketDir, env: trustedEnv() };
  }

  /** Runs a script for its output. The reader may stop early. Throws the script's own words if it fails. */
  async *outputOf(script: string, args: string[], input?: Uint8Array): AsyncGenerator<Uint8Array> {
    const { ssh, output, ended } = await this.start(script, args);
    ssh.stdin.end(input);
    try {
      for await (const chunk of output) if (typeof chunk !== "number") yield chunk;
      const { status, errors } = await ended;
      if (status !== 0) throw new UserError(`On ${this.#host}: ${errors || "the connection was lost"}.`);
    } finally {
      ssh.kill();
    }
  }

  /** Has the keeper end a process group: when the connection ends, or now. */
  tellKeeper(action: "watch" | "stop", group: number, commandNumber: number): void {
    this.#keeper?.then(
      ({ ssh }) => ssh.stdin.write(`${action} ${group} ${commandNumber}\n`),
      () => {},
    );
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const keeper = await this.#keeper?.catch(() => undefined);
    if (!keeper) return;
    keeper.ssh.stdin.end();
    await within(keeper.ended, CLOSE_MS);
    keeper.ssh.kill();
  }

  async #ready(args: readonly string[]): Promise<void> {
    if (args.some((arg) => arg.includes("\0"))) throw new UserError("A command or a path cannot hold a NUL character.");
    if (this.#isClosed) throw new UserError("The workspace is closed.");
    this.#keeper ??= this.#logIn();
    await this.#keeper;
  }

  /** A socket's path may have only about 100 bytes, so it is named from its own folder. */
  #words(isMaster: "yes" | "no"): string[] {
    return [...OPTIONS, "-o", `ControlMaster=${isMaster}`, "-o", `ControlPath=./${this.#socket}`, "--", this.#host];
  }

  /** The keeper's input is a pipe from this process, so it ends, and the login with it, even if Belay is killed. */
  #logIn(): Promise<Script> {
    makePrivateFolder(this.#socketDir);
    this.#socket = shortId();
    const login = this.#spawn("yes", KEEPER, [this.marker]);
    const whileAlive = async ({ ssh, output, ended }: Script): Promise<void> => {
      const recheck = setInterval(() => ssh.stdin.write("\n"), RECHECK_MS).unref();
      await Promise.all([output.next(), ended]).finally(() => clearInterval(recheck));
    };
    const forget = (): void => {
      this.#keeper = undefined;
    };
    login.then(whileAlive).then(forget, forget);
    return login;
  }

  async #spawn(
    isMaster: "yes" | "no",
    script: string,
    args: readonly string[],
    onErrorOutput?: (chunk: Buffer) => void,
  ): Promise<Script> {
    const ssh = spawn("ssh", [...this.#words(isMaster), BOOTSTRAP], {
      cwd: this.#socketDir,
      env: trustedEnv(),
      detached: true,
    });
    const token = shortId() + shortId();
    const ended = Promise.all([once(ssh, "close"), errorsIn(ssh.stderr, token, onErrorOutput)]).then(
      ([[status], errors]) => ({ status, errors }),
      (error) => ({
        status: null,
        errors: codeOf(error) === "ENOENT" ? "ssh is not installed here" : messageOf(error),
      }),
    );
    ssh.stdin.on("error", () => {}).write(scriptLine(script, args, token));
    const output = withAnnouncements(ssh.stdout, token);
    for (let next = await output.next(); !next.done; next = await output.next()) {
      if (typeof next.value === "number") return { ssh, group: next.value, output, ended };
    }
    const cause = (await ended).errors || "it has no POSIX shell";
    const advice = `Check that "ssh ${this.#host}" logs in without asking anything.`;
    throw new UserError(`Cannot work on ${this.#host}: ${cause}. ${advice}`, ExitStatus.failed);
  }
}

/** The end of what a script wrote to standard error or, if it never started, of what ssh and the login did. */
async function errorsIn(stderr: Readable, token: string, onOwn?: (chunk: Buffer) => void): Promise<string> {
  let errors = "";
  let hasStarted = false;
  for await (const chunk of withAnnouncements(stderr, token)) {
    if (typeof chunk === "number") [errors, hasStarted] = ["", true];
    else {
      errors = (errors + chunk).slice(-KEPT_ERROR_CHARACTERS);
      if (hasStarted) onOwn?.(chunk);
    }
  }
  return errors.trim().replace(/\.$/, "");
}
