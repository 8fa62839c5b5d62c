import { NO_EDITOR } from "../../base/shell.ts";
import { type Deferred, deferred } from "../../base/sleep.ts";
import type { TerminalForm } from "../../platform/terminal.ts";
import type { UserTerminal } from "../../processes/user-terminal.ts";
import type { CommandOf } from "../../protocol/commands.ts";
import type { BashResult } from "../../protocol/results.ts";
import type { ToolEnvironment } from "../../tools/environment.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { EventHub } from "../event-hub.ts";
import type { SessionHooks } from "../hooks.ts";
import type { Inbox } from "../run/inbox.ts";
import type { Workspaces } from "./workspaces.ts";

export interface UserShellNeeds {
  inbox: Pick<Inbox, "mention">;
  events: Pick<EventHub, "emit">;
  hooks(): SessionHooks;
}

/** Where a command runs. A reload may change that while the conversation goes on. */
interface CommandPlace {
  environment: ToolEnvironment;
  workspaces: Workspaces;
}

type Id = CommandOf<"bash">["id"];

interface Running {
  id: Id;
  stopper: AbortController;
  /** Resolves to nothing if the command ends without one. */
  terminal: Deferred<UserTerminal | undefined>;
}

/** Runs the commands that the user types. They are not confined, and may overlap a run. */
export class UserShell {
  private readonly running = new Map<Running, Promise<unknown>>();
  private readonly needs: UserShellNeeds;

  constructor(needs: UserShellNeeds) {
    this.needs = needs;
  }

  run(command: CommandOf<"bash">, place: CommandPlace): Promise<BashResult> {
    const running: Running = { id: command.id, stopper: new AbortController(), terminal: deferred() };
    const finished = this.runAndStore(command, place, running).finally(() => {
      this.running.delete(running);
      running.terminal.resolve(undefined);
    });
    this.running.set(running, finished);
    return finished;
  }

  async terminalOf(id: Id): Promise<UserTerminal | undefined> {
    return [...this.running.keys()].find((one) => one.id === id)?.terminal.promise;
  }

  /** Without an id, all of them. */
  async abort(id?: Id): Promise<void> {
    const chosen = [...this.running].filter(([one]) => id === undefined || one.id === id);
    for (const [{ stopper }] of chosen) stopper.abort();
    await Promise.allSettled(chosen.map(([, finished]) => finished));
  }

  private async runAndStore(
    { command, excludeFromContext, id, terminal }: CommandOf<"bash">,
    { environment, workspaces }: CommandPlace,
    running: Running,
  ): Promise<BashResult> {
    const { events, inbox, hooks } = this.needs;
    const { runUserCommand } = await import("../../tools/user-command.ts");
    const onDelta = (delta: string): void => events.emit({ type: "bash_execution_update", id, delta });
    const taken = await hooks().input.interceptCommand(command, excludeFromContext === true, environment.workspace);
    const env = { ...environment, workspace: taken.workspace ?? forUser(environment.workspace, terminal, running) };
    const learnSecrets = (): Promise<void> =>
      workspaces.secrets.catchUp({ command, workspace: taken.workspace ?? environment.workspace });
    await learnSecrets();
    const ended = taken.result ?? (await runUserCommand(env, command, { onDelta, signal: running.stopper.signal }));
    // The command may have fetched or made a secret, and printed it.
    await learnSecrets();
    const result = workspaces.secrets.maskDeep(ended);
    inbox.mention({ role: "bashExecution", command, ...result, excludeFromContext, timestamp: Date.now() });
    return result;
  }
}

/** The workspace, with its commands run on a terminal if the front end and the workspace can both give one. */
function forUser(workspace: Workspace, form: TerminalForm | undefined, running: Running): Workspace {
  return {
    ...workspace,
    async start(command, options) {
      const call = form && (await workspace.terminalCall?.(String(command)));
      if (!call) return workspace.start(command, { ...options, env: NO_EDITOR });
      const { UserTerminal } = await import("../../processes/user-terminal.ts");
      const terminal = new UserTerminal(() => running.stopper.abort());
      const started = await terminal.start(call, form, options);
      running.terminal.resolve(terminal);
      return started;
    },
  };
}
