import os from "node:os";
import path from "node:path";
import type { ModelRegistry } from "../../ai/registry.ts";
import { ExitStatus, UserError } from "../../base/errors.ts";
import { packagePath } from "../../base/package.ts";
import { isWithin } from "../../base/paths.ts";
import { installedPackages } from "../../config/approved-content.ts";
import { CONFIG_DIR_NAME } from "../../config/folders.ts";
import type { ProjectConfig } from "../../config/project.ts";
import type { Resources } from "../../config/resources.ts";
import type { SandboxMode, Settings } from "../../config/settings-schema.ts";
import { keylessEnv } from "../../extensions/environment.ts";
import { worktreeAround } from "../../git/layout.ts";
import { remotesOf } from "../../git/remotes.ts";
import type { Page } from "../../net/pages/page.ts";
import { Sandbox } from "../../sandbox/sandbox.ts";
import type { ProjectSecrets } from "../../secrets/project-secrets.ts";
import type { ConfinedLaunch, Confinement, Launch } from "../../workspace/confinement.ts";
import { createLocalWorkspace, type LocalWorkspace, type LocalWorkspaceOptions } from "../../workspace/local.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Dialogs } from "../dialogs.ts";
import { sessionsRootOf } from "../navigation/session-folders.ts";
import type { SessionOptions } from "../options.ts";
import type { TaskSlot } from "../task-slot.ts";
import { secretsFor } from "./known-secrets.ts";
import type { Network } from "./network.ts";

const PREPARE_AFTER_MS = 250;

type Env = Record<string, string | undefined>;

/** "confined" is for the model, "outside" for a call that the user has let out, and "user" for what the user types. */
export type Rights = "confined" | "outside" | "user";

interface Restriction {
  allowsBuilds: boolean;
}

/** "listed" lets commands reach this machine and the allowed hosts. */
export type NetworkMode = "open" | "listed" | "off";

/** What workspaces are made from. */
export interface WorkspaceBasis {
  config: ProjectConfig;
  resources: Resources;
  settings: Settings;
  options: SessionOptions;
  /** Set in a copy of the workspace `original`. That stays read-only, and the hosts that its project may reach carry over. */
  copied?: { original: string; folder: string; project: ProjectConfig };
}

export interface WorkspacesNeeds {
  registry: ModelRegistry;
  dialogs: Dialogs;
  /** Those of the workspaces that these replace. */
  remotes?: string[];
  tasks: Pick<TaskSlot, "signal">;
  onModeChange(): void;
  beforeWrite(file: string): Promise<void>;
  /** The variables that tell the model's commands about the session. */
  sessionEnv(): Env;
}

/** Where the effects of a session and its children happen: one folder, seen with three sets of rights. */
export class Workspaces {
  readonly secrets: ProjectSecrets;
  readonly sandbox: Sandbox;
  readonly networkMode: NetworkMode;
  /** The repository's remotes, as they were before the model could change them. */
  readonly remotes: string[];
  private replacement: Workspace | undefined;
  /** What the user chose. A restriction can make the mode stricter, never looser. */
  private readonly configuredMode: SandboxMode;
  private readonly restrictions = new Set<Restriction>();
  private readonly local: Record<Rights, LocalWorkspace>;
  private readonly basis: WorkspaceBasis;
  private readonly needs: WorkspacesNeeds;
  private network: Promise<Network> | undefined;
  private openedNetwork: Network | undefined;
  private keylessEnv: Env | undefined;
  private preparation: NodeJS.Timeout | undefined;
  private prepared: Promise<unknown> | undefined;
  private isClosed = false;

  constructor(basis: WorkspaceBasis, needs: WorkspacesNeeds) {
    const { options, settings, config } = basis;
    this.basis = basis;
    this.needs = needs;
    this.configuredMode = options.sandbox ?? settings.sandbox.mode;
    this.networkMode = networkModeOf(basis);
    const worktree = worktreeAround(config.cwd);
    this.remotes = needs.remotes ?? (worktree ? remotesOf(worktree) : []);
    this.secrets = secretsFor(needs.registry, {
      cwd: config.cwd,
      isMasking: settings.maskSecrets,
      commandEnv: () => this.commandEnv(),
      keepsValues: () => Boolean(needs.sessionEnv().PI_SESSION_FILE),
    });
    this.sandbox = new Sandbox({
      cwd: config.cwd,
      agentDir: config.agentDir,
      mode: this.isReadOnly ? "read-only" : "workspace",
      network: this.networkMode !== "off",
      isGated: this.networkMode === "listed",
      allowWrite: [...(settings.sandbox.allowWrite ?? []), ...(options.allowWrite ?? [])],
      denyRead: settings.sandbox.denyRead,
      protect: pathsToProtect(basis),
      copy: basis.copied,
      keepJobs: options.keepJobs,
      warn: (message) => needs.dialogs.warn(message),
    });
    this.sandbox.owner.route = async (connection) => (await this.openNetwork()).route(connection);

    const shell = {
      shellPath: settings.shellPath,
      commandPrefix: settings.shellCommandPrefix,
    };
    const open = (rights: Partial<LocalWorkspaceOptions>): LocalWorkspace =>
      createLocalWorkspace({ cwd: config.cwd, owner: this.sandbox.owner, ...shell, ...rights });
    // Even outside the sandbox, the model's commands get no provider key.
    const forModel = { env: () => this.commandEnv(), beforeWrite: needs.beforeWrite };
    this.local = {
      confined: open({ ...forModel, confinement: this.confinement() }),
      outside: open(forModel),
      user: open({}),
    };
  }

  /** Whether workspaces made from `basis` would be the same as these. */
  fit(basis: WorkspaceBasis): boolean {
    return fingerprintOf(basis) === fingerprintOf(this.basis);
  }

  /** An extension's workspace, which takes the place of the local ones. */
  get remote(): Workspace | undefined {
    return this.replacement;
  }

  useRemote(workspace: Workspace | undefined): void {
    this.replacement = workspace;
  }

  get mode(): SandboxMode {
    if (this.isReadOnly) return "read-only";
    return this.remote ? "off" : this.configuredMode;
  }

  /** What the model should know of the mode that the user chose. A restriction is announced by whoever makes it. */
  get rules(): string[] {
    if (this.configuredMode === "off") return [];
    const writes =
      this.configuredMode === "read-only"
        ? "only to temporary folders"
        : "only to this project, temporary folders and package caches";
    return [
      `Sandbox: commands write ${writes}, and cannot read credentials${this.networkMode === "off" ? " or use the network" : ""}.`,
    ];
  }

  get(rights: Rights): Workspace {
    if (!this.remote) return this.local[rights];
    return rights === "confined" && this.isReadOnly ? readOnly(this.remote) : this.remote;
  }

  /** Makes the workspace read-only until the returned function is called. */
  restrict({ allowsBuilds = false }: Partial<Restriction> = {}): () => void {
    const restriction = { allowsBuilds };
    this.restrictions.add(restriction);
    this.applyMode();
    return () => {
      this.restrictions.delete(restriction);
      this.applyMode();
    };
  }

  liftRestrictions(): void {
    this.restrictions.clear();
    this.applyMode();
  }

  /** A web page as text, if its host is allowed. */
  async fetchPage(url: string, signal: AbortSignal | undefined): Promise<Page> {
    if (this.networkMode === "off") throw new Error("Refused: the user has switched the network off.");
    return (await this.openNetwork()).fetchPage(url, signal);
  }

  endRun(): void {
    clearTimeout(this.preparation);
    this.preparation = undefined;
    this.openedNetwork?.endRun();
  }

  /** Readies what the first command needs once the model has been silent for a moment. Call it whenever it speaks. */
  prepare(): void {
    this.preparation = this.preparation?.refresh() ?? setTimeout(() => this.prepareNow(), PREPARE_AFTER_MS).unref();
  }

  /** Its steps run side by side. The first command reports whatever is wrong. */
  prepareNow(): void {
    if (this.remote || this.prepared) return;
    const isListed = this.mode !== "off" && this.networkMode === "listed";
    this.secrets.maskDeep([]);
    this.prepared = Promise.allSettled([
      this.prepareShell(),
      isListed && this.openNetwork().then((network) => network.prepare()),
      import("../../tools/bash.ts"),
      import("../../processes/processes.ts").then(({ bundledRipgrep }) => bundledRipgrep()),
      import("../../checkpoints/checkpoints.ts"),
    ]);
  }

  /** Leaves the commands to another process. A trial of the sandbox ends first, or it would be awaited for ever. */
  async leave(): ReturnType<Sandbox["owner"]["leave"]> {
    clearTimeout(this.preparation);
    await this.prepared;
    return this.sandbox.owner.leave();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.preparation);
    await this.prepared;
    await this.sandbox.close();
    await (await this.network)?.close();
  }

  private get isReadOnly(): boolean {
    return this.configuredMode === "read-only" || this.restrictions.size > 0;
  }

  private async prepareShell(): Promise<void> {
    const canRun = this.mode === "off" || (await this.sandbox.mechanism());
    if (canRun && !this.isClosed) await this.local.confined.expectCommand();
  }

  private applyMode(): void {
    const mayBuild = this.configuredMode !== "read-only" && [...this.restrictions].every((one) => one.allowsBuilds);
    const restricted = mayBuild ? "plan" : "read-only";
    this.sandbox.mode = this.isReadOnly ? restricted : "workspace";
    this.needs.onModeChange();
  }

  private confinement(): Confinement {
    return {
      check: (access, file) => (this.mode === "off" ? undefined : this.sandbox.check(access, file)),
      confine: async (launch: Launch) =>
        (await this.confines(launch)) ? this.confine(launch) : { ...launch, finish: async () => undefined },
    };
  }

  private async confine(launch: Launch): Promise<ConfinedLaunch> {
    if (this.networkMode === "listed")
      return (await this.openNetwork()).confine(launch, (one) => this.sandbox.confine(one));
    // An owner that was taken over may have had a list.
    this.sandbox.owner.gate(undefined);
    return this.sandbox.confine(launch);
  }

  private openNetwork(): Promise<Network> {
    const { config, settings, options, copied } = this.basis;
    const needs = {
      config: copied?.project ?? config,
      settings,
      granted: options.allowNet ?? [],
      remotes: this.remotes,
      owner: this.sandbox.owner,
      dialogs: this.needs.dialogs,
    };
    const isOpen = this.networkMode === "open" || this.configuredMode === "off";
    this.network ??= import("./network.ts").then(
      async ({ Network }) => (this.openedNetwork = await Network.open({ ...needs, isOpen })),
    );
    return this.network;
  }

  /** Where no mechanism works, only a person at a terminal can let commands run without one. */
  private async confines({ onUnconfined }: Launch): Promise<boolean> {
    if (this.mode === "off") return false;
    // A search needs no mechanism, and so no question.
    if (onUnconfined) return true;
    if (this.mode === "read-only" || this.basis.options.mode !== "tui" || (await this.sandbox.mechanism())) return true;
    const { mayRunWithoutSandbox } = await import("./no-sandbox.ts");
    return !(await mayRunWithoutSandbox(this.basis.config, this.needs.dialogs, this.needs.tasks.signal));
  }

  private commandEnv(): Env {
    this.keylessEnv ??= keylessEnv(this.needs.registry, this.basis.settings);
    return { ...this.keylessEnv, ...this.needs.sessionEnv() };
  }
}

function networkModeOf({ config, settings, options }: WorkspaceBasis): NetworkMode {
  if (options.noNetwork || settings.sandbox.network === false) return "off";
  return settings.sandbox.network && !config.project.sandbox?.allowHosts ? "open" : "listed";
}

function fingerprintOf(basis: WorkspaceBasis): string {
  const { sandbox, shellPath, shellCommandPrefix, maskSecrets, webFetch, httpProxy } = basis.settings;
  const policy = { ...sandbox, denyRead: sandbox.denyRead ?? [], protect: pathsToProtect(basis) };
  const network = [basis.config.project.sandbox?.allowHosts, webFetch, httpProxy];
  return JSON.stringify([basis.config.cwd, policy, network, shellPath, shellCommandPrefix, maskSecrets]);
}

/** What Belay later runs or trusts, beyond the folders that the sandbox always protects. */
function pathsToProtect({ resources, config, options, copied }: WorkspaceBasis): string[] {
  const { cwd, agentDir } = config;
  const paths = [
    ...resources.extensions.map(({ path }) => path),
    ...resources.packageRoots,
    ...(copied ? [copied.original] : []),
    ...installedPackages(agentDir),
    sessionsRootOf(config, options),
    // npx keeps Belay in npm's cache, which is writable, and most of Belay loads on demand.
    ...(/^.*\/_npx\/[^/]+/.exec(packagePath(".")) ?? []),
  ];
  const isCovered = (one: string): boolean => isWithin(one, agentDir) || isWithin(one, path.join(cwd, CONFIG_DIR_NAME));
  const mustStayWritable = (one: string): boolean => isWithin(cwd, one) || isWithin(os.tmpdir(), one);
  return paths.filter((one) => !isCovered(one) && !mustStayWritable(one));
}

/** No sandbox reaches another machine. Programs still start, since only Belay's own tools, such as grep, name one. */
function readOnly(workspace: Workspace): Workspace {
  const refuse = (): Promise<never> =>
    Promise.reject(
      new UserError("The session is read-only, so this workspace takes no writes and no commands.", ExitStatus.failed),
    );
  return {
    cwd: workspace.cwd,
    resolve: (file) => workspace.resolve(file),
    stat: (file) => workspace.stat(file),
    read: (file) => workspace.read(file),
    list: (folder) => workspace.list(folder),
    write: refuse,
    start: (command, options) => (typeof command === "string" ? refuse() : workspace.start(command, options)),
  };
}
