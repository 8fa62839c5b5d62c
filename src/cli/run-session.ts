import { ExitStatus, UserError } from "../base/errors.ts";
import { loadProjectConfig } from "../config/project.ts";
import type { ConfigLocation } from "../config/settings.ts";
import { tell } from "../modes/headless/diagnostics.ts";
import { runPrint } from "../modes/headless/print.ts";
import type { AgentSession } from "../session/agent-session.ts";
import type { SessionOptions } from "../session/options.ts";
import { type Arguments, parseArguments } from "./arguments.ts";
import { choicesOf } from "./choices.ts";
import type { Flags } from "./flags.ts";
import { openHistory } from "./history.ts";
import { openSession } from "./open.ts";
import { promptsOf, readPipedInput } from "./prompts.ts";

function modeOf(flags: Flags): NonNullable<SessionOptions["mode"]> {
  if (flags.mode === "json" || flags.mode === "rpc") return flags.mode;
  return !flags.print && process.stdout.isTTY && process.stdin.isTTY ? "tui" : "print";
}

/** Opens the session that the command line asks for, and puts a front end on it. */
export async function runSession(argv: string[], firstReading: Arguments, location: ConfigLocation): Promise<number> {
  let parsed = firstReading;
  const { flags } = parsed;
  const choices = choicesOf(flags, location.cwd);
  const config = loadProjectConfig(location, choices.approve);
  const mode = modeOf(flags);
  const verbose = flags.verbose === true;
  if (flags.resume && mode !== "tui")
    throw new UserError("--resume needs a terminal. Use -c, or --session with an id from belay sessions.");

  const open = (more: SessionOptions = {}): Promise<AgentSession> =>
    openSession({
      ...choices,
      config,
      mode,
      sessionManager: openHistory(flags, config, choices),
      onProgress: tell,
      readFlags(declared) {
        parsed = parseArguments(argv, declared);
        return parsed.extensionFlags;
      },
      ...more,
    });

  if (flags["list-models"] !== undefined) {
    const [session, { listModels }] = await Promise.all([open(), import("./list-models.ts")]);
    process.stdout.write(`${await listModels(session.models.registry, flags["list-models"])}\n`);
    await session.close();
    return ExitStatus.done;
  }
  if (mode === "rpc") {
    if (parsed.files.length > 0) throw new UserError("@file cannot be used in RPC mode. Send the prompt as a command.");
    return (await import("../modes/headless/rpc.ts")).runRpc(await open(), { verbose });
  }
  if (mode === "tui") {
    const { runInteractive } = await import("../modes/interactive/run.ts");
    return runInteractive({
      config,
      connect: (terminal) => open({ terminal }),
      prompts: () => promptsOf(parsed, "", location.cwd),
      pickSession: flags.resume,
      theme: flags["use-theme"],
    });
  }

  const session = await open();
  try {
    const prompts = promptsOf(parsed, await readPipedInput(), location.cwd);
    if (prompts.length === 0)
      throw new UserError('There is no prompt. Give one, as in belay -p "what is in this folder?", or pipe it in.');
    return await runPrint(session, { prompts, json: mode === "json", verbose });
  } finally {
    await session.close();
  }
}
