import path from "node:path";
import { buffer } from "node:stream/consumers";
import { AS_TYPED, NO_PAGER, shellCodeSetting, UNATTENDED } from "../../base/shell.ts";
import type { FileInfo, ProcessOutcome, RunningProcess, StartOptions, Workspace } from "../../extensions/index.ts";
import type { Connection, Script } from "./connection.ts";
import { LIST, LOCATE, READ, RUN, RUN_ON_TERMINAL, STAT, WRITE } from "./scripts.ts";

/** How long a stopped command may take to end before its connection counts as dead. */
const STOP_MS = 5000;

/** Real paths on the other machine. */
export interface Place {
  cwd: string;
  home: string;
}

export async function locate(connection: Connection, folder: string): Promise<Place> {
  const [cwd = "/", home = "/"] = String(await buffer(connection.outputOf(LOCATE, [folder]))).split("\0");
  return { cwd, home };
}

export function createRemoteWorkspace(connection: Connection, { cwd, home }: Place): Workspace {
  const textOf = async (script: string, arg: string): Promise<string> =>
    String(await buffer(connection.outputOf(script, [arg])));
  let commandCount = 0;
  return {
    cwd,
    resolve: (name) =>
      /^~($|\/)/.test(name) ? path.posix.resolve(home, `.${name.slice(1)}`) : path.posix.resolve(cwd, name),
    async stat(file) {
      const [kind, size, seconds, ...realPath] = (await textOf(STAT, file)).split("\n").slice(0, -1);
      if (!kind) return undefined;
      const facts = { realPath: realPath.join("\n"), size: Number(size), modifiedMs: Number(seconds) * 1000 };
      return { kind: kind as FileInfo["kind"], ...facts };
    },
    read: (file) => connection.outputOf(READ, [file]),
    async write(file, data) {
      await buffer(connection.outputOf(WRITE, [file, String(data.length)], data));
    },
    async list(parent) {
      const names = (await textOf(LIST, parent)).split("\0").slice(0, -1);
      return names.map((name) => ({ name: name.replace(/\/$/, ""), isFolder: name.endsWith("/") }));
    },
    terminalCall: (command) =>
      connection.terminalCall(RUN_ON_TERMINAL, [
        cwd,
        AS_TYPED + command,
        shellCodeSetting({ ...NO_PAGER, [connection.marker]: "0" }),
      ]),
    async start(command, options) {
      const isShell = typeof command === "string";
      const number = ++commandCount;
      const what = isShell ? [command] : ["", ...command];
      const onErrorOutput = isShell ? undefined : (options.onErrorOutput ?? options.onOutput);
      const script = await connection.start(RUN, [options.cwd ?? cwd, ...what], onErrorOutput);
      connection.tellKeeper("watch", script.group, number);
      const variables = { ...UNATTENDED, [connection.marker]: String(number), ...options.env };
      script.ssh.stdin.end(`\n${shellCodeSetting(variables)}`);
      return follow(script, options, isShell, () => connection.tellKeeper("stop", script.group, number));
    },
  };
}

function follow(
  { ssh, output, ended }: Script,
  options: StartOptions,
  isShell: boolean,
  kill: () => void,
): RunningProcess {
  let exitCode: number | undefined;
  let deadline: NodeJS.Timeout | undefined;
  let hasEnded = false;

  const outcome = new Promise<ProcessOutcome>((resolve) => {
    const finish = (result: ProcessOutcome): void => {
      hasEnded = true;
      clearTimeout(deadline);
      resolve(result);
    };
    const relay = async (): Promise<void> => {
      for await (const chunk of output) {
        if (typeof chunk === "number") exitCode = chunk;
        else if (!hasEnded) options.onOutput(chunk);
        // What a shell command left in the background may hold the stream open for good.
        if (isShell && exitCode !== undefined) finish({ exitCode });
      }
    };
    void Promise.allSettled([relay(), ended]).then(() => {
      if (exitCode !== undefined) finish({ exitCode });
      else if (deadline) finish({ exitCode: null, signal: "SIGTERM" });
      else
        finish({ exitCode: null, note: "The command was killed or the connection was lost. It may have run in part." });
    });
  });

  return {
    ended: outcome,
    stop() {
      if (hasEnded || deadline) return;
      kill();
      // The shared connection holds the other ends of these streams, so they would not close by themselves.
      deadline = setTimeout(() => {
        for (const stream of [ssh.stdout, ssh.stderr]) stream.destroy();
        ssh.kill();
      }, STOP_MS);
    },
  };
}
