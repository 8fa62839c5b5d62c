import type { SecretMasker } from "../base/secrets.ts";
import type { SandboxMode } from "../config/settings-schema.ts";
import { outputLimitsFor } from "../history/compaction/limits.ts";
import { createToolEnvironment, type ToolEnvironment } from "../tools/environment.ts";
import type { Confinement, Launch } from "../workspace/confinement.ts";
import { Jobs } from "../workspace/jobs.ts";
import { createLocalWorkspace, type LocalWorkspace, type LocalWorkspaceOptions } from "../workspace/local.ts";
import { Sandbox } from "../workspace/sandbox/sandbox.ts";
import type { AgentSession } from "./agent-session.ts";
import { createMasker } from "./masker.ts";

type Env = Record<string, string | undefined>;

/** Where a session's effects happen: one folder, seen with three sets of rights. */
export class Workbench {
  readonly jobs = new Jobs();
  readonly masker: SecretMasker;
  readonly sandbox: Sandbox;
  /** For the model's calls. */
  readonly confined: ToolEnvironment;
  /** For a call that the user has let outside the sandbox. It still gets no provider key. */
  readonly outside: ToolEnvironment;
  /** For what the user types. */
  readonly user: ToolEnvironment;
  /** What the user chose. An extension may set a stricter `mode`, never a looser one. */
  readonly configuredMode: SandboxMode;
  readonly hasNetwork: boolean;
  private readonly builtFrom: string;
  private currentMode: SandboxMode;
  private readonly workspaces: LocalWorkspace[] = [];
  private readonly session: AgentSession;
  private keylessEnv: Env | undefined;

  constructor(session: AgentSession) {
    const { options, settings, config } = session;
    this.session = session;
    this.builtFrom = basisOf(session);
    this.configuredMode = options.sandbox ?? settings.sandbox.mode;
    this.currentMode = this.configuredMode;
    this.hasNetwork = settings.sandbox.network && !options.noNetwork;
    this.masker = createMasker(session.models.registry);
    this.sandbox = new Sandbox({
      cwd: config.cwd,
      agentDir: config.agentDir,
      mode: this.currentMode === "read-only" ? "read-only" : "workspace",
      network: this.hasNetwork,
      allowWrite: [...(settings.sandbox.allowWrite ?? []), ...(options.allowWrite ?? [])],
      denyRead: settings.sandbox.denyRead,
    });

    const forModel = { env: () => this.commandEnv(), beforeWrite: (file: string) => session.undo.include(file) };
    this.confined = createToolEnvironment({
      workspace: this.openWorkspace({ ...forModel, confinement: this.confinement() }),
      jobs: this.jobs,
      limits: () => outputLimitsFor(session.models.model?.contextWindow ?? Number.POSITIVE_INFINITY),
      canSeeImages: () =>
        session.models.model?.input.includes("image") === true && !session.settings.images.blockImages,
      resizesImages: () => session.settings.images.autoResize,
      mask: (text) => this.masker.mask(text),
    });
    this.outside = { ...this.confined, workspace: this.openWorkspace(forModel) };
    this.user = { ...this.confined, workspace: this.openWorkspace({}) };
  }

  /** Whether the folder or the settings that it was made from have changed. */
  get isOutdated(): boolean {
    return basisOf(this.session) !== this.builtFrom;
  }

  get mode(): SandboxMode {
    return this.currentMode;
  }

  set mode(mode: SandboxMode) {
    this.currentMode = mode;
    if (mode !== "off") this.sandbox.mode = mode;
  }

  async close(): Promise<void> {
    await Promise.all(this.workspaces.map((workspace) => workspace.close()));
    if (this.session.options.keepJobs) return;
    await this.sandbox.close();
    this.jobs.close();
  }

  private openWorkspace(rights: Partial<LocalWorkspaceOptions>): LocalWorkspace {
    const { options, settings, config } = this.session;
    const shell = { shellPath: settings.shellPath, commandPrefix: settings.shellCommandPrefix };
    const workspace = createLocalWorkspace({ cwd: config.cwd, keepJobs: options.keepJobs, ...shell, ...rights });
    this.workspaces.push(workspace);
    return workspace;
  }

  private confinement(): Confinement {
    return {
      check: (access, file) => (this.mode === "off" ? undefined : this.sandbox.check(access, file)),
      confine: async (launch: Launch) =>
        (await this.confinesCommands()) ? this.sandbox.confine(launch) : { ...launch, finish: async () => undefined },
    };
  }

  /** Where no mechanism works, only a person at a terminal can let commands run without one. */
  private async confinesCommands(): Promise<boolean> {
    if (this.mode === "off") return false;
    if (this.mode === "read-only" || this.session.options.mode !== "tui" || (await this.sandbox.mechanism()))
      return true;
    const { mayRunWithoutSandbox } = await import("./permission.ts");
    return !(await mayRunWithoutSandbox(this.session));
  }

  private commandEnv(): Env {
    const { history, models, settings } = this.session;
    if (!this.keylessEnv) {
      const withheld = new Set(models.registry.secretVariables());
      for (const name of settings.sandbox.passEnv ?? []) withheld.delete(name);
      this.keylessEnv = Object.fromEntries(Object.entries(process.env).filter(([name]) => !withheld.has(name)));
    }
    return {
      ...this.keylessEnv,
      AI_AGENT: "pi",
      PI_CODING_AGENT: "true",
      PI_SESSION_ID: history.getSessionId(),
      PI_SESSION_FILE: history.getSessionFile(),
      PI_PROVIDER: models.model?.provider,
      PI_MODEL: models.model?.id,
      PI_REASONING_LEVEL: models.thinkingLevel,
    };
  }
}

function basisOf({ config, settings: { sandbox, shellPath, shellCommandPrefix } }: AgentSession): string {
  return JSON.stringify([config.cwd, { ...sandbox, denyRead: sandbox.denyRead ?? [] }, shellPath, shellCommandPrefix]);
}
