import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { messageOf, UserError } from "../base/errors.ts";
import { packagePath } from "../base/package.ts";
import { SYSTEM_PATH } from "../base/process.ts";
import { AS_TYPED, NO_PAGER, shellCodeSetting, UNATTENDED } from "../base/shell.ts";
import {
  AWAIT_SCRIPT,
  defaultShell,
  MAX_SCRIPT_ARGUMENT_BYTES,
  READ_SCRIPT,
  RUN_VARIABLE,
  SCRIPT_LEAD,
  underScript,
} from "../platform/shell.ts";
import { HAS_SYSTEM_CALLS } from "../platform/spawn.ts";
import { SYSTEM } from "../platform/system.ts";
import type { ConfinedLaunch, Confinement, Launch } from "../workspace/confinement.ts";
import type { ProcessOutcome, RunningProcess, StartOptions } from "../workspace/workspace.ts";
import type { Owner } from "./owner.ts";
import type { StartRequest } from "./protocol.ts";

export interface ProcessOptions {
  cwd: string;
  confinement?: Confinement;
  /** The whole environment of each process. Defaults to Belay's own. */
  env?: () => Record<string, string | undefined>;
  shellPath?: string;
  /** Shell code that runs before each command. */
  commandPrefix?: string;
}

/** Runs inside the sandbox, since a variable such as LD_PRELOAD must not reach the programs that set that up. */
const APPLY_CHANGES = 'eval "$BELAY_ENV_CHANGES"; unset BELAY_ENV_CHANGES; exec "$@"';
/** Stands where a shell stands whose folder was deleted: a relative path must not reach some other folder's files. */
const GO_NOWHERE = 'cd "$(mktemp -d)" && rmdir "$PWD" || exit; ';

/** How much output a confinement gets to see, to recognise what it blocked. */
const TAIL_BYTES = 8192;

/** Has `owner` start a shell command, or a program with its arguments, with the rights of one local workspace. */
export async function startProcess(
  owner: Owner,
  workspace: ProcessOptions,
  command: string | readonly string[],
  options: StartOptions,
): Promise<RunningProcess> {
  const { request, finish, warning } = await prepareStart(workspace, command, options);
  const isOwnSearch = !workspace.confinement && !options.input && request.argv[0] === (await bundledRipgrep());
  if (isOwnSearch) return startAlone(request, options);
  let tail: Uint8Array = Buffer.alloc(0);
  const onOutput = (chunk: Uint8Array, isError: boolean): void => {
    if (finish) tail = (chunk.length < TAIL_BYTES ? Buffer.concat([tail, chunk]) : chunk).subarray(-TAIL_BYTES);
    ((isError && options.onErrorOutput) || options.onOutput)(chunk);
  };
  const { id, pid, stop, write, ...started } = await owner.start(request, onOutput).catch(async (error) => {
    await finish?.({ exitCode: null, outputTail: "" });
    throw error;
  });
  const ended = started.ended.then(async ({ denied, ...exit }): Promise<ProcessOutcome> => {
    const outputTail = Buffer.from(tail).toString();
    const explained = await finish?.({ exitCode: exit.exitCode, outputTail, denied }).catch(messageOf);
    const note = [warning, explained].filter(Boolean).join(" ");
    return note ? { ...exit, note } : exit;
  });
  return { id, pid, ended, stop, write };
}

/** ripgrep starts nothing and ends when its reader does, so the user's own search need not wait for an owner. */
async function startAlone(
  { argv: [program = "", ...args], cwd, env }: StartRequest,
  options: StartOptions,
): Promise<RunningProcess> {
  const child = spawn(program, args, { cwd, env, stdio: ["ignore", "pipe", "pipe"], windowsHide: true });
  child.stdout.on("data", options.onOutput);
  child.stderr.on("data", options.onErrorOutput ?? options.onOutput);
  await once(child, "spawn");
  const ended = once(child, "close").then(([exitCode, signal]) => (signal ? { exitCode, signal } : { exitCode }));
  return { pid: child.pid, ended, stop: () => void child.kill() };
}

/** Has `owner` start the first command's shell early, as it does for every later one. The shell is given nothing to run. */
export async function expectCommand(owner: Owner, workspace: ProcessOptions): Promise<void> {
  const { request, finish } = await prepareStart(workspace, "", { isRehearsal: true });
  await finish?.({ exitCode: 0, outputTail: "" });
  if (request.isRepeated) await owner.expect(request);
}

export function terminalCall(workspace: ProcessOptions, command: string): StartRequest {
  const argv = shellCall(command, workspace, SYSTEM.isPosix && !workspace.shellPath ? AS_TYPED : "");
  return {
    // The user's shell may speak another language, so it runs as the job of one that speaks this.
    argv: SYSTEM.isPosix && workspace.shellPath ? underScript(`${AS_TYPED}"$@"`, argv) : argv,
    cwd: workspace.cwd,
    env: { ...(workspace.env?.() ?? process.env), ...NO_PAGER },
  };
}

async function prepareStart(
  workspace: ProcessOptions,
  command: string | readonly string[],
  options: Omit<StartOptions, "onOutput"> & Pick<Launch, "isRehearsal">,
): Promise<{ request: StartRequest; finish?: ConfinedLaunch["finish"]; warning?: string }> {
  const isShell = typeof command === "string";
  const cwd = options.cwd ?? workspace.cwd;
  const lost = fs.existsSync(cwd) ? undefined : `The working folder ${cwd} no longer exists.`;
  if (lost && !isShell) throw new UserError(lost);
  const argv = isShell ? shellCall(command, workspace, lost ? GO_NOWHERE : "") : await programCall(command);
  const changes = shellCodeSetting(options.env ?? {}) || undefined;
  const plain: Launch = {
    argv: changes ? underScript(APPLY_CHANGES, argv) : argv,
    cwd: lost ? "/" : cwd,
    env: { ...(await withOwnPrograms(workspace.env?.() ?? process.env)), ...UNATTENDED, BELAY_ENV_CHANGES: changes },
    isTimeless: true,
    isRehearsal: options.isRehearsal,
    onUnconfined: options.onUnconfined,
  };
  const confined: Launch & Partial<ConfinedLaunch> = (await workspace.confinement?.confine(plain)) ?? plain;
  const { finish, isTimeless, env, scrutiny } = confined;
  const isOrdinary = isTimeless && !options.input && !workspace.shellPath && !changes && !env.BASH_ENV;
  const launch = { argv: confined.argv, cwd: confined.cwd, env, scrutiny, input: options.input };
  return {
    request: { ...launch, ...(isShell && scriptDelivery(launch, isOrdinary)) },
    finish,
    warning: lost && `${lost} Use absolute paths, or begin with cd.`,
  };
}

function shellCall(command: string, { shellPath, commandPrefix }: ProcessOptions, opening: string): string[] {
  if (command.includes("\0")) throw new UserError("A command cannot hold a NUL character. Use printf '\\0'.");
  const script = commandPrefix ? `${commandPrefix}\n${command}` : command;
  return [shellPath || defaultShell(), "-c", SCRIPT_LEAD + opening + script];
}

/** Moves the script, which is the last word, to the shell's input if that lets the shell start early, or it is too long. */
function scriptDelivery({ argv, env, input }: StartRequest, mayStartEarly: boolean | undefined): Partial<StartRequest> {
  const script = argv.at(-1) ?? "";
  const isRepeated = mayStartEarly && HAS_SYSTEM_CALLS && defaultShell().endsWith("/bash");
  if (!isRepeated && Buffer.byteLength(script) <= MAX_SCRIPT_ARGUMENT_BYTES) return { joinsOutput: true };
  if (input && !SYSTEM.isPosix) return { argv: argv.with(-1, RUN_VARIABLE), env: { ...env, BELAY_SCRIPT: script } };
  const reader = isRepeated ? AWAIT_SCRIPT : READ_SCRIPT;
  return { joinsOutput: true, argv: [...argv.slice(0, -1), reader], input: "pipe", script, isRepeated };
}

let ripgrep: Promise<string | undefined> | undefined;

/** The ripgrep that ships with Belay, where there is one for this platform. */
export const bundledRipgrep = (): Promise<string | undefined> =>
  (ripgrep ??= import("@vscode/ripgrep").then(({ rgPath }) => rgPath).catch(() => undefined));

/** Puts rg and apply_patch on the PATH, behind any that the user has. */
async function withOwnPrograms(env: NodeJS.ProcessEnv): Promise<NodeJS.ProcessEnv> {
  // Windows spells it Path.
  const name = "PATH" in env || !("Path" in env) ? "PATH" : "Path";
  const rg = await bundledRipgrep();
  const folders = [env[name] || SYSTEM_PATH, packagePath("dist/bin"), ...(rg ? [path.dirname(rg)] : [])];
  return { ...env, [name]: folders.join(path.delimiter), BELAY_NODE: process.execPath };
}

async function programCall([program = "", ...args]: readonly string[]): Promise<string[]> {
  return [(program === "rg" && (await bundledRipgrep())) || program, ...args];
}
